import { errorLine } from "../pipeline/error-summary.ts";
import { UNDO_FAILED } from "../pipeline/undoing.ts";
import type { Ref } from "../store/blobs.ts";
import { reportedFailure } from "../store/failure.ts";
import { callAws } from "../store/fault.ts";
import { noteHalt, RUN_STOPPED, tokensOf } from "../store/halt.ts";
import { isExpress } from "../store/owner.ts";
import { type RunRecord, saveFailure } from "../store/runs.ts";
import { RUN_LOG, UndoLog } from "../store/undo-log.ts";
import { failWait } from "../store/wake.ts";
import { STOPPED } from "../synth/error-names.ts";
import type { Target } from "./deployment.ts";
import { awaitOutcome, executionEnd, type RunError, runErrorOf } from "./outcome.ts";
import { isStopPending } from "./pending-stop.ts";
import { failureOf, isHeld, NO_STAGE, recordEnding, requireRun, storedRunOf, storeOf } from "./records.ts";
import { Refusal } from "./refusal.ts";
import { heldTime } from "./schedule/held.ts";
import { readOutcomes } from "./show/outcomes.ts";
import { startExecution } from "./start.ts";
import { waitsOf } from "./waiting.ts";

/** How to stop a run. */
export interface StopOptions {
  /** Ends the execution at once, with nothing undone or released. @default false */
  readonly now?: boolean;
}

/** The message of an `UndoFailed` points to a resume, which would lift the stop. So this gives the undo's own error. */
function undoFailed(runId: string, error: RunError): Refusal {
  const cause = (error.name === UNDO_FAILED && error.errors?.at(-1)) || error;
  const why = `${error.stage ? `"${error.stage}" failed with ` : ""}${errorLine(cause)}`;
  return new Refusal("UndoFailed", `Run "${runId}" failed while it was cleaning up to stop: ${why}`);
}

/** Has a run undo its sagas and release its resources, and waits until it has. */
async function windDown(target: Target, record: RunRecord): Promise<RunRecord> {
  const { runId, executions, owner } = record;
  const store = storeOf(target, record);
  await noteHalt(store, { stopped: executions, stopWanted: 1 });
  for await (const token of tokensOf(store, ["watch", executions]))
    await failWait(target.clients, `stop run "${runId}"`, token, { error: STOPPED, cause: RUN_STOPPED.Cause });
  const state = await executionEnd(target, owner.arn, undefined);
  const found = await requireRun(target, runId);
  const isStale = found.status === "RUNNING" && found.owner.arn === owner.arn;
  const ended = isStale ? await recordEnding(target, found, state) : found;
  const failure = await failureOf(target, ended);
  if (failure?.name === UNDO_FAILED) throw undoFailed(runId, runErrorOf(failure));
  return ended;
}

/** A scheduled time that waits for upstream jobs is listed as QUEUED, and has no run. */
async function refuseIfHeld(target: Target, runId: string): Promise<void> {
  if (!(await heldTime(target, runId))?.queued) return;
  throw new Refusal(
    "RunNotRunning",
    `"${runId}" waits for upstream jobs, and has no run to stop. To leave it out, move the schedule's \`since\` past it.`,
  );
}

function saveStop(target: Target, record: RunRecord): Promise<Ref> {
  return saveFailure(storeOf(target, record).blobs, reportedFailure(RUN_STOPPED, NO_STAGE), record.expiresAt);
}

function notRunning(runId: string): Refusal {
  return new Refusal("RunNotRunning", `Run "${runId}" is not running, so there is nothing to stop.`);
}

/** Stops a run that has no execution, if it would be resumed or has yet to finish a stop. Only an execution can undo, so that is left to the next. */
async function stopHeld(target: Target, record: RunRecord, options: StopOptions): Promise<void> {
  const { runId, owner } = record;
  const givesUp = options.now && (await isStopPending(target, record));
  if (!givesUp && !(await isHeld(target, record))) throw notRunning(runId);
  const store = storeOf(target, record);
  if (record.watched && !options.now && (await new UndoLog(store, RUN_LOG).hasOpenSaga())) {
    await noteHalt(store, { stopWanted: 1 });
    // An execution that has just taken the run over may have looked too early.
    const latest = await requireRun(target, runId);
    if (latest.status === "RUNNING") await stopRun(target, runId, options);
    return;
  }
  const ending = { endedAt: target.now(), failure: await saveStop(target, record) };
  // The mark fails if the run has just been resumed.
  if (!(await target.runs.mark(runId, owner.arn, ["FAILED"], "STOPPED", ending))) await stopRun(target, runId, options);
}

