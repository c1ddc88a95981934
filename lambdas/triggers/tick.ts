import type { Target } from "../../lib/client/deployment.ts";
import { tick } from "../../lib/client/schedule/tick.ts";
import { Upstream } from "../../lib/client/schedule/upstream.ts";
import { UsageError } from "../../lib/pipeline/errors.ts";
import { writeLog } from "../shared/log.ts";

/** Moves the schedule on, for the rule that fires each minute and for the one that sees a scheduled run succeed. */
export async function onTick(target: Target, { time }: { readonly time?: string }): Promise<void> {
  const { state, slot, behindMs, expired, executionArn, waitingFor } = await tick(
    target,
    time === undefined ? undefined : Date.parse(time),
  );
  const { job, stateMachineArn } = target;
  for (const { runId } of expired) {
    writeLog({ job: job.name, run: runId }, "ERROR", "The run expired without success. The schedule has moved on.");
  }
  if (state === "overlaps") {
    const remedy = "Backfill its date with --rerun, or move `since` past it.";
    writeLog(
      { job: job.name, run: slot.runId },
      "ERROR",
      `Parts of this window ran under an earlier schedule. ${remedy}`,
    );
  }
  if (waitingFor) {
    // Synthesis cannot see a job of another app. Thrown, this would be dead-lettered each minute.
    await new Upstream(target).check().catch((error) => {
      if (!(error instanceof UsageError)) throw error;
      writeLog({ job: job.name, run: slot.runId }, "ERROR", error.message);
    });
  }
  // The alarm of lib/cdk/schedule.ts reads these fields.
  const fields = { state, waitingFor, executionArn, stateMachineArn, secondsBehind: Math.floor(behindMs / 1000) };
  writeLog({ job: job.name, run: slot.runId }, "INFO", "Tick.", fields);
}
