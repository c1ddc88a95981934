import { setTimeout } from "node:timers/promises";
import type { Target } from "../../lib/client/deployment.ts";
import { passOnPlace } from "../../lib/client/sharing/queues.ts";
import { sweep } from "../../lib/client/sharing/sweep.ts";
import { LAG_WAITS_MS, type StatusChange } from "../../lib/client/status-event.ts";
import { ServiceFault } from "../../lib/store/fault.ts";
import { writeLog } from "../shared/log.ts";

/** A passing fault is only logged, since the next sweep does the work. Any other ends in the dead-letter queue. */
function leaveToSweep({ job }: Target): (error: Error) => void {
  return (error) => {
    if (!(error instanceof ServiceFault && error.transient)) throw error;
    writeLog({ job: job.name, run: "" }, "WARN", `${error.message} The next sweep tries again.`);
  };
}

/** Wakes the run that waits for an execution that has ended. */
export async function onPlaceFreed(target: Target, ended: StatusChange): Promise<void> {
  for (const ms of LAG_WAITS_MS) {
    await setTimeout(ms);
    if (await passOnPlace(target, ended, ms === LAG_WAITS_MS.at(-1)).catch(leaveToSweep(target))) return;
  }
}

/** Sweeps the job. */
export async function onSweep(target: Target): Promise<void> {
  await sweep(target, leaveToSweep(target)).catch(leaveToSweep(target));
}
