// A stop that a run has been told of, and has not finished.

import { pool } from "../pipeline/eventually.ts";
import { readHalt } from "../store/halt.ts";
import type { RunRecord } from "../store/runs.ts";
import type { Target } from "./deployment.ts";
import { READS_AT_ONCE } from "./paging.ts";
import { storeOf } from "./records.ts";

/** Whether a run was told to stop and has yet to. Its record need not know that its execution has died. */
export async function isToStop(target: Target, record: RunRecord | undefined): Promise<boolean> {
  if (!record?.watched || (record.status !== "FAILED" && record.status !== "RUNNING")) return false;
  return Boolean((await readHalt(storeOf(target, record))).stopWanted);
}

/** Whether a run has failed since it was told to stop, so that only another execution can finish the stop. */
export async function isStopPending(target: Target, record: RunRecord): Promise<boolean> {
  return record.status === "FAILED" && isToStop(target, record);
}

/** Those of some runs that were told to stop and have yet to, in their order. */
export async function withPendingStop(target: Target, runIds: readonly string[]): Promise<string[]> {
  const isPending = await pool(runIds.length, READS_AT_ONCE, async (at) =>
    isToStop(target, await target.runs.get(runIds[at] as string)),
  );
  return runIds.filter((_, at) => isPending[at]);
}
