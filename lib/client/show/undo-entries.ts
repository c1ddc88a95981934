// The entries of undo and release steps that going through the items of a list does not find.
import { has } from "../../pipeline/kinds.ts";
import { type CallEntry, type Entries, entryKey, type ItemPath, type ListEntry } from "../../store/entries.ts";
import { epochFrom } from "../../store/epochs.ts";
import type { StoredStep } from "../../store/layout.ts";
import { loadDroppedIds, loadIds } from "../../store/manifest.ts";
import type { FoundEntry } from "../../store/run-store.ts";
import type { RunRecord } from "../../store/runs.ts";
import type { StoredItem, StoredRun } from "../../store/stored-run.ts";
import { MOST_ROUNDS } from "./rounds.ts";
import type { Sagas } from "./sagas.ts";

type Items = AsyncIterable<readonly [number, StoredItem]>;

/** A call that undid or released an item which its list no longer has, or a round which its loop has not come to again. */
export interface FormerCall {
  readonly path: ItemPath;
  readonly entry: CallEntry;
}

/** A saga around a list undoes its items in a relay. So these entries are in the table, and the items' others in the journal. */
function keptApart(run: StoredRun, { undoers }: Sagas, list: string): StoredStep[] {
  return run.membersOf(list).filter((step) => undoers.has(step.id) && !run.isInTable(step));
}

/** The items of a list with the entries of their undo steps. Those that a skim leaves out come last, with only these. */
export async function* withUndoEntries(sagas: Sagas, holder: StoredItem, list: string, items: Items): Items {
  const apart = await holder.entriesInTable(keptApart(holder.run, sagas, list));
  for await (const [index, item] of items) {
    const id = item.path.at(-1) as string;
    yield [index, apart.has(id) ? holder.child(list, id, { ...item.entries, ...apart.get(id) }) : item];
    apart.delete(id);
  }
  if (apart.size === 0) return;
  for (const [index, id] of (await loadIds(holder.run.store, holder.entries[list] as ListEntry)).entries())
    if (apart.has(id)) yield [index, holder.child(list, id, apart.get(id) as Entries)];
}

/** The same for one item. */
export async function withOwnUndoEntries(
  sagas: Sagas,
  holder: StoredItem,
  list: string,
  { run, path, entries }: StoredItem,
): Promise<StoredItem> {
  const all = { ...entries };
  for (const { id } of keptApart(run, sagas, list)) {
    const entry = await run.store.get(id, path);
    if (entry) all[id] = entry;
  }
  return holder.child(list, path.at(-1) as string, all);
}

/** The entries of the former calls in a list, or in a loop that has begun `length` rounds. */
export async function* formerEntries(
  { undoers }: Sagas,
  { executions }: RunRecord,
  { run, path, entries }: StoredItem,
  list: string,
  length: number,
): AsyncGenerator<FoundEntry> {
  const entry = entries[list];
  if (!entry || (executions === 1 && entry.epoch <= epochFrom(1))) return;
  const steps = [...undoers.keys()].filter((id) => {
    const step = run.steps.get(id) as StoredStep;
    return has(step, "named") && step.within?.includes(list);
  });
  if (entry.kind !== "list") {
    for (const id of steps) yield* run.store.rounds(id, path, length, length + MOST_ROUNDS);
    return;
  }
  const dropped = new Set(steps.length > 0 ? await loadDroppedIds(run.store, entry) : []);
  for (const id of dropped.size > 0 ? steps : []) {
    for await (const found of run.store.entries(entryKey(id, [...path, ""])))
      if (dropped.has(found.path[path.length] as string)) yield found;
  }
}
