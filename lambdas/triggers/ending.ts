// An execution that fails, times out or is stopped cannot announce its run, so Step Functions' status event does.
import { setTimeout } from "node:timers/promises";
import type { Target } from "../../lib/client/deployment.ts";
import { failureOf, reconcile } from "../../lib/client/records.ts";
import { LAG_WAITS_MS, runIdOf, type StatusChange } from "../../lib/client/status-event.ts";
import { announce } from "../../lib/store/events.ts";
import { isQueued } from "../../lib/store/queue.ts";
import type { RunRecord } from "../../lib/store/runs.ts";
import { onPlaceFreed } from "./queue.ts";

async function runEndedBy(target: Target, runId: string, executionArn: string): Promise<RunRecord | undefined> {
  const isOwned = (record: RunRecord | undefined): record is RunRecord => record?.owner.arn === executionArn;
  for (const ms of LAG_WAITS_MS) {
    await setTimeout(ms);
    const stored = await target.runs.get(runId);
    const record = isOwned(stored) ? await reconcile(target, stored) : undefined;
    if (!isOwned(record)) return undefined;
    if (record.status !== "RUNNING") return record;
  }
  return undefined;
}

async function announceEnding(target: Target, record: RunRecord): Promise<void> {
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

/** Records and announces the end of the run that an execution owned, and passes on its place. A duplicate or a refused start owns none. */
export async function onEnding(target: Target, detail: StatusChange): Promise<void> {
  const runId = runIdOf(detail);
  const record = runId && (await runEndedBy(target, runId, detail.executionArn));
  if (!record) return;
  try {
    if (record.status !== "SUCCEEDED") await announceEnding(target, record);
  } finally {
    if (isQueued(record)) await onPlaceFreed(target, detail);
  }
}
