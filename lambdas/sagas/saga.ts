// A `saga`, a `withResource`, or the implicit saga around a fan-out or list that holds one, in a relay.

import { StageError } from "../../lib/pipeline/errors.ts";
import { childOf, type SiteOf } from "../../lib/pipeline/site.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import type { SagaState } from "../../lib/store/entries.ts";
import { executionOf } from "../../lib/store/epochs.ts";
import { fromFailure } from "../../lib/store/failure.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import type { Interpreter } from "../relays/interpreter.ts";
import type { Position } from "../shared/position.ts";
import { positionAt } from "../shared/position.ts";
import { type Session, termOf } from "../shared/session.ts";
import { isCutOff } from "../shared/thrown.ts";
import { Attempt } from "./attempt.ts";
import { noteOutput, noteStart } from "./undoable.ts";
import { Unwinding } from "./unwinding.ts";

/** Takes the output of a saga that is done, unless an edit since may give it another. A released resource cannot be used again. */
export async function takeFinishedSaga(session: Session, attempt: Attempt, position: Position): Promise<boolean> {
  const { state, site } = attempt;
  if (state?.status !== "done" || !attempt.counts || !state.endedIn) return false;
  const isUnchanged = executionOf(state.endedIn) >= (session.run.unchangedSince ?? 0);
  if (site.role !== "resource" && !(isUnchanged && state.input === (await position.value.digest()))) return false;
  position.value = LazyValue.ofRef(session.store, state.value as Ref);
  return true;
}

async function undo(relay: Interpreter, attempt: Attempt): Promise<void> {
  await relay.outwait(attempt.site, attempt.outside);
  const failure = await new Unwinding(relay, attempt.outside).finish(attempt);
  if (failure) throw failure;
}

async function release(relay: Interpreter, attempt: Attempt): Promise<void> {
  await relay.outwait(attempt.site, attempt.outside);
  const failure = await new Unwinding(relay, attempt.outside).release(attempt);
  if (failure) throw failure;
}

async function runBody(relay: Interpreter, attempt: Attempt, input: LazyValue): Promise<LazyValue> {
  const { session, notebook } = relay;
  const { site, inside } = attempt;
  if (site.role !== "resource") return relay.through(childOf(site), input, inside);
  const note = notebook.note(site);
  if (!note.branch) await noteStart(session, site, positionAt(inside, input));
  const resource = await relay.through(childOf(site), input, inside);
  if (!note.branch) await noteOutput(session, site, inside, resource);
  note.branch = 1;
  return relay.through(childOf(site, 1), resource, inside);
}

/** Finishes what an earlier turn or execution left half undone or released. If that was for an error of this try, it throws it. */
async function finishCleaning(relay: Interpreter, attempt: Attempt): Promise<void> {
  const { status } = attempt.state ?? {};
  // `--from` sets an attempt aside without its having ended.
  if (status === "open" && !attempt.counts && attempt.site.role === "resource") await attempt.beginUndoing();
  if (status === "releasing") await release(relay, attempt);
  if (attempt.state?.status === "undoing") await undo(relay, attempt);
  const { failure, endedIn, under } = attempt.state?.status === "undone" ? attempt.state : ({} as Partial<SagaState>);
  if (failure && endedIn === termOf(relay.session) && under === attempt.required) throw fromFailure(failure);
}

/** Takes a saga as far as this turn can. */
export async function runSaga(relay: Interpreter, site: SiteOf<"saga">, position: Position): Promise<void> {
  const { session, notebook } = relay;
  const attempt = await Attempt.read(session, site, position);
  await finishCleaning(relay, attempt);
  notebook.note(site).isQuiet = undefined;
  if (await takeFinishedSaga(session, attempt, position)) return;
  const input = await position.value.digest();
  await attempt.open();
  let value: Ref;
  try {
    value = await relay.storable(site, await runBody(relay, attempt, position.value), position);
  } catch (error) {
    if (!(error instanceof StageError) || isCutOff(error)) throw error;
    notebook.forgetInside(site);
    notebook.notes.delete(site.id);
    await attempt.beginUndoing(error, input);
    await undo(relay, attempt);
    throw error;
  }
  // A stop during its last step undoes it too.
  if (site.role === "saga") await session.requireWanted?.();
  await attempt.advance({
    status: site.role === "resource" ? "releasing" : "done",
    value,
    input,
    endedIn: termOf(session),
  });
  position.value = LazyValue.ofRef(session.store, value);
  notebook.forgetInside(site);
  if (site.role === "resource") await release(relay, attempt);
}
