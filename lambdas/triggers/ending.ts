// An execution that fails, times out or is stopped cannot announce its run, so Step Functions' status event does.
import { setTimeout } from "node:timers/promises";
import type { Target } from "../../lib/client/deployment.ts";
import { failureOf, reconcile } from "../../lib/client/records.ts";
import { FatalError } from "../../lib/pipeline/errors.ts";
import { startRequestOf } from "../../lib/store/envelope.ts";
import { announce } from "../../lib/store/events.ts";
import type { RunRecord } from "../../lib/store/runs.ts";

/** What we read of a "Step Functions Execution Status Change" event. */
export interface StatusEvent {
  readonly detail: { readonly executionArn: string; readonly name: string; readonly input?: string | null };
}

// DescribeExecution can lag behind the event. An execution that still runs after these waits has been redriven.
const WAITS_MS = [0, 500, 2000, 8000];

function runIdOf({ name, input }: StatusEvent["detail"]): string | undefined {
  // The event leaves out an input near 256 KiB. Our own requests are far smaller, so that one was plain JSON.
  if (!input) return name;
  try {
    return startRequestOf(JSON.parse(input), name).runId;
  } catch (error) {
    // The first state refused this input in the same way, so there is no run.
    if (error instanceof FatalError) return undefined;
    throw error;
  }
}

async function runEndedBy(target: Target, runId: string, executionArn: string): Promise<RunRecord | undefined> {
  const isOwned = (record: RunRecord | undefined): record is RunRecord => record?.owner.arn === executionArn;
  for (const ms of WAITS_MS) {
    await setTimeout(ms);
    const stored = await target.runs.get(runId);
    const record = isOwned(stored) ? await reconcile(target, stored) : undefined;
    if (!isOwned(record) || record.status === "SUCCEEDED") return undefined;
    if (record.status !== "RUNNING") return record;
  }
  return undefined;
}

/** Records and announces the end of the run that an execution owned. A duplicate or a refused start owns none. */
export async function announceEnding(target: Target, { detail }: StatusEvent): Promise<void> {
  const runId = runIdOf(detail);
  const record = runId && (await runEndedBy(target, runId, detail.executionArn));
  if (!record) return;
  const failure = await failureOf(target, record);
  await announce(target.clients, {
    job: target.job.name,
    stateMachineArn: target.stateMachineArn,
    runId: record.runId,
    status: record.status,
    processingDate: new Date(record.processingDate).toISOString(),
    scheduled: record.windowStart !== undefined,
    error: failure && { name: failure.name, stage: failure.stage },
  });
}
