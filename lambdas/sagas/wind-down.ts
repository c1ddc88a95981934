// The watch over a run that has sagas, and what follows when it is stopped, runs out of time or fails.

import { FatalError, StageError } from "../../lib/pipeline/errors.ts";
import { timeoutOfJob } from "../../lib/pipeline/run-job.ts";
import { undoFailed } from "../../lib/pipeline/undoing.ts";
import { type Failure, fromFailure, type ReportedError, reportedFailure, toFailure } from "../../lib/store/failure.ts";
import { leaveToken, noteHalt, RUN_STOPPED, readHalt, tokensOf } from "../../lib/store/halt.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { type RunRecord, Runs, saveFailure } from "../../lib/store/runs.ts";
import { RUN_LOG } from "../../lib/store/undo-log.ts";
import { wake } from "../../lib/store/wake.ts";
import { STOPPED, TIMED_OUT, UNDO_FIRST } from "../../lib/synth/error-names.ts";
import type { Interpreter } from "../relays/interpreter.ts";
import type { Position } from "../shared/position.ts";
import { type Session, termOf } from "../shared/session.ts";
import { routed } from "../shared/thrown.ts";
import { Unwinding } from "./unwinding.ts";

const END_WATCH = "end the watch over the run";

/** Leaves the token through which the run is stopped, unless it has been stopped or has succeeded already. */
export async function watch({ storage, store, run }: Session, token: string): Promise<void> {
  await leaveToken(store, ["watch", run.execution], token);
  const { stopped, closed } = await readHalt(store);
  if (closed === run.execution) await wake(storage.clients, END_WATCH, token);
  else if (stopped === run.execution) throw routed(STOPPED, { message: RUN_STOPPED.Cause });
}

/** Lets the execution of a run that has succeeded end. */
export async function endWatch({ storage, store, run }: Session): Promise<void> {
  await noteHalt(store, { closed: run.execution });
  for await (const token of tokensOf(store, ["watch", run.execution])) await wake(storage.clients, END_WATCH, token);
}

/** Undoes the sagas that a resume has abandoned, and gives the run's input, with which the run then begins. */
async function undoFirst(relay: Interpreter, position: Position): Promise<LazyValue> {
  const { storage, store, run, plan } = relay.session;
  await relay.outwait(plan.root, position);
  const failure = await new Unwinding(relay, position).undoAll(RUN_LOG, "abandoned");
  if (failure) throw undoFailed(failure, undefined);
  return LazyValue.ofRef(store, ((await new Runs(storage).get(run.id)) as RunRecord).input);
}

/** Undoes the sagas that are under way. A halted run then fails, or gives its output if it had succeeded just before. */
export async function windDown(relay: Interpreter, position: Position): Promise<LazyValue> {
  const { storage, store, run, plan } = relay.session;
  if (run.haltedBy?.Error === UNDO_FIRST) return undoFirst(relay, position);
  await noteHalt(store, { halted: termOf(relay.session) });
  await relay.outwait(plan.root, position);
  const halt = run.haltedBy as ReportedError;
  const isStop = halt.Error === STOPPED;
  const own = isStop ? reportedFailure(RUN_STOPPED, "") : timeoutOfJob(plan.job);
  const hasFailed = !isStop && halt.Error !== TIMED_OUT;
  const { name, message } = hasFailed ? reportedFailure(halt, "") : own;
  const reasonWith = (cause?: Failure): StageError =>
    StageError.from(new FatalError(name, message, cause && { cause: fromFailure(cause) }), "", []);
  const progress = relay.unwound[RUN_LOG] ?? {};
  relay.unwound[RUN_LOG] = progress;
  const failure = await new Unwinding(relay, position, reasonWith()).undoAll(RUN_LOG, "open");
  const reason = reasonWith(progress.overtaken);
  if (failure) throw undoFailed(failure, reason);
  if (hasFailed) return position.value;
  const runs = new Runs(storage);
  const ending = { endedAt: Date.now(), failure: await saveFailure(store.blobs, toFailure(reason), run.expiresAt) };
  await runs.mark(run.id, run.owner, ["RUNNING", "FAILED"], isStop ? "STOPPED" : "TIMED_OUT", ending);
  const output = (await runs.get(run.id))?.ending?.output;
  if (output) return LazyValue.ofRef(store, output);
  throw reason;
}
