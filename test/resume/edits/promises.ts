// The edits after which docs/resuming.md promises that a resume goes on.
import type { Edit } from "./edit.ts";
import { contains, isSamePlace, isStage, listsOf, sharesItems, usesPrevious } from "./likeness.ts";
import type { Place, Seal, Step } from "./model.ts";
import { keyOf, type Node, PREVIOUS, walk } from "./program.ts";

/** Whether the edits leave all finished work as it was, apart from items that were dropped. */
export function mustGoOn(edit: Edit): boolean {
  const { steps, seals, decisions } = edit.trace([]);
  const done = [...edit.finished, ...edit.handled, ...edit.givenUp];
  const heirs = edit.pair(done, steps, (old, now) => (isSamePlace(old, now) ? 0 : undefined));
  const settled = new Set(
    [...heirs].filter(([old]) => old.fails || edit.givenUp.includes(old) || edit.isSure(old)).map(([, now]) => now),
  );
  const isPending = (step: Step) =>
    isStage(step) &&
    !step.isDormant &&
    !(step.cleans && step.undoneBy) &&
    !settled.has(step) &&
    !(step.isBarred && edit.isOld(step));
  const holds = (old: Seal) =>
    seals.some(
      (now) =>
        isSamePlace(old, now) &&
        now.outcome === old.outcome &&
        listsOf(old) === listsOf(now) &&
        ![...now.after, ...now.steps].some(isPending),
    );
  if (!edit.past.seals.every(holds)) return false;
  // A round that has not ended is unfinished work even if it has no stage, and so is a `previous` that was not taken.
  const isBare = (now: Seal) => !now.steps.some((step) => isStage(step) && !step.cleans);
  if (seals.some((now) => isBare(now) && !edit.past.seals.some((old) => isSamePlace(old, now)))) return false;
  if (done.some((old) => edit.hasCrossedSaga(old))) return false;
  // What has finished in a round or resource that is over cannot get an undo, or another saga.
  const undoesFor = (root: Node, { node }: Seal) =>
    walk(node).flatMap((undo) =>
      undo.kind === "undo"
        ? walk(root)
            .filter((saga) => ["saga", "resource"].includes(saga.kind) && walk(saga).includes(undo))
            .map((saga) => `${undo.id} ${saga.id}`)
        : [],
    );
  const hasLateUndo = (old: Seal, now: Seal) =>
    undoesFor(edit.edited.root, now).some((pair) => !undoesFor(edit.old.root, old).includes(pair));
  if (edit.past.seals.some((old) => seals.some((now) => isSamePlace(old, now) && hasLateUndo(old, now)))) return false;
  // A handler gets the input too, so what it gave is known to hold only for that.
  const hasOtherInput = (old: Place) => decisions.some((now) => isSamePlace(old, now) && now.input !== old.input);
  if (edit.past.decisions.some((old) => old.node.kind === "onFailure" && hasOtherInput(old))) return false;
  if (usesPrevious(edit.edited) && !edit.finished.some(({ need }) => need === PREVIOUS)) return false;
  return done.every((old) => {
    const now = heirs.get(old);
    if (!now) return wasDropped(edit, old, steps, isPending) && !mayHaveHeir(edit, old, steps);
    // Without its saga, work that was undone would be taken to stand.
    if (old.undoneBy && !now.undoneBy) return false;
    if (old.handlers.some((id, index) => now.handlers[index] !== id)) return false;
    return edit.inherits(old, now) && listsOf(old) === listsOf(now) && !now.after.some(isPending);
  });
}

/** Whether a step's stage is gone, and a new one has come that might get its input. */
function mayHaveHeir(edit: Edit, old: Step, steps: Step[]): boolean {
  return isStage(old) && !edit.isOld(old) && steps.some((step) => isStage(step) && !edit.isOld(step));
}

/** Whether a step's item has left its list, with no unknown item that could be it. */
function wasDropped(_edit: Edit, old: Step, steps: Step[], isPending: (step: Step) => boolean): boolean {
  return old.items.some((item, depth) => {
    const outer = { ...old, items: old.items.slice(0, depth) };
    const now = steps.find((step) => step.items[depth]?.list.id === item.list.id && sharesItems(outer, step));
    if (!now || !contains(now.items[depth].list, old)) return false;
    const { among, list } = now.items[depth];
    // Without the item, what handled its failure outside the list would not be called.
    if (old.handlers.some((id) => !walk(item.list).some((node) => node.id === id))) return false;
    // Behind unfinished work, nobody can know yet what the list will hold.
    if (now.after.some((step) => isPending(step) && !contains(list, step))) return false;
    if (list.hasKey && item.list.hasKey) return !among.map(keyOf).includes(keyOf(item.content));
    const left = among.filter((content) => content === item.content).length;
    return left <= item.ordinal && among.every((content) => item.among.includes(content));
  });
}
