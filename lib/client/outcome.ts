import { type ErrorSummary, summaryIn } from "../pipeline/error-summary.ts";
import { type Failure, reportedFailure } from "../store/failure.ts";
import { LazyValue } from "../store/lazy-value.ts";
import { describeExecution, type ExecutionState, isExpress } from "../store/owner.ts";
import type { RunRecord, RunStatus } from "../store/runs.ts";
import type { Target } from "./deployment.ts";
import { hasOwned, requireAdmitted } from "./opening.ts";
import { isStopPending } from "./pending-stop.ts";
import { awaitTurnToDescribe } from "./quota.ts";
import { failureOf, NO_STAGE, reconcile, recordEnding, storeOf } from "./records.ts";
import { Refusal } from "./refusal.ts";
import type { Started } from "./start.ts";
import { until } from "./until.ts";

/** Why a run failed. */
export interface RunError extends ErrorSummary {
  /** The stage that failed; empty if the execution was interrupted or stopped. */
  readonly stage: string;
  /** Inside lists, the item's indices, outermost first. */
  readonly item?: readonly number[];
  readonly stack?: string;
}

/** How a run ended. */
export type RunOutcome<Out = unknown> = {
  readonly runId: string;
  /** The execution that this call started. */
  readonly executionArn: string;
  /** False if the run had already succeeded, or another execution ran it. */
  readonly ranHere: boolean;
} & (
  | {
      readonly status: "SUCCEEDED";
      readonly output: Out;
      readonly error?: undefined;
      readonly isStopPending?: undefined;
    }
  | {
      readonly status: Exclude<RunStatus, "SUCCEEDED" | "RUNNING">;
      readonly output?: undefined;
      readonly error: RunError;
      /** Set if the run failed before it had finished a stop. Another `stop` does that, and a resume lifts it. */
      readonly isStopPending?: true;
    }
);

const EXPRESS_START_MS = 60_000;

function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort);
  });
}

/** Waits until an execution has ended. */
export async function executionEnd(
  target: Target,
  arn: string,
  signal: AbortSignal | undefined,
): Promise<ExecutionState> {
  const startedAt = target.now();
  if (target.whenEnded) await unlessAborted(target.whenEnded(arn), signal);
  return until(
    async () => {
      if (!target.whenEnded) await awaitTurnToDescribe(target);
      const state = await describeExecution(target.clients, { arn, startedAt }, target.now());
      return state.status === "RUNNING" ? undefined : state;
    },
    { signal },
  );
}

/** The part of a stored failure that callers see. */
export function runErrorOf(failure: Failure): RunError {
  const { stage, item, stack } = failure;
  return { ...summaryIn(failure), stage, ...(item && { item }), ...(stack && { stack }) };
}

/** The output of a run that has succeeded. */
export async function outputOf(target: Target, record: RunRecord): Promise<unknown> {
  const ref = record.ending?.output;
  return ref && LazyValue.ofRef(storeOf(target, record), ref).value();
}

/** Waits for the run that an execution was started for, also if another execution turns out to own it. */
export async function awaitOutcome(target: Target, started: Started, signal?: AbortSignal): Promise<RunOutcome> {
  const { runId, executionArn } = started;
  const since = target.now();
  const ended =
    started.ended ?? (isExpress(executionArn) ? undefined : await executionEnd(target, executionArn, signal));
  const awaitTurn = target.whenEnded ? undefined : awaitTurnToDescribe;
  const record = await until(
    async () => {
      let found = await target.runs.get(runId);
      await requireAdmitted(target, { ...started, ended }, found);
      const owned = hasOwned(found, executionArn);
      // An Express execution that was not awaited shows itself only in the record.
      if (!owned && !ended && found?.status !== "SUCCEEDED" && target.now() - since < EXPRESS_START_MS)
        return undefined;
      if (!found) throw new Refusal("StartFailed", `Run "${runId}" did not start. See the state machine's logs.`);
      const mineHasEnded = ended && found.owner.arn === executionArn && found.status === "RUNNING";
      found = await (mineHasEnded ? recordEnding(target, found, ended) : reconcile(target, found, awaitTurn));
      return found.status === "RUNNING" ? undefined : found;
    },
    { signal },
  );
  const common = { runId, executionArn, ranHere: hasOwned(record, executionArn) };
  if (record.status === "SUCCEEDED") return { ...common, status: "SUCCEEDED", output: await outputOf(target, record) };
  const failure = (await failureOf(target, record)) ?? reportedFailure({ Error: record.status }, NO_STAGE);
  const pending = (await isStopPending(target, record)) && ({ isStopPending: true } as const);
  return { ...common, status: record.status as "FAILED", error: runErrorOf(failure), ...pending };
}
