// What the terminal and the page both say of the work that a resume would do.

import { count } from "../../client/count.ts";
import type { ResumePreview, StepPreview } from "../../client/index.ts";
import { useLabel } from "./format.ts";

/** A number of a step's items, or in a loop, of its rounds. */
export function countItems({ items }: StepPreview, number: number): string {
  return count(number, items?.areRounds ? "round" : "item");
}

function labelOf(step: StepPreview, number: number | undefined): string {
  return useLabel(step.key) + (step.items && number ? ` (${countItems(step, number)})` : "");
}

/** The steps that would run, such as "charge (8 items), ship". Empty if none would. */
export function listRunning({ steps }: ResumePreview): string {
  return steps.flatMap((step) => (step.action === "run" ? labelOf(step, step.items?.run) : [])).join(", ");
}

/** That finished work would run again, and which, as a sentence. */
export function describeRepeats({ verdict, steps }: ResumePreview): string | undefined {
  const labels = steps.flatMap((step) => (step.repeats ? labelOf(step, step.repeats) : []));
  return verdict === "resume" && labels.length > 0 ? `Finished work would run again: ${labels.join(", ")}.` : undefined;
}

/** In how many of some runs finished work would run again, as a sentence. */
export function describeRepeatsIn(runs: readonly ResumePreview[]): string | undefined {
  const { length } = runs.filter(describeRepeats);
  return length > 0 ? `Finished work would run again in ${count(length, "run")}.` : undefined;
}
