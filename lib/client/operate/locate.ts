// Finds one step of a run for one item, with the items around it.
import type { Ref } from "../../store/blobs.ts";
import type { CallEntry, ListEntry } from "../../store/entries.ts";
import { chunkAt, loadItems, type Manifest } from "../../store/manifest.ts";
import { isSkimmable, Skim } from "../../store/skim.ts";
import type { StoredItem } from "../../store/stored-run.ts";
import type { Target } from "../deployment.ts";
import { Refusal } from "../refusal.ts";
import type { StepFacts } from "../show/facts.ts";
import { failedItems } from "../show/listed.ts";
import { type Reading, readStep, type ShowOptions } from "../show/reading.ts";

/** Which item of a step. */
export interface ItemOptions extends ShowOptions {
  /** In a list, the item's indices, outermost first. @default the item that failed the run, or else the first that failed */
  readonly item?: number | readonly number[];
}

/** The run, or an item on the way to a step. */
export interface Level {
  readonly item: StoredItem;
  /** The run's input, or the item as its list had it. Format 1 did not keep items. */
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

function indicesFor(facts: StepFacts, depth: number, given: ItemOptions["item"]): readonly number[] {
  const failed = (): readonly number[] | undefined => facts.blamed?.item ?? failedItems(facts)[0]?.item;
  const indices = given === undefined ? (depth > 0 ? failed() : []) : [given].flat();
  if (indices?.length === depth && indices.every((index) => Number.isInteger(index) && index >= 0)) return indices;
  const example = Array.from({ length: depth }, () => 0).join(".");
  throw new Refusal(
    "InvalidInput",
    depth === 0
      ? `"${facts.name}" is not in a list, so it has no items.`
      : `"${facts.name}" is in ${depth === 1 ? "a list" : `${depth} lists`}. Say which item, such as ${example}.`,
  );
}

/** Finds a step and an item, refusing those that the run does not have. */
export async function locate(target: Target, runId: string, step: string, options: ItemOptions): Promise<Located> {
  const [reading, facts] = await readStep(target, runId, step, options);
  const { run, record } = reading;
  const lists = facts.lists;
  const indices = indicesFor(facts, lists.length, options.item);
  const levels: Level[] = [{ item: await run.root(), content: record.input }];
  for (const [depth, list] of lists.entries()) {
    const [{ item: holder }, index] = [levels[depth] as Level, indices[depth] as number];
    const entry = holder.entries[list];
    const length = entry?.kind === "list" ? entry.length : undefined;
    if (index >= (length ?? 0)) {
      const why = length === undefined ? "has not begun" : `has ${length} items, which count from 0`;
      throw new Refusal("InvalidInput", `"${facts.name}" has no item ${indices.join(".")}: its list ${why}.`);
    }
    levels.push(await itemAt(holder, list, index));
  }
  const entry = facts.stored && (levels.at(-1) as Level).item.entries[facts.stored.id];
  return { reading, facts, indices, levels, entry: entry as CallEntry | undefined };
}
