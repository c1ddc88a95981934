// How the rounds of a loop are stored.
import type { LoopRoundEntry } from "./entries.ts";
import { type Epoch, epochFrom, executionOf, sortable } from "./epochs.ts";

/** A loop's own entry is at most this many rounds behind. */
export const BOOKMARK_EVERY = 25;

/** A round's part of an item path. */
export function roundId(round: number): string {
  return sortable(round);
}

/** The number of the round that an item path ends in. */
export function roundOf(path: readonly string[]): number {
  return Number.parseInt(path.at(-1) as string, 36);
}

/** The epoch that the entries of a round need in an execution, if an earlier one fetched a page that was of no use. */
export function floorOf(entry: LoopRoundEntry | undefined, execution: number): Epoch | undefined {
  const spoiledIn = entry?.spoiledIn && executionOf(entry.spoiledIn);
  return spoiledIn && spoiledIn < execution ? epochFrom(spoiledIn + 1) : entry?.floor;
}

/** The id under which amendments say that a loop is to go through its rounds again, keeping those that still count. */
export function restartIdOf(loop: string): string {
  return `!restart ${loop}`;
}
