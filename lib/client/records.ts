// Reads run records, correcting those whose execution died without a word.

import type { HistoryEvent } from "@aws-sdk/client-sfn";
import { namedSteps } from "../pipeline/job.ts";
import { timeoutOfJob } from "../pipeline/run-job.ts";
import type { Json } from "../store/encoding.ts";
import { machineArnOf } from "../store/events.ts";
import { type Failure, reportedFailure } from "../store/failure.ts";
import { callAws, ServiceFault } from "../store/fault.ts";
import { type ExecutionState, isExpress, ownerState } from "../store/owner.ts";
import { RunStore } from "../store/run-store.ts";
import { isExpired, type ResumeProblem, type RunRecord, runExpired, runNotFound, saveFailure } from "../store/runs.ts";
import { StoredRun } from "../store/stored-run.ts";
import type { Target } from "./deployment.ts";
import { refuse } from "./refusal.ts";

/** The `stage` of a failure that no stage caused, such as an interrupted or stopped execution. */
export const NO_STAGE = "";

/** The name of the error of a local run whose process ended. */
export const INTERRUPTED = "Stepline.Interrupted";

/** Whether a run is only held up: it was interrupted, and will be resumed without anybody asking. */
export function awaitsResume({ willResume }: Target, record: RunRecord, failure: Failure | undefined): boolean {
  return failure?.name === INTERRUPTED && Boolean(willResume?.(record));
}

/** Like `awaitsResume`, for a caller who has not read the failure. */
export async function isHeld(target: Target, record: RunRecord): Promise<boolean> {
  return Boolean(target.willResume?.(record)) && awaitsResume(target, record, await failureOf(target, record));
}

/** Whether a run goes on without anybody asking. */
export async function isRunningOrHeld(target: Target, record: RunRecord): Promise<boolean> {
  return record.status === "RUNNING" || isHeld(target, record);
}

/** The checkpoints and values of a run. */
export function storeOf({ storage }: Target, { runId, expiresAt, format }: RunRecord): RunStore {
  return new RunStore(storage, runId, expiresAt, format);
}

/** A run's entries, ready to be read. */
export async function storedRunOf(target: Target, record: RunRecord): Promise<StoredRun> {
  const store = storeOf(target, record);
  return new StoredRun(store, record.layout, await store.amendments(record.amendments));
}

/** Why the latest resume of a run was refused, if none has gone ahead since. */
export async function problemsOf(target: Target, record: RunRecord): Promise<readonly ResumeProblem[] | undefined> {
  return record.refusal && storeOf(target, record).load(record.refusal.problems);
}

async function failedStage(
  { clients, job, stateMachineArn }: Target,
  executionArn: string,
  error: string | undefined,
): Promise<string> {
  if (isExpress(executionArn) || machineArnOf(executionArn) !== stateMachineArn) return NO_STAGE;
  const [client, { GetExecutionHistoryCommand }] = await Promise.all([clients.sfn(), import("../store/sdk/sfn.ts")]);
  const command = new GetExecutionHistoryCommand({
    executionArn,
    reverseOrder: true,
    maxResults: 1000,
    includeExecutionData: false,
  });
  const { events = [] } =
    (await callAws("read an execution's history", client.send(command), "ExecutionDoesNotExist")) ?? {};
  const byId = new Map(events.map((event) => [event.id, event]));
  const isTheFailure = ({ taskFailedEventDetails, taskTimedOutEventDetails }: HistoryEvent): boolean =>
    error !== undefined && (taskFailedEventDetails ?? taskTimedOutEventDetails)?.error === error;
  let event = events.find(isTheFailure);
  while (event && !event.stateEnteredEventDetails) event = byId.get(event.previousEventId);
  const state = event?.stateEnteredEventDetails?.name ?? NO_STAGE;
  return stepOfState(namedSteps(job.pipeline.node), state);
}

/** The name of the step that a state is for, if it is one of `steps`. A second use has a number after its name. */
export function stepOfState(steps: ReadonlyMap<string, unknown>, state: string): string {
  return steps.has(state) ? state : state.replace(/ \(\d+\)$/, "");
}

/** The failure of a run whose execution has ended without a word, as Step Functions tells it. */
export async function unrecordedFailure(target: Target, { owner }: RunRecord, state: ExecutionState): Promise<Failure> {
  if (state.status === "TIMED_OUT" && target.job.timeoutMs !== undefined) {
    const { name, message } = timeoutOfJob(target.job);
    return reportedFailure({ Error: name, Cause: message }, NO_STAGE);
  }
  const stage = state.status === "STOPPED" ? NO_STAGE : await failedStage(target, owner.arn, state.Error);
  const report = {
    Error: state.Error ?? state.status,
    Cause: state.Cause || (stage ? undefined : `The execution ended as ${state.status}.`),
  };
  return reportedFailure(report, stage);
}

/** Writes into a record that says RUNNING how its execution ended, and gives the record as it now stands. */
export async function recordEnding(target: Target, record: RunRecord, state: ExecutionState): Promise<RunRecord> {
  const { runId, owner, expiresAt } = record;
  // An execution that succeeded has closed the run itself.
  if (state.status !== "SUCCEEDED") {
    const { status, endedAt = target.now() } = state;
    const reported = await unrecordedFailure(target, record, state);
    try {
      const failure = await saveFailure(storeOf(target, record).blobs, reported, expiresAt);
      await target.runs.mark(runId, owner.arn, ["RUNNING"], status, { endedAt, failure });
    } catch (error) {
      if (!(error instanceof ServiceFault && error.denied)) throw error;
      // One who may only read gets the same answer, and leaves the record for another to correct.
      return { ...record, status, ending: { endedAt, failure: { value: reported as unknown as Json } } };
    }
  }
  return (await target.runs.get(runId)) as RunRecord;
}

/** A record whose status is true: RUNNING only while its execution is. `awaitTurn` comes before any request. */
export async function reconcile(
  target: Target,
  record: RunRecord,
  awaitTurn?: (target: Target) => Promise<void>,
): Promise<RunRecord> {
  if (record.status !== "RUNNING" || target.takesAsRunning?.(record.owner.arn)) return record;
  await awaitTurn?.(target);
  const state = await ownerState(target.clients, target.stateMachineArn, record, target.now());
  return state.status === "RUNNING" ? record : recordEnding(target, record, state);
}

/** The record of a run as it is stored, refusing one that does not exist or has expired. */
export async function requireRecord(target: Target, runId: string): Promise<RunRecord> {
  const record = runId ? await target.runs.get(runId) : undefined;
  if (!record) return refuse(runNotFound(target.job.name, runId));
  return isExpired(record, target.now()) ? refuse(runExpired(runId)) : record;
}

/** Like `requireRecord`, reconciled. */
export async function requireRun(target: Target, runId: string): Promise<RunRecord> {
  return reconcile(target, await requireRecord(target, runId));
}

/** The failure that ended a run, if one did. */
export async function failureOf(target: Target, record: RunRecord): Promise<Failure | undefined> {
  const ref = record.ending?.failure;
  return ref && ((await storeOf(target, record).blobs.load(ref)) as unknown as Failure);
}
