// What a job's runs can wait for. Synthesis asks too, so nothing here may load the AWS SDK.
import { type Job, namedSteps } from "../../pipeline/job.ts";
import { isWaitFor } from "../../pipeline/kinds.ts";
import { type Limit, limitsIn } from "../../pipeline/limit.ts";
import { type NamedNode, walk } from "../../pipeline/node.ts";

/** A job's `waitFor` steps, by name. */
export function signalSteps(job: Job): Map<string, NamedNode> {
  return new Map([...namedSteps(job.pipeline.node)].filter(([, step]) => isWaitFor(step)));
}

/** Says that a job has no `waitFor` with a name, and which it has. */
export function noSuchSignal(job: Job, name: string): string {
  const names = [...signalSteps(job).keys()].map((known) => `"${known}"`).join(", ");
  return `Job "${job.name}" has no waitFor "${name}". It waits for ${names || "no signal"}.`;
}

/** The limits that a Task may sleep in line for. The lanes of a list never do. */
export function linedLimits(job: Job): Limit[] {
  return limitsIn(walk(job.pipeline.node, ({ kind }) => kind !== "each"));
}

/** Whether a job has waits that a sweep looks after. */
export function needsSweeps(job: Job): boolean {
  return job.concurrency !== undefined || signalSteps(job).size > 0 || linedLimits(job).length > 0;
}
