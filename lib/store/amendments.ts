// Whether a stored entry still counts. The runtime, the check of a resume and `show` all ask here.
import type { Entry, ItemPath } from "./entries.ts";
import { DAWN, type Epoch, epochFrom, latest } from "./epochs.ts";

/** What resumes have decided about one step. A number is the execution that began with the decision. */
export interface Amendment {
  /** `--from` or a repair set its work aside, to be done again with new idempotency keys. */
  readonly generation?: number;
  /** The last round of a `withRetry` or `poll` that is no longer around it. What that round set aside stays so. */
  readonly floor?: Epoch;
  /** `--accept` kept the work that it had finished, whatever now comes before it. */
  readonly kept?: number;
  /** An `orElse` stays in its alternative, though the stage that finished there has left the code; or a tap counts as finished. */
  readonly settled?: number;
  /** The run may not come back to this saga, so an attempt that an earlier execution left open is undone first. */
  readonly abandoned?: number;
  /** This saga has more work to do, so an attempt that an earlier execution completed is under way again once it is reached. */
  readonly reopened?: number;
}

/** How the entries of a resumed run differ from what its code alone would say. */
export interface Amendments {
  /** The id of each step whose key in the code is another. */
  readonly aliases: Readonly<Record<string, string>>;
  /** By item, its ids joined with dots, and then by step id. Each also holds for the items inside that item. */
  readonly steps: Readonly<Record<string, Readonly<Record<string, Amendment>>>>;
}

/** The amendments of a run that has none. */
export const NO_AMENDMENTS: Amendments = { aliases: {}, steps: {} };

/** The latest of each decision about a step, for an item or for one around it. */
export function amendmentOf({ steps }: Amendments, step: string, path: ItemPath): Required<Amendment> {
  let [generation, floor, kept, settled, abandoned, reopened] = [0, DAWN, 0, 0, 0, 0];
  for (let depth = 0; depth <= path.length; depth++) {
    const found = steps[path.slice(0, depth).join(".")]?.[step];
    if (!found) continue;
    generation = Math.max(generation, found.generation ?? 0);
    floor = latest(floor, found.floor);
    kept = Math.max(kept, found.kept ?? 0);
    settled = Math.max(settled, found.settled ?? 0);
    abandoned = Math.max(abandoned, found.abandoned ?? 0);
    reopened = Math.max(reopened, found.reopened ?? 0);
  }
  return { generation, floor, kept, settled, abandoned, reopened };
}

/** The epoch that a step's entry needs, given the epochs of the rounds that the scopes around it are in. */
export function requiredEpoch(amendments: Amendments, step: string, path: ItemPath, rounds: readonly Epoch[]): Epoch {
  const { generation, floor } = amendmentOf(amendments, step, path);
  return latest(epochFrom(generation), floor, ...rounds);
}

/** Whether an entry still counts. Nothing is deleted to run a step again. */
export function counts<E extends Entry>(entry: E | undefined, required: Epoch): entry is E & { readonly epoch: Epoch } {
  return entry !== undefined && entry.epoch >= required;
}

/** Whether an entry records work that is finished and still counts. */
export function isFinished<E extends Entry>(entry: E | undefined, required: Epoch): entry is E & { done: true } {
  return counts(entry, required) && entry.done === true;
}

/** Whether `--accept` has kept an entry. */
export function isKept(amendments: Amendments, step: string, path: ItemPath, { epoch }: Entry): boolean {
  return epoch < epochFrom(amendmentOf(amendments, step, path).kept);
}
