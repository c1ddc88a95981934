// Lambda time from an execution's history, which says when each Task ran but not what Lambda billed for it.

import type { HistoryEvent } from "@aws-sdk/client-sfn";
import { namedSteps } from "../pipeline/job.ts";
import { isWaitFor } from "../pipeline/kinds.ts";
import { CONTROL_RESOURCES, declaredResources, STAGE_RESOURCES } from "../pipeline/resources.ts";
import type { Target } from "./deployment.ts";
import { lambdaGbSeconds } from "./prices.ts";
import { stepOfState } from "./records.ts";

/** The memory of the function that a state invokes; 0 for a `task`, whose function is not the job's. */
function memoryByState({ job, memoryMb = {} }: Target): (state: string) => number {
  const steps = namedSteps(job.pipeline.node);
  const overrides = new Map(Object.entries(memoryMb.stages ?? {}));
  return (state) => {
    const step = steps.get(stepOfState(steps, state));
    if (!step || isWaitFor(step)) return memoryMb.control ?? CONTROL_RESOURCES.memoryMb;
    if (step.kind === "task") return 0;
    return (
      overrides.get(step.name) ?? declaredResources(step).memoryMb ?? memoryMb.defaults ?? STAGE_RESOURCES.memoryMb
    );
  };
}

/** The time from each Lambda Task's start to the event that follows it, at its function's memory. */
export function gbSecondsIn(target: Target, events: readonly HistoryEvent[]): number {
  const memoryOf = memoryByState(target);
  const seen = new Map<number | undefined, { readonly event: HistoryEvent; readonly state: string }>();
  let total = 0;
  for (const event of events) {
    const before = seen.get(event.previousEventId);
    const state = event.stateEnteredEventDetails?.name ?? before?.state ?? "";
    seen.set(event.id, { event, state });
    const wasThrottled = event.taskFailedEventDetails?.error === "Lambda.TooManyRequestsException";
    if (before?.event.taskStartedEventDetails?.resourceType !== "lambda" || wasThrottled) continue;
    total += lambdaGbSeconds(Number(event.timestamp) - Number(before.event.timestamp), memoryOf(state));
  }
  return total;
}
