import { randomBytes, randomUUID } from "node:crypto";
import { concurrencyKeyOf } from "../pipeline/concurrency.ts";
import type { TimeWindow } from "../pipeline/context.ts";
import { validate } from "../pipeline/validate.ts";
import { ENVELOPE_INLINE_BYTES, runIdProblem, type StartRequest, wrap } from "../store/envelope.ts";
import { callAws } from "../store/fault.ts";
import { LazyValue } from "../store/lazy-value.ts";
import { type ExecutionState, executionState } from "../store/owner.ts";
import { RunStore } from "../store/run-store.ts";
import type { Target } from "./deployment.ts";
import { Refusal, refuse } from "./refusal.ts";

/** What a start takes besides its input. */
export interface StartOptions {
  /** A run with this id that succeeded or is running is not run again; one that failed is resumed. @default random */
  readonly runId?: string;
  /** @default the time of the first start */
  readonly processingDate?: Date;
  /** Makes this a scheduled run, whose processing date is the window's end. @default none */
  readonly window?: TimeWindow;
}

/** An execution that has been started for a run. */
export interface Started {
  readonly runId: string;
  readonly executionArn: string;
  /** How it ended, if Step Functions has already said so. */
  readonly ended?: ExecutionState;
}

// Longer than an Express execution can last.
const SYNC_TIMEOUT_MS = 330_000;

/** Checks an input and stores it if it is large, so that a bad one is refused before anything starts. */
export async function startRequest(target: Target, input: unknown, options: StartOptions): Promise<StartRequest> {
  const { job, storage, retentionSeconds } = target;
  const { runId = randomUUID(), window, processingDate = window?.end } = options;
  const problem = Number.isNaN(processingDate?.getTime()) ? "The processing date is not a date." : runIdProblem(runId);
  if (problem) throw new Refusal("InvalidInput", problem);
  try {
    concurrencyKeyOf(job, await validate(job.input, input, `The input of job "${job.name}"`));
    const store = new RunStore(storage, runId, retentionSeconds && target.now() + retentionSeconds * 1000);
    const ref = await LazyValue.ofValue(store, input).ref(ENVELOPE_INLINE_BYTES);
    return { runId, input: ref, processingDate: processingDate?.getTime(), windowStart: window?.start.getTime() };
  } catch (error) {
    return refuse(error);
  }
}

/** Starts an execution. Its first state decides whether the run needs it. `sync` awaits an Express execution. */
export async function startExecution(target: Target, request: StartRequest, sync = false): Promise<Started> {
  const { runId } = request;
  // A name can be used once in 90 days, and a run may take many executions.
  const name = `${runId.replace(/[^\w-]/g, "-").slice(0, 67)}-${randomBytes(6).toString("hex")}`;
  const input = { stateMachineArn: target.stateMachineArn, name, input: JSON.stringify(wrap(request)) };
  const [client, sfn] = await Promise.all([target.clients.sfn(), import("../store/sdk/sfn.ts")]);
  const action = `start job "${target.job.name}"`;
  if (sync && target.type === "express") {
    const ended = await callAws(
      action,
      client.send(new sfn.StartSyncExecutionCommand(input), { requestTimeout: SYNC_TIMEOUT_MS }),
    );
    return { runId, executionArn: ended.executionArn as string, ended: executionState(ended) };
  }
  const started = await callAws(action, client.send(new sfn.StartExecutionCommand(input)), "ExecutionAlreadyExists");
  // Only the SDK's own retry can meet this name again.
  const executionArn =
    started?.executionArn ?? `${target.stateMachineArn.replace(":stateMachine:", ":execution:")}:${name}`;
  target.onExecution?.(runId, executionArn);
  return { runId, executionArn };
}
