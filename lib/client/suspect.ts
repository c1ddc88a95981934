import type { RunDetail, StepDetail } from "./detail.ts";
import { hasIndices } from "./units.ts";

/** A step, and in a list or loop its item or round. */
export interface Suspect {
  readonly step: StepDetail;
  readonly item?: readonly number[];
}

/** Where to look first: at what failed the run, or else at the first stage that has a failed item. */
export function suspectOf({ steps, error }: RunDetail): Suspect | undefined {
  const blamed = steps.find(({ name, status }) => name === error?.stage && status === "FAILED");
  // That error is the list's own, and its items have the causes.
  if (blamed && error?.name !== "TooManyFailures") return { step: blamed, item: error?.item };
  for (const step of steps.filter(({ kind }) => kind === "stage")) {
    const failed = step.items?.failures.find(({ item }) => hasIndices(item, error?.item ?? []));
    if (failed) return { step, item: failed.item };
  }
  return undefined;
}
