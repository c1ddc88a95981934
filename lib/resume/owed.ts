// The undo and release steps that a run still owes.
import { entryKey, type ItemPath, type UndoEntry, undoIdOf } from "../store/entries.ts";
import type { RunStore } from "../store/run-store.ts";

/** The items, from one on inwards, for which a step with an undo or release has started and has not been undone. */
export async function* owedFor(store: RunStore, step: string, path: ItemPath): AsyncGenerator<ItemPath> {
  for await (const found of store.entries(entryKey(undoIdOf(step), path))) {
    if (path.every((id, depth) => found.path[depth] === id) && !(found.entry as UndoEntry).undone) yield found.path;
  }
}

/** Whether there is such an item. */
export async function isOwed(store: RunStore, step: string, path: ItemPath): Promise<boolean> {
  return !(await owedFor(store, step, path).next()).done;
}
