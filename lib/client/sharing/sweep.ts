// Events are best effort, and whoever should wake a run may die first. Once a minute, a sweep makes up for both.

import { LimitLine } from "../../store/limit-line.ts";
import { busyQueues } from "../../store/queue.ts";
import type { Target } from "../deployment.ts";
import { sweepQueue } from "./queues.ts";
import { sweepSignals } from "./signal.ts";
import { linedLimits, signalSteps } from "./waits.ts";

// The next sweep begins elsewhere, so no queue is left out for long.
const LONGEST_SWEEP_MS = 25_000;

/** Sweeps a job. A queue that cannot be swept does not hold up the others: `onError` hears of it. True if Tasks are left in line for the next sweep. */
export async function sweep(target: Target, onError: (error: Error) => void): Promise<boolean> {
  const deadline = performance.now() + LONGEST_SWEEP_MS;
  const hasTime = (): boolean => performance.now() < deadline;
  if (signalSteps(target.job).size > 0) await sweepSignals(target, onError);
  const lines = linedLimits(target.job).map(({ name }) => new LimitLine(target.storage, name));
  const areLeft = await Promise.all(lines.map((line) => line.move(target.now()).catch(onError)));
  for await (const id of target.job.concurrency ? busyQueues(target.storage) : []) {
    await sweepQueue(target, id, hasTime).catch(onError);
    if (!hasTime()) break;
  }
  return areLeft.includes(true);
}
