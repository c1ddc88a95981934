// What the terminal and the pages both say of a run's loops and sagas. The words hold the user's text as it is.

import { errorLine } from "../pipeline/error-summary.ts";
import { count } from "./count.ts";
import type { LoopDetail, RunDetail, StepDetail } from "./detail.ts";

/** Whether a run has ended with something left for a stop to do. */
export function awaitsCleanup({ status, endedAt, cleanup }: RunDetail): boolean {
  return cleanup !== undefined && endedAt !== undefined && status !== "SUCCEEDED";
}

/** That a stop is pending, with the steps that it owes if they are known. */
export function describePendingStop(owed: readonly string[] = []): string {
  const steps = owed.length > 0 ? `: ${owed.join(", ")} must still run` : "";
  return `A stop is pending${steps}. A plain resume lifts the stop, and the run goes on.`;
}

/** What a run is undoing, what a pending stop or a resume will undo first, or what `stop --now` has left. */
export function describeUndoing({ endedAt, cleanup }: RunDetail): string | undefined {
  if (!cleanup || !(cleanup.hasBegun || endedAt)) return undefined;
  const { owed, hasBegun, cause, isStopPending } = cleanup;
  const steps = owed.join(", ");
  if (isStopPending) return describePendingStop(owed);
  if (!hasBegun)
    return `Nothing has been undone or released: ${steps} did not run. A resume goes on from where the run was.`;
  const after = cause ? ` after "${cause.stage}" failed with ${errorLine(cause)}` : "";
  return endedAt
    ? `The cleaning up is not finished. A resume first runs ${steps}, and only then goes on. What has been undone is done again.`
    : `The run is cleaning up${after}. Still to finish: ${steps}.`;
}

/** What a stop would do before the run ends, if anything. Another step may begin before the stop is heard. */
export function describeWindDown({ cleanup }: RunDetail): string | undefined {
  return (
    cleanup &&
    `Once the calls that are under way have ended, it runs ${cleanup.owed.join(", ")}, and cleans up after any other step that has begun by then.`
  );
}

/** Why a step was undone. */
export function describeUndone({ undoneAfter }: StepDetail): string | undefined {
  return undoneAfter && `after ${undoneAfter.stage} failed: ${errorLine(undoneAfter)}`;
}

/** That an undo or release step ran before its saga began again. */
export function describeEarlier({ forEarlierAttempts: number, items }: StepDetail): string | undefined {
  if (!number) return undefined;
  return `ran for ${items ? `${count(number, items.areRounds ? "round" : "item")} of ` : ""}an earlier attempt`;
}

/** Said of the values of such a call. */
export const EARLIER_CALL = "This call was for an earlier attempt of its saga.";

/** Which of a long loop's rounds the counts of its steps cover. */
export function describeLoop({ name, rounds, read, absorbed }: LoopDetail): string {
  const ranges = read.map(([from, to]) => (to - from > 1 ? `${count(from)} to ${count(to - 1)}` : count(from)));
  const failures = absorbed > 0 ? ` It has handled or tolerated at least ${count(absorbed, "failure")}.` : "";
  return `The ${name} has had ${count(rounds)} rounds. Its steps are counted for rounds ${ranges.join(", ")}.${failures}`;
}

/** Where `previous` came from. */
export function describePrevious({ previous }: RunDetail): string | undefined {
  return previous && (previous.runId === undefined ? "none: no earlier run had succeeded" : `run ${previous.runId}`);
}
