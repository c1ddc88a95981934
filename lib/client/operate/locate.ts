// Finds one step of a run for one item, with the items around it.

import { pool } from "../../pipeline/eventually.ts";
import type { Ref } from "../../store/blobs.ts";
import {
  type CallEntry,
  type ItemPath,
  type ListEntry,
  type LoopRoundEntry,
  type UndoEntry,
  undoIdOf,
} from "../../store/entries.ts";
import { roundId, roundOf } from "../../store/loops.ts";
import { chunkAt, loadItems, type Manifest } from "../../store/manifest.ts";
import { TRANSFERS } from "../../store/run-store.ts";
import { isSkimmable, Skim } from "../../store/skim.ts";
import type { StoredItem } from "../../store/stored-run.ts";
import { count } from "../count.ts";
import type { Target } from "../deployment.ts";
import { Refusal } from "../refusal.ts";
import type { StepFacts } from "../show/facts.ts";
import { type Reading, readStep, type ShowOptions } from "../show/reading.ts";
import { roundCountOf } from "../show/rounds.ts";
import { type FormerCall, withOwnUndoEntries } from "../show/undo-entries.ts";
import { describeIndices, hasIndices, type Indices } from "../units.ts";
import { indicesFor } from "./likeliest.ts";

/** Which item of a step. */
export interface ItemOptions extends ShowOptions {
  /** In a list, the item's indices, outermost first. Any that are undefined are as by default. @default the item that failed the run, or else the first that failed, the latest round, or the step's only call */
  readonly item?: number | Indices;
}

/** The run, or an item on the way to a step. */
export interface Level {
  readonly item: StoredItem;
  /** The run's input, the item as its list had it, or the input of a round but the first. Format 1 did not keep items. */
  readonly content: Ref | undefined;
}

/** A step, for one item. */
export interface Located {
  readonly reading: Reading;
  readonly facts: StepFacts;
  readonly indices: readonly number[];
  /** The run first, and the step's own item last. */
  readonly levels: readonly Level[];
  readonly entry: CallEntry | undefined;
  /** Set if the call undid or released an earlier attempt. The indices of a former one may now be another item's. */
  readonly earlier: "inPlace" | "former" | undefined;
}

interface FormerItem {
  readonly path: ItemPath;
  readonly item: readonly number[];
}

async function itemAt(holder: StoredItem, list: string, index: number): Promise<Level> {
  const { store } = holder.run;
  const { manifest } = holder.entries[list] as ListEntry;
  const chunks = manifest ? (await store.load<Manifest>(manifest)).chunks : [];
  const chunk = chunks[chunkAt(chunks, index)];
  const known = chunk && (await loadItems(store, [chunk]))[index - chunk[0]];
  const content = known && { value: known[1] };
  for await (const [at, item] of isSkimmable(holder, list)
    ? new Skim(holder, list, index).items()
    : holder.current(list)) {
    if (at === index) return { item, content };
  }
  return { item: holder.child(list, known?.[0] ?? String(index), {}), content };
}

async function roundAt(holder: StoredItem, loop: string, round: number): Promise<Level> {
  const before =
    round > 0 ? await holder.run.store.get<LoopRoundEntry>(loop, [...holder.path, roundId(round - 1)]) : undefined;
  const { value } = await holder.rounds(loop, round, round + 1).next();
  return { item: (value as [number, StoredItem])[1], content: before?.next };
}

/** An item of a list, or a round of a loop. `holder` has the entry of that. */
export function levelAt(holder: StoredItem, list: string, index: number): Promise<Level> {
  return (holder.run.steps.get(list)?.kind === "loop" ? roundAt : itemAt)(holder, list, index);
}

/** An item or a round by its id, whether or not its list or loop still has it. */
async function formerLevel(holder: StoredItem, list: string, id: string): Promise<Level> {
  if (holder.run.steps.get(list)?.kind === "loop") return roundAt(holder, list, roundOf([id]));
  for await (const item of holder.items(list)) if (item.path.at(-1) === id) return { item, content: undefined };
  return { item: holder.child(list, id, {}), content: undefined };
}

/** A step's former calls, the latest first, with the indices that their items had then. */
async function formerItems({ run, outcomes }: Reading, { stored, formerCalls }: StepFacts): Promise<FormerItem[]> {
  const scope = outcomes.sagas.undoers.get(stored?.id ?? "") as string;
  const calls = formerCalls.toSorted(
    (a, b) => Number(a.entry.epoch < b.entry.epoch) - Number(a.entry.epoch > b.entry.epoch),
  );
  const started = await pool(calls.length, TRANSFERS, (at) =>
    run.store.get<UndoEntry>(undoIdOf(scope), (calls[at] as FormerCall).path),
  );
  return calls.flatMap(({ path }, at) => (started[at] ? { path, item: (started[at] as UndoEntry).items } : []));
}

async function requireIndex(facts: StepFacts, holder: StoredItem, indices: readonly number[]): Promise<void> {
  const depth = holder.path.length;
  const list = facts.lists[depth] as string;
  const entry = holder.entries[list];
  const isLoop = holder.run.steps.get(list)?.kind === "loop";
  const length = entry && (isLoop ? await roundCountOf(holder, list) : (entry as ListEntry).length);
  if ((indices[depth] as number) < (length ?? 0)) return;
  const [scope, part] = isLoop ? ["loop", "round"] : ["list", "item"];
  const why = length === undefined ? "has not begun" : `has ${count(length, part)}, counted from 0`;
  const missing = describeIndices(indices.slice(0, depth + 1), facts.units);
  throw new Refusal("InvalidInput", `"${facts.name}" has no ${missing}: its ${scope} ${why}.`);
}

/** Finds a step and an item, refusing those that the run does not have. */
export async function locate(target: Target, runId: string, step: string, options: ItemOptions): Promise<Located> {
  const given = [options.item ?? []].flat();
  const [reading, facts] = await readStep(target, runId, step, options, given);
  const { run, record, outcomes, failure } = reading;
  const isAsked = ({ item }: Pick<FormerItem, "item">): boolean => hasIndices(item, given);
  const current = facts.outcomes.filter(isAsked);
  const formers = current.length > 0 ? [] : (await formerItems(reading, facts)).filter(isAsked);
  const called = [...current, ...formers].map(({ item }) => item);
  const indices = indicesFor(facts, given, { called, failed: failure?.item });
  const isFound = ({ item }: Pick<FormerItem, "item">): boolean => hasIndices(item, indices);
  const former = formers.find(isFound);
  const levels: Level[] = [{ item: await run.root(), content: record.input }];
  for (const [depth, list] of facts.lists.entries()) {
    const { item: holder } = levels[depth] as Level;
    if (!former) await requireIndex(facts, holder, indices);
    const { item, content } = await (former
      ? formerLevel(holder, list, former.path[depth] as string)
      : levelAt(holder, list, indices[depth] as number));
    levels.push({ item: facts.undoing ? await withOwnUndoEntries(outcomes.sagas, holder, list, item) : item, content });
  }
  const entry = facts.stored && ((levels.at(-1) as Level).item.entries[facts.stored.id] as CallEntry | undefined);
  const earlier = former ? "former" : current.find(isFound)?.isEarlier ? "inPlace" : undefined;
  return { reading, facts, indices, levels, entry, earlier };
}
