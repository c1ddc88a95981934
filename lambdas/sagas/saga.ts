// A `saga`, a `withResource`, or the implicit saga around a fan-out or list that holds one, in a relay.

import { StageError } from "../../lib/pipeline/errors.ts";
import { childOf, type SiteOf } from "../../lib/pipeline/site.ts";
import { failsSagaAround, isUndoneToRepeat } from "../../lib/pipeline/undoing.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import type { SagaState } from "../../lib/store/entries.ts";
import { executionOf } from "../../lib/store/epochs.ts";
import { fromFailure } from "../../lib/store/failure.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { UndoLog } from "../../lib/store/undo-log.ts";
import type { Interpreter } from "../relays/interpreter.ts";
import type { Position } from "../shared/position.ts";
import { positionAt } from "../shared/position.ts";
import { type Session, termOf } from "../shared/session.ts";
import { isCutOff, storable } from "../shared/thrown.ts";
import { Attempt } from "./attempt.ts";
import { noteOutput, noteStart } from "./undoable.ts";
import { Unwinding } from "./unwinding.ts";

const TO_UNDO = Symbol("to undo");

/** What takes a saga forward: a relay, or an item in a lane. */
export interface SagaRunner extends Pick<Interpreter, "session" | "notebook" | "through"> {
  cleanUp(attempt: Attempt): Promise<void>;
}

/** Takes the output of a saga that is done, unless an edit since may give it another. A released resource cannot be used again. */
export async function takeFinishedSaga(session: Session, attempt: Attempt, position: Position): Promise<boolean> {
  const { state, site } = attempt;
  if (state?.status !== "done" || !attempt.counts || !state.endedIn) return false;
  const isUnchanged = executionOf(state.endedIn) >= (session.run.unchangedSince ?? 0);
  if (site.role !== "resource" && !(isUnchanged && state.input === (await position.value.digest()))) return false;
  position.value = LazyValue.ofRef(session.store, state.value as Ref);
  return true;
}

/** Undoes an attempt that has failed, or releases what one that has not still holds. */
export async function cleanUp(relay: Interpreter, attempt: Attempt): Promise<void> {
  await relay.outwait(attempt.site, attempt.outside);
  const unwinding = new Unwinding(relay, attempt.outside);
  const failure = await (attempt.state?.status === "releasing"
    ? unwinding.release(attempt)
    : unwinding.finish(attempt));
  if (failure) throw failure;
}

async function runBody(runner: SagaRunner, attempt: Attempt, input: LazyValue): Promise<LazyValue> {
  const { session, notebook } = runner;
  const { site, inside } = attempt;
  if (site.role !== "resource") return runner.through(childOf(site), input, inside);
  const note = notebook.note(site);
  if (!note.branch) await noteStart(session, site, positionAt(inside, input));
  const resource = await runner.through(childOf(site), input, inside);
  if (!note.branch) await noteOutput(session, site, inside, resource);
  note.branch = 1;
  return runner.through(childOf(site, 1), resource, inside);
}

/** Finishes what an earlier turn or execution left half undone or released. If that was for an error of this try, it throws it. */
async function finishCleaning(runner: SagaRunner, attempt: Attempt): Promise<void> {
  const { status } = attempt.state ?? {};
  // `--from` sets an attempt aside without its having ended.
  if (status === "open" && !attempt.counts && attempt.site.role === "resource") await attempt.beginUndoing();
  if (attempt.isRepeated && isUndoneToRepeat(attempt.site)) await attempt.takeBack();
  if (status === "releasing" || attempt.state?.status === "undoing") await runner.cleanUp(attempt);
  const { failure, endedIn, under } = attempt.state?.status === "undone" ? attempt.state : ({} as Partial<SagaState>);
  if (failure && endedIn === termOf(runner.session) && under === attempt.required) throw fromFailure(failure);
}

/** Whether a list has finished with sagas under way, which are those of items that a resume has dropped. */
async function hasDroppedSagas({ run, store }: Session, { site, state }: Attempt): Promise<boolean> {
  if (site.role !== "implicit" || childOf(site).kind !== "each" || run.execution === 1) return false;
  for await (const { closed } of new UndoLog(store, (state as SagaState).log).newestFirst()) if (!closed) return true;
  return false;
}

/** Takes a saga as far as this turn can. */
export async function runSaga(runner: SagaRunner, site: SiteOf<"saga">, position: Position): Promise<void> {
  const { session, notebook } = runner;
  const attempt = await Attempt.read(session, site, position);
  await finishCleaning(runner, attempt);
  notebook.note(site).isQuiet = undefined;
  if (await takeFinishedSaga(session, attempt, position)) return;
  const input = await position.value.digest();
  await attempt.open(input);
  let value: Ref;
  try {
    value = await storable(session, site, await runBody(runner, attempt, position.value), position);
  } catch (error) {
    if (!(error instanceof StageError) || isCutOff(error)) throw error;
    if (attempt.state?.wasDone && failsSagaAround(site)) throw error;
    notebook.forgetInside(site);
    notebook.notes.delete(site.id);
    await attempt.beginUndoing(error, input);
    await runner.cleanUp(attempt);
    throw error;
  }
  // A stop during its last step undoes it too.
  if (site.role === "saga") await session.requireWanted?.();
  const cleansUp = site.role === "resource" || (await hasDroppedSagas(session, attempt));
  await attempt.advance({
    status: cleansUp ? "releasing" : "done",
    value,
    input,
    endedIn: termOf(session),
  });
  position.value = LazyValue.ofRef(session.store, value);
  notebook.forgetInside(site);
  if (cleansUp) await runner.cleanUp(attempt);
}

/** Takes a saga as far as a lane can. False if it has something to undo, which takes a relay. */
export function runUntilUndoing(
  notebook: SagaRunner["notebook"],
  through: SagaRunner["through"],
  site: SiteOf<"saga">,
  position: Position,
): Promise<boolean> {
  const runner = { session: notebook.session, notebook, through, cleanUp: () => Promise.reject(TO_UNDO) };
  return runSaga(runner, site, position).then(
    () => true,
    (thrown) => (thrown === TO_UNDO ? false : Promise.reject(thrown)),
  );
}
