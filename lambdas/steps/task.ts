// Runs the ops of one Task state, and turns an error into the name that the right Retry or Catch lists.

import { FatalError, StageError } from "../../lib/pipeline/errors.ts";
import { has } from "../../lib/pipeline/kinds.ts";
import { isRecoverable, retriesInPlace } from "../../lib/pipeline/semantics.ts";
import type { Site } from "../../lib/pipeline/site.ts";
import { type ReportedError, reportedFailure, toFailure } from "../../lib/store/failure.ts";
import { BRANCH_FAILED, catchName } from "../../lib/synth/error-names.ts";
import { type FallbackSite, handlersOf, type Op, type TaskState } from "../../lib/synth/flow.ts";
import { EVENTS } from "../../lib/synth/list-body.ts";
import { type Errand, ROUTE, type StateData } from "../../lib/synth/protocol.ts";
import { closeRun, failRun } from "../runs/close.ts";
import { savePosition } from "../shared/position.ts";
import { requireOwnership } from "../shared/session.ts";
import { attribute, isCutOff, mayBeRecovered, routed, unhandled } from "../shared/thrown.ts";
import { handOff } from "./handoff.ts";
import { perform, type TaskInvocation } from "./ops.ts";
import { decideRetry } from "./rounds.ts";

/** An errand after one more state, with the Choice and the wait or Map that may follow it. */
function spentIn({ session, position: { errand } }: TaskInvocation): Errand | undefined {
  return errand && { ...errand, spent: errand.spent + 3 * EVENTS.task + EVENTS.retry * session.retries };
}

async function passOn(invocation: TaskInvocation, last: Site): Promise<StateData> {
  const { session, position } = invocation;
  const inlineBytes = position.errand?.inlineBytes ?? session.plan.inlineBytes;
  const [saved, value] = await Promise.all([
    savePosition(position, last, inlineBytes),
    position.value.ref(inlineBytes),
  ]);
  return { position: { ...saved, run: session.run, errand: spentIn(invocation) }, value, ...position.directions };
}

/** The input with which a rescued state runs again. */
function again({ session, state }: TaskInvocation, changes: Partial<StateData> = {}): StateData {
  const position = { ...state.position, run: session.run, replay: true };
  return { ...state, position, crash: undefined, wait: 0, ...changes };
}

function isRescue({ ops, step }: TaskState): boolean {
  return step === undefined && ops.some(({ kind }) => kind === "stage");
}

function described(error?: StageError): Pick<Error, "message" | "stack"> {
  return { message: error ? `${error.name}: ${error.message}` : "The fallback has already run.", stack: error?.stack };
}

async function fallBack(
  { session, position }: TaskInvocation,
  scope: FallbackSite,
  error?: StageError,
): Promise<Error> {
  await handOff(session, scope, position, error);
  return routed(catchName(scope), described(error));
}

/** Takes the failure of an errand back to its lane. An error's fields stay out of the history. */
async function returnFailure(invocation: TaskInvocation, site: Site, error: StageError): Promise<StateData | Error> {
  const { session, state } = invocation;
  const errand = spentIn(invocation) as Errand;
  const keepFields = mayBeRecovered(site);
  if (errand.board) {
    const { Board } = await import("../lists/index.ts");
    await new Board(session.store, "", [], errand.board).halt(toFailure(error, keepFields));
    return routed(BRANCH_FAILED, described(error));
  }
  const failure = await session.store.save(toFailure(error, keepFields), keepFields ? 0 : errand.inlineBytes);
  const position = { ...state.position, held: {}, run: session.run, errand: { ...errand, failure } };
  return { position, value: { value: null }, route: ROUTE.skip, wait: 0, relay: invocation.position.directions.relay };
}

async function fail(invocation: TaskInvocation, op: Op, error: StageError): Promise<StateData | Error> {
  const { session, task, position } = invocation;
  const handlers = handlersOf(op.site);
  // The error comes back to `reject`, which routes it.
  if (op.kind === "send" && handlers.length > 0) return unhandled(error);
  if (position.errand) return returnFailure(invocation, op.site, error);
  // A Lambda that has outlived its execution must not start a new round, which would void the group's entries.
  if (handlers.some((scope) => scope.kind === "retry" && !retriesInPlace(scope))) await requireOwnership(session);
  for (const scope of isRecoverable(error) ? handlers : []) {
    if (!has(scope, "catches")) break;
    if (scope.kind !== "retry") return fallBack(invocation, scope, error);
    const retry = await decideRetry(session, scope, position, error);
    if (!retry) continue;
    return isRescue(task) && retriesInPlace(scope)
      ? again(invocation, { wait: retry.seconds })
      : routed(retry.name, described(error));
  }
  if (!isCutOff(error)) await failRun(session, error);
  return unhandled(error);
}

/** The stage's result is stored, so it was a map, tap or test that died. It gets one more try. */
function afterRescuedStage(invocation: TaskInvocation, site: Site): StateData {
  if (!invocation.state.diedAfterStage) return again(invocation, { diedAfterStage: true });
  const { name, message } = reportedFailure(invocation.state.crash as ReportedError, site.label);
  throw StageError.from(new FatalError(name, message), `the steps after ${site.label}`, []);
}

/** Gives the next state's input or the run's output, or the error to throw. */
async function runOps(invocation: TaskInvocation): Promise<unknown> {
  const { session, task, position } = invocation;
  let op = task.ops[0] as Op;
  try {
    for (op of task.ops) {
      if (op.kind === "close") return await closeRun(session, position);
      const fallenBack = await perform(invocation, op);
      if (fallenBack) return await fallBack(invocation, fallenBack);
      if (op.kind === "stage" && isRescue(task)) return afterRescuedStage(invocation, op.site);
    }
    return await passOn(invocation, op.site);
  } catch (thrown) {
    return fail(invocation, op, attribute(op.site, thrown, position.items));
  }
}

/** Runs a Task. A rescue repeats the ops of a Lambda that died, with the crash in place of the stage's call. */
export async function runTask(invocation: TaskInvocation): Promise<unknown> {
  const { session, task, state, redriven } = invocation;
  if (isRescue(task) && redriven) return again(invocation);
  const enteredAt = isRescue(task) ? Date.parse(state.entered ?? "") : undefined;
  const outcome = await runOps({ ...invocation, session: { ...session, enteredAt } });
  if (outcome instanceof Error) throw outcome;
  return outcome;
}
