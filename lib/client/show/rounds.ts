// Which rounds of a loop are read. All of a long one would take time and memory in proportion to it.

import { has } from "../../pipeline/kinds.ts";
import type { LoopEntry } from "../../store/entries.ts";
import { BOOKMARK_EVERY, roundOf } from "../../store/loops.ts";
import type { StoredItem } from "../../store/stored-run.ts";

/** Rounds by number: from the first, up to but not including the second. */
export type RoundRange = readonly [from: number, to: number];

/** The longest stretch that is read. */
export const MOST_ROUNDS = 1000;
// Each list or loop in a round takes requests of its own.
const MOST_ROUNDS_WITH_LISTS = 20;

/** How many rounds a loop has begun, even if a saga or a retry has set them aside since. */
export async function roundCountOf(holder: StoredItem, loop: string): Promise<number> {
  const { round, epoch, done } = holder.entries[loop] as LoopEntry;
  if (done || holder.counting(loop)) return holder.roundCount(loop);
  let count = round;
  for await (const { path, entry } of holder.run.store.rounds(loop, holder.path, round, round + BOOKMARK_EVERY)) {
    if (roundOf(path) > count || !entry.done || entry.epoch < epoch) break;
    count++;
  }
  return count + 1;
}

/** Which rounds are wanted. */
export interface Wanted {
  /** @default the latest are read */
  readonly first?: number;
  /** The round that the run failed in. After an undo has failed, that need not be the latest. */
  readonly failed?: number;
}

/** A stretch of rounds, and the few outside it that tell something. In order. */
export function roundsToRead(holder: StoredItem, loop: string, count: number, { first, failed }: Wanted): RoundRange[] {
  const holdsLists = holder.run.membersOf(loop).some((step) => has(step, "itemized"));
  const most = holdsLists ? MOST_ROUNDS_WITH_LISTS : MOST_ROUNDS;
  const from = Math.max(0, Math.min(first ?? count, count - most));
  const to = Math.min(count, from + most);
  const { absorbedIn = [] } = holder.entries[loop] as LoopEntry;
  // The first round is undone last, and so tells whether undoing has ended.
  const telling = new Set([
    ...absorbedIn,
    ...(holder.counting(loop) ? [] : [0]),
    ...(failed === undefined ? [] : [failed]),
  ]);
  const others = [...telling].filter((round) => round < from || (round >= to && round < count));
  return [...others.map((round): RoundRange => [round, round + 1]), [from, to] as const].sort(([a], [b]) => a - b);
}

/** How many rounds some ranges have. */
export function sizeOf(ranges: readonly RoundRange[]): number {
  return ranges.reduce((sum, [from, to]) => sum + to - from, 0);
}
