// Finds one step of a run for one item, with the items around it.

import type { Ref } from "../../store/blobs.ts";
import type { CallEntry, ListEntry, LoopRoundEntry } from "../../store/entries.ts";
import { roundId } from "../../store/loops.ts";
import { chunkAt, loadItems, type Manifest } from "../../store/manifest.ts";
import { isSkimmable, Skim } from "../../store/skim.ts";
import type { StoredItem } from "../../store/stored-run.ts";
import type { Target } from "../deployment.ts";
import { Refusal } from "../refusal.ts";
import type { StepFacts } from "../show/facts.ts";
import { failedItems } from "../show/listed.ts";
import { type Reading, readStep, type ShowOptions } from "../show/reading.ts";
import { roundCountOf } from "../show/rounds.ts";
import { describeIndices, hasIndices, type Indices } from "../units.ts";

/** Which item of a step. */
export interface ItemOptions extends ShowOptions {
  /** In a list, the item's indices, outermost first. Any that are undefined are as by default. @default the item that failed the run, or else the first that failed, or the latest round */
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

/** The last round that a step was called in, if only loops are around it. */
function latestRound({ units, outcomes }: StepFacts): readonly number[] | undefined {
  return units.includes("item") ? undefined : outcomes.at(-1)?.item;
}

/** The likeliest item among those that some indices leave open. */
function completed(facts: StepFacts, given: Indices): Indices {
  const failed = [facts.blamed?.item, ...failedItems(facts).map(({ item }) => item), latestRound(facts)];
  const found = failed.find((item) => item && hasIndices(item, given));
  // An item that has not failed is looked for in the round that has.
  return found ?? given.map((index, depth) => index ?? (facts.units[depth] === "round" ? failed[0]?.[depth] : index));
}

function indicesFor(facts: StepFacts, depth: number, item: ItemOptions["item"]): readonly number[] {
  const given = [item ?? []].flat();
  const indices = given.length < depth || given.includes(undefined) ? completed(facts, given) : given;
  const { kind, name, blamed, units } = facts;
  if (kind === "inline" && blamed?.item && !hasIndices(blamed.item, indices)) {
    const failed = describeIndices(blamed.item, units);
    throw new Refusal("InvalidInput", `"${name}" stores nothing, so only where it failed can be shown: ${failed}.`);
  }
  const isIndex = (index: number | undefined): index is number => Number.isInteger(index) && (index as number) >= 0;
  if (indices.length === depth && indices.every(isIndex)) return indices;
  const example = Array.from({ length: depth }, () => 0).join(".");
  throw new Refusal(
    "InvalidInput",
    depth === 0
      ? `"${facts.name}" is not in a list, so it has no items.`
      : `"${facts.name}" is in ${depth === 1 ? "a list or loop" : `${depth} lists or loops`}. Say which item or round, such as ${example}.`,
  );
}

/** Finds a step and an item, refusing those that the run does not have. */
export async function locate(target: Target, runId: string, step: string, options: ItemOptions): Promise<Located> {
  const [reading, facts] = await readStep(target, runId, step, options, [options.item ?? []].flat());
  const { run, record } = reading;
  const lists = facts.lists;
  const indices = indicesFor(facts, lists.length, options.item);
  const levels: Level[] = [{ item: await run.root(), content: record.input }];
  for (const [depth, list] of lists.entries()) {
    const [{ item: holder }, index] = [levels[depth] as Level, indices[depth] as number];
    const entry = holder.entries[list];
    const isLoop = run.steps.get(list)?.kind === "loop";
    const length = entry && (isLoop ? await roundCountOf(holder, list) : (entry as ListEntry).length);
    const [scope, part] = isLoop ? ["loop", "round"] : ["list", "item"];
    if (index >= (length ?? 0)) {
      const why = length === undefined ? "has not begun" : `has ${length} ${part}s, which count from 0`;
      throw new Refusal("InvalidInput", `"${facts.name}" has no ${part} ${indices.join(".")}: its ${scope} ${why}.`);
    }
    levels.push(await levelAt(holder, list, index));
  }
  const entry = facts.stored && (levels.at(-1) as Level).item.entries[facts.stored.id];
  return { reading, facts, indices, levels, entry: entry as CallEntry | undefined };
}
