// Which rounds of a loop are read. All of a long one would take time and memory in proportion to it.
import { has } from "../../pipeline/kinds.ts";
import type { LoopEntry } from "../../store/entries.ts";
import type { StoredItem } from "../../store/stored-run.ts";

/** Rounds by number: from the first, up to but not including the second. */
export type RoundRange = readonly [from: number, to: number];

const MOST_ROUNDS = 1000;
// Each list or loop in a round takes requests of its own.
const MOST_ROUNDS_WITH_LISTS = 20;

/** The latest rounds, or those from a given one on, and the first few that went on without a failure. In order. */
export function roundsToRead(holder: StoredItem, loop: string, count: number, first?: number): RoundRange[] {
  const holdsLists = holder.run.membersOf(loop).some((step) => has(step, "itemized"));
  const most = holdsLists ? MOST_ROUNDS_WITH_LISTS : MOST_ROUNDS;
  const from = Math.max(0, Math.min(first ?? count, count - most));
  const to = Math.min(count, from + most);
  const { absorbedIn = [] } = holder.entries[loop] as LoopEntry;
  const others = absorbedIn.filter((round) => round < from || (round >= to && round < count));
  return [...others.map((round): RoundRange => [round, round + 1]), [from, to] as const].sort(([a], [b]) => a - b);
}

/** How many rounds some ranges have. */
export function sizeOf(ranges: readonly RoundRange[]): number {
  return ranges.reduce((sum, [from, to]) => sum + to - from, 0);
}
