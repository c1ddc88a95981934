import { Refusal } from "./refusal.ts";

/** How many runs are read side by side. */
export const READS_AT_ONCE = 16;

/** Refuses a `limit` that a page of these things cannot have. */
export function requirePageSize(limit: number, largest: number, things: string): void {
  if (Number.isInteger(limit) && limit >= 1 && limit <= largest) return;
  throw new Refusal("InvalidInput", `A page holds 1 to ${largest} ${things}, but the limit is ${limit}.`);
}
