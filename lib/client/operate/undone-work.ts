// Which work the last call of an undo or release step was for. Its step may have been started again since.
import { ancestors, isUndoStep, type Site } from "../../pipeline/site.ts";
import { isUndoable } from "../../pipeline/undoing.ts";
import { formerUndoIdOf, type UndoEntry, undoIdOf } from "../../store/entries.ts";
import type { StoredStep } from "../../store/layout.ts";
import { LazyValue } from "../../store/lazy-value.ts";
import type { RunStore } from "../../store/run-store.ts";
import type { Level, Located } from "./locate.ts";

/** The `undo` or `withResource` that a step cleans up for, and its entry if it has started. */
export interface UndoneWork {
  readonly owner: StoredStep;
  readonly entry: UndoEntry | undefined;
}

/** An undo or release step as a whole, with what it is given. */
export interface Cleanup {
  readonly site: Site;
  readonly input: LazyValue;
}

/** What the undo of some work is given. */
export async function undoInputOf(store: RunStore, entry: UndoEntry): Promise<LazyValue> {
  const [input, output] = await Promise.all(
    [entry.input, entry.output ?? entry.earlierOutput].map((ref) => ref && LazyValue.ofRef(store, ref).value()),
  );
  return LazyValue.ofValue(store, { input, output });
}

function undoStepAround(site: Site | undefined): Site | undefined {
  return site && [site, ...ancestors(site)].find(isUndoStep);
}

/** Undefined for a step that neither undoes nor releases. */
export async function undoneWork({
  reading: { run },
  facts,
  levels,
  entry: call,
}: Located): Promise<UndoneWork | undefined> {
  const undo = undoStepAround(facts.site);
  const scopes = (facts.stored?.within ?? []).flatMap((id) => run.steps.get(id) ?? []);
  const undoable = scopes.filter(({ kind, role }) => kind === "undo" || role === "withResource");
  const owner = undo && undoable[ancestors(undo).filter(isUndoable).length - 1];
  if (!owner) return undefined;
  const { path } = (levels[run.listsAround(owner).length] as Level).item;
  const latest = await run.store.get<UndoEntry>(undoIdOf(owner.id), path);
  if (!latest?.repeats || !call) return { owner, entry: latest };

  const reached = latest.undone || !call.done ? [latest] : [];
  for await (const found of run.store.entries(formerUndoIdOf(owner.id, ""))) {
    const former = found.entry as UndoEntry;
    if (found.path.join() === path.join() && (former.undone || former.undoingIn)) reached.push(former);
  }
  for (const entry of reached.sort((a, b) => b.repeats - a.repeats))
    if ((await (await undoInputOf(run.store, entry)).digest()) === call.input) return { owner, entry };
  // Only the first stage of an undo step gets that input.
  return { owner, entry: reached[0] ?? latest };
}

/** The undo or release step around a step, if that has been called or is owed for the item. */
export async function cleanupAround(located: Located): Promise<Cleanup | undefined> {
  const { reading, facts, entry: call } = located;
  const [site, entry] = [undoStepAround(facts.site), (await undoneWork(located))?.entry];
  if (!site || !entry || !(call || (facts.undoing?.isOwed && !entry.undone))) return undefined;
  const { store } = reading.run;
  if (site.parent?.kind === "undo") return { site, input: await undoInputOf(store, entry) };
  return entry.output && { site, input: LazyValue.ofRef(store, entry.output) };
}
