// Pages through what a step has done with the items of its list.

import { Readable } from "node:stream";
import { errorLine } from "../../pipeline/error-summary.ts";
import { pool } from "../../pipeline/eventually.ts";
import type { Json } from "../../store/encoding.ts";
import type { Chunk, KnownItem, Manifest } from "../../store/manifest.ts";
import { TRANSFERS } from "../../store/run-store.ts";
import type { Target } from "../deployment.ts";
import type { FailedItem, ItemStatus, Preview } from "../detail.ts";
import { ITEM_STATUSES } from "../item-counts.ts";
import type { RunError } from "../outcome.ts";
import { requirePageSize } from "../paging.ts";
import { Refusal } from "../refusal.ts";
import { type StepFacts, statusOfUncalled } from "../show/facts.ts";
import { failedItems, inListOrder, statusOfItem } from "../show/listed.ts";
import type { ListInstance } from "../show/outcomes.ts";
import { textPreview, withoutErrorFields } from "../show/previews.ts";
import { type Reading, readStep, type ShowOptions } from "../show/reading.ts";
import { type ErrorKind, groupByKind } from "./kinds.ts";

/** Which items to list. */
export interface ItemsOptions extends ShowOptions {
  /** @default any */
  readonly status?: ItemStatus;
  /** Those whose error is of this kind. @default any */
  readonly kind?: string;
  /** Text in the item's JSON or in its error, in either case. @default any */
  readonly search?: string;
  /** How many matching items to pass over. @default 0 */
  readonly offset?: number;
  /** The most items on the page, from 1 to 1,000. @default 50 */
  readonly limit?: number;
}

/** One item, and what a step has done with it. */
export interface ItemRow {
  /** Its indices, outermost first. */
  readonly item: readonly number[];
  readonly status: ItemStatus;
  readonly attempts: number;
  /** The item as the list had it. Absent for the rounds of a loop, and in a run of stepline 0.1. */
  readonly content?: Preview;
  readonly error?: RunError;
}

/** Some items, in list order. */
export interface ItemsPage {
  /** The step's key. */
  readonly step: string;
  readonly items: readonly ItemRow[];
  /** The `offset` of the next page. Absent on the last. */
  readonly next?: number;
  /** How many items match. A search stops when its page is full, and so knows this only on its last page. */
  readonly matching?: number;
  /** All of the step's failed and handled items, by kind. `item` is the first of them. */
  readonly failures: readonly (ErrorKind & { readonly count: number; readonly item: readonly number[] })[];
}

/** The matching items of one chunk of a manifest. */
interface Batch {
  readonly outer: readonly number[];
  readonly chunk: Chunk | undefined;
  /** The JSON of the chunk. */
  readonly load: () => Promise<string | undefined>;
  readonly indices: readonly number[];
  readonly stateAt: (index: number) => ItemState;
}

type ItemState = Pick<ItemRow, "status" | "attempts" | "error">;

const LARGEST_PAGE = 1000;
const PLAIN: ItemState = { status: "SUCCEEDED", attempts: 1 };

/** Looks up what a step has done with the items of one instance of its list. */
export function itemStates(
  facts: StepFacts,
  failures: readonly FailedItem[],
): (instance: ListInstance) => (index: number) => ItemState {
  const byOuter = new Map<string, Map<number, ItemState>>();
  const note = (item: readonly number[], state: ItemState): void => {
    const outer = item.slice(0, -1).join();
    byOuter.set(outer, (byOuter.get(outer) ?? new Map()).set(item.at(-1), state));
  };
  for (const outcome of facts.outcomes)
    note(outcome.item, { status: statusOfItem(facts, outcome), attempts: outcome.entry.calls });
  for (const { item, handled, attempts, error } of failures)
    note(item, { status: handled ? "HANDLED" : "FAILED", attempts, error });
  const uncalled: ItemState = { status: statusOfUncalled(facts), attempts: 0 };
  return ({ outer, length, plain }) => {
    const [states, isPlain] = [byOuter.get(outer.join()), new Uint8Array(length)];
    for (const { indices } of plain) for (const index of indices) isPlain[index] = 1;
    return (index) => (isPlain[index] ? PLAIN : (states?.get(index) ?? uncalled));
  };
}

/** The items of an outermost list, if a stored value is that list. One request then does for hundreds of chunks. */
async function wholeList({ run, record }: Reading, { outer, entry }: ListInstance): Promise<Json[] | undefined> {
  if (outer.length > 0 || entry.kind !== "list") return undefined;
  const values = Object.values((await run.root()).entries).map((other) => ("value" in other ? other.value : undefined));
  const ref = [record.input, ...values].find((value) => value && "blob" in value && value.digest === entry.input);
  const list = ref && (await run.store.blobs.load(ref));
  return Array.isArray(list) ? list : undefined;
}