/** Whether a run has ended with undos or releases left. The log alone cannot say: a saga may be open and owe nothing. */
async function owesCleanup(target: Target, record: RunRecord): Promise<boolean> {
  if (record.status === "RUNNING" || record.status === "SUCCEEDED") return false;
  if (!(await new UndoLog(storeOf(target, record), RUN_LOG).hasOpenSaga())) return false;
  const failedItem = (await failureOf(target, record))?.item;
  return (await readOutcomes(await storedRunOf(target, record), record, { failedItem })).sagas.owed.size > 0;
}

/**
 * Makes the stop of a run that has ended pending, if it owes anything. It gives whether a stop is pending that nothing
 * else will finish, which takes `finishStop`, and so needs the job deployed.
 */
export async function prepareToFinishStop(target: Target, runId: string, { now }: StopOptions): Promise<boolean> {
  if (now || !runId || !(await target.runs.get(runId))?.watched) return false;
  const record = await requireRun(target, runId);
  if (await isHeld(target, record)) return false;
  if (await isStopPending(target, record)) return true;
  if (!(await owesCleanup(target, record))) return false;
  await noteHalt(storeOf(target, record), { stopWanted: 1 });
  // An execution that finishes a stop leaves a STOPPED run alone. The mark fails if the run has just been resumed.
  return target.runs.mark(runId, record.owner.arn, [record.status], "FAILED", record.ending);
}

/** The remedies in the message of a refused resume would lift the stop. */
function stillPending(runId: string, error: unknown): never {
  if (!(error instanceof Refusal) || error.problems.length === 0) throw error;
  const steps = [...new Set(error.problems.map(({ step }) => `"${step}"`))].join(", ");
  const lines = [
    `The stop of run "${runId}" is still pending, because the code does not fit its finished work.`,
    ...error.problems.map(({ message }) => message),
    `Undo the edit, or resume with --unless-stopped and an --accept for ${steps}.`,
  ];
  throw new Refusal(error.code, lines.join("\n"), error.problems);
}

/** Runs the undo and release steps that a pending stop has left, and nothing else. It may be called again if interrupted. */
export async function finishStop(target: Target, runId: string, signal?: AbortSignal): Promise<void> {
  const record = await requireRun(target, runId);
  if (record.status === "STOPPED") return;
  // The same request would resume a run whose stop has been lifted, as while this one waited for a state folder.
  if (!(await isStopPending(target, record)))
    throw new Refusal("RunNotRunning", `Run "${runId}" has been resumed meanwhile, and is left as it is.`);
  const started = await startExecution(target, { runId, unlessStopped: true });
  const { status, error } = await awaitOutcome(target, started, signal).catch((thrown) => stillPending(runId, thrown));
  if (status === "STOPPED") return;
  if (!error) throw notRunning(runId);
  throw undoFailed(runId, error);
}

/** Stops a run. Lambdas that are running finish their call, and their results are kept unless a saga undoes them. */
export async function stopRun(target: Target, runId: string, options: StopOptions = {}): Promise<void> {
  if (await prepareToFinishStop(target, runId, options)) return finishStop(target, runId);
  const record = await requireRun(target, runId).catch(async (error) => {
    if (error instanceof Refusal && error.code === "RunNotFound") await refuseIfHeld(target, runId);
    throw error;
  });
  const executionArn = record.owner.arn;
  if (record.status !== "RUNNING") return stopHeld(target, record, options);
  if (isExpress(executionArn)) {
    throw new Refusal(
      "RunNotRunning",
      `Step Functions cannot stop an Express execution. Run "${runId}" ends within five minutes.`,
    );
  }
  // A run in a queue has started nothing.
  if (record.watched && !options.now && !(await waitsOf(target, record)).some(({ kind }) => kind === "run")) {
    const ended = await windDown(target, record);
    return ended.status === "STOPPED" ? undefined : stopHeld(target, ended, options);
  }
  const failure = await saveStop(target, record);
  // The execution first: if the record cannot be written, whoever reads it next finds the execution aborted.
  const [client, { StopExecutionCommand }] = await Promise.all([target.clients.sfn(), import("../store/sdk/sfn.ts")]);
  const command = new StopExecutionCommand({ executionArn, error: RUN_STOPPED.Error, cause: RUN_STOPPED.Cause });
  await callAws(`stop run "${runId}"`, client.send(command));
  const ending = { endedAt: target.now(), failure };
  if (!(await target.runs.mark(runId, executionArn, ["RUNNING", "FAILED", "STOPPED"], "STOPPED", ending)))
    throw notRunning(runId);
}
