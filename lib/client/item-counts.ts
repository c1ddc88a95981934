// The statuses of a step's items, and how many have each.
import type { ItemCounts, ItemStatus } from "./detail.ts";

const COUNTED = ["SUCCEEDED", "FAILED", "HANDLED", "WAITING", "RUNNING", "UNFINISHED", "UNDONE", "VOIDED"] as const;

type Counted = (typeof COUNTED)[number];

/** Every status that an item can have. */
export const ITEM_STATUSES: readonly ItemStatus[] = [...COUNTED, "NOT_NEEDED", "NOT_REACHED"];

/** The statuses that some items have, each with their number and its name in the counts. */
export function countsOf(items: ItemCounts): { status: ItemStatus; word: string; number: number }[] {
  return COUNTED.flatMap((status) => {
    const word = status.toLowerCase() as Lowercase<Counted>;
    const number = items[word];
    return number ? { status, word, number } : [];
  });
}
