// Moves a job's queues on, from outside its runs.
import { dismiss } from "../../store/dismiss.ts";
import { isQueued, Queue } from "../../store/queue.ts";
import { moveLine, passOn } from "../../store/turns.ts";
import type { Target } from "../deployment.ts";
import { quota } from "../quota.ts";
import { runIdOf, type StatusChange } from "../status-event.ts";

// Of the account's 15 calls of DescribeExecution a second, a sweep leaves some to resumes and listings.
const awaitTurnToDescribe = quota(100, 100);

/** Passes on the place or the turn of the run that an execution owned. False if the run is not over yet. */
export async function passOnPlace(target: Target, ended: StatusChange, isLastTry: boolean): Promise<boolean> {
  const runId = runIdOf(ended);
  const record = runId === undefined ? undefined : await target.runs.get(runId);
  return !isQueued(record) || record.owner.arn !== ended.executionArn || passOn(target, record, isLastTry);
}

/** Does for a queue whatever a lost event or a lost wake-up has left undone, while there is time. */
export async function sweepQueue(target: Target, id: string, hasTime: () => boolean): Promise<void> {
  const queue = new Queue(target.storage, id);
  for (const holder of await queue.holders()) {
    await awaitTurnToDescribe(target);
    await dismiss(target, queue, { holder });
  }
  await moveLine(target, queue, () => awaitTurnToDescribe(target).then(hasTime));
}