async function* batchesOf(
  reading: Reading,
  facts: StepFacts,
  failures: readonly FailedItem[],
  wanted: (state: ItemState) => boolean,
  readsAll: boolean,
): AsyncGenerator<Batch> {
  const { store } = reading.run;
  const statesIn = itemStates(facts, failures);
  for (const instance of (facts.list?.instances ?? []).toSorted((a, b) => inListOrder(a.outer, b.outer))) {
    const { outer, entry, length, read } = instance;
    const stateAt = statesIn(instance);
    const chunks =
      entry.kind === "list" && entry.manifest ? (await store.load<Manifest>(entry.manifest)).chunks : [undefined];
    const whole = readsAll ? await wholeList(reading, instance) : undefined;
    for (const [at, chunk] of chunks.entries()) {
      const indices: number[] = [];
      const end = chunks[at + 1]?.[0] ?? length;
      for (const [from, to] of chunk ? [[chunk[0], end] as const] : read)
        for (let index = from; index < to; index++) if (wanted(stateAt(index))) indices.push(index);
      const load = async (): Promise<string | undefined> =>
        chunk &&
        (whole ? JSON.stringify(whole.slice(chunk[0], end).map((item) => ["", item])) : store.blobs.loadText(chunk[1]));
      if (indices.length > 0) yield { outer, chunk, load, indices, stateAt };
    }
  }
}

/** The rows of a batch that have some text, which is in lower case. */
async function rowsOf({ outer, chunk, load, indices, stateAt }: Batch, search = ""): Promise<(() => ItemRow)[]> {
  const json = await load();
  let items: KnownItem[] | undefined;
  const textAt = (index: number): string | undefined => {
    if (!chunk) return undefined;
    items ??= JSON.parse(json as string) as KnownItem[];
    return withoutErrorFields(JSON.stringify(items[index - chunk[0]]?.[1] as Json));
  };
  const mayHold = json?.toLowerCase().includes(search);
  const matches = (index: number): boolean => {
    const { error } = stateAt(index);
    const has = (text: string | undefined): boolean => text?.toLowerCase().includes(search) ?? false;
    return (error !== undefined && has(errorLine(error))) || (mayHold === true && has(textAt(index)));
  };
  return (search ? indices.filter(matches) : indices).map((index) => () => {
    const text = textAt(index);
    return { item: [...outer, index], ...stateAt(index), ...(text !== undefined && { content: textPreview(text) }) };
  });
}

function problemWith({ status, offset = 0 }: ItemsOptions): string | undefined {
  if (status !== undefined && !ITEM_STATUSES.includes(status))
    return `An item's status is one of ${ITEM_STATUSES.join(", ")}, but it is ${JSON.stringify(status)}.`;
  return Number.isInteger(offset) && offset >= 0 ? undefined : `The offset is a whole number, but it is ${offset}.`;
}

/** Without a search, only the chunks that the page lies in are loaded. */
async function pageOf(batches: AsyncIterable<Batch>, from: number, to: number): Promise<[ItemRow[], number]> {
  let matching = 0;
  const parts: Batch[] = [];
  for await (const batch of batches) {
    const indices = batch.indices.slice(Math.max(0, from - matching), Math.max(0, to - matching));
    if (indices.length > 0) parts.push({ ...batch, indices });
    matching += batch.indices.length;
  }
  const rows = await pool(parts.length, TRANSFERS, (at) => rowsOf(parts[at] as Batch));
  return [(rows as (() => ItemRow)[][]).flat().map((row) => row()), matching];
}

/** It stops at the first match beyond the page. */
async function searchIn(
  batches: AsyncIterable<Batch>,
  from: number,
  to: number,
  search: string,
): Promise<[ItemRow[], number]> {
  const found: (() => ItemRow)[] = [];
  const searched = Readable.from(batches).map((batch) => rowsOf(batch, search), { concurrency: TRANSFERS });
  for await (const rows of searched) if (found.push(...rows) > to) break;
  return [found.slice(from, to).map((row) => row()), found.length];
}

/** One page of a step's items. */
export async function listItems(
  target: Target,
  runId: string,
  step: string,
  options: ItemsOptions,
): Promise<ItemsPage> {
  const { status, kind, search, offset = 0, limit = 50 } = options;
  const problem = problemWith(options);
  if (problem) throw new Refusal("InvalidInput", problem);
  requirePageSize(limit, LARGEST_PAGE, "items");
  const [reading, facts] = await readStep(target, runId, step, options);
  if (!facts.list) throw new Refusal("InvalidInput", `"${facts.name}" is not in a list, so it has no items.`);
  const failures = failedItems(facts);
  const groups = groupByKind(failures);
  const ofKind = new Set(groups.find(([group]) => group.kind === kind)?.[1].map(({ error }) => error));
  const wanted = (state: ItemState): boolean =>
    state.status === (status ?? state.status) && (kind === undefined || ofKind.has(state.error as RunError));
  const batches = batchesOf(reading, facts, failures, wanted, Boolean(search));
  const end = offset + limit;
  const [items, matching] = await (search
    ? searchIn(batches, offset, end, search.toLowerCase())
    : pageOf(batches, offset, end));
  return {
    step: facts.key,
    items,
    ...(matching > end && { next: end }),
    ...((!search || matching <= end) && { matching }),
    failures: groups.map(([group, members]) => ({ ...group, count: members.length, item: members[0].item })),
  };
}
