// What pages of a long list's journal say in a few words, so that a reader who wants no values need not load them.
import { hashText } from "./digest.ts";
import type { CallEntry, Entries, Entry } from "./entries.ts";
import type { Epoch } from "./epochs.ts";
import type { Chunk } from "./manifest.ts";

/** A shorter list is read whole in no time, and its pages have no briefs. */
export const BRIEFED_LENGTH = 1000;

/** Items of a list by index: from the first, up to but not including the second. */
export type Span = readonly [from: number, to: number];

/** The calls of one step for some items, each of which has had one call of every step, and a result from it. */
export interface PlainCalls {
  readonly step: string;
  readonly epoch: Epoch;
  /** The execution that made them. */
  readonly execution: number;
  readonly items: readonly Span[];
  /** From the first start to the last end. */
  readonly from: number;
  readonly to: number;
}

/** How the items of a page, or of many, stand once it is written. One that is only in `indices` is left to the pages. */
export interface Brief {
  /** Identifies the items that the list had, to which the indices refer. */
  readonly list: string;
  /** The index of each item. For one page, they are in the order of its changes. */
  readonly indices: readonly Span[];
  /** Like the next two, absent if the page is as quick to read as they would be. */
  readonly plain?: readonly PlainCalls[];
  /** The plain items that have had no call. */
  readonly uncalled?: readonly Span[];
  readonly others?: readonly BriefedItem[];
}

/** An item as a lane has it. */
export interface BriefableItem {
  readonly index: number;
  readonly id: string;
  readonly entries: Entries;
}

/** An item with all of its entries. */
export type BriefedItem = readonly [index: number, id: string, entries: Entries];

/** The `list` of a brief. */
export function listTagOf(chunks: readonly Chunk[]): string {
  return hashText(JSON.stringify(chunks)).slice(0, 8);
}

function extend(spans: [number, number][], index: number): void {
  const last = spans.at(-1);
  if (last?.[1] === index) last[1]++;
  else spans.push([index, index + 1]);
}

/** The indices in some spans. */
export function indicesIn(spans: readonly Span[]): number[] {
  const indices: number[] = [];
  for (const [from, to] of spans) for (let index = from; index < to; index++) indices.push(index);
  return indices;
}

// A repair may set aside the work of an item that has fallen back, and of that item alone.
const FALLBACK_STEP = /^#(fallback|recover)/;

const isPlain = (entry: Entry): boolean =>
  entry.done === true && (entry.kind === "mark" || (entry.kind === "call" && entry.calls === 1));
const isUnderWay = (entry: Entry): boolean => entry.kind === "call" && entry.lease !== undefined;
const keyOf = ({ step, epoch, execution }: Pick<PlainCalls, "step" | "epoch" | "execution">): string =>
  `${step} ${epoch} ${execution}`;

/** Whether a brief can count an item, and need not repeat its entries. */
export function isPlainItem({ entries }: BriefableItem): boolean {
  return Object.entries(entries).every(([step, entry]) => isPlain(entry) && !FALLBACK_STEP.test(step));
}

/** Gathers a brief, item by item. It shares nothing with them that may change. */
export class BriefDraft {
  readonly others: BriefedItem[] = [];
  readonly #list: string;
  readonly #indices: [number, number][];
  readonly #uncalled: [number, number][];
  readonly #plain = new Map<string, PlainCalls & { items: [number, number][]; from: number; to: number }>();

  /** It goes on from a brief that has no `others`. */
  constructor({ list, indices, plain = [], uncalled = [] }: Brief) {
    const copy = (spans: readonly Span[]): [number, number][] => spans.map(([from, to]) => [from, to]);
    this.#list = list;
    this.#indices = copy(indices);
    this.#uncalled = copy(uncalled);
    for (const calls of plain) this.#plain.set(keyOf(calls), { ...calls, items: copy(calls.items) });
  }

  get brief(): Required<Brief> {
    const plain = [...this.#plain.values()];
    return { list: this.#list, indices: this.#indices, plain, uncalled: this.#uncalled, others: this.others };
  }

  /** Adds an item that is left to the pages. */
  mention(index: number): void {
    extend(this.#indices, index);
  }

  /** Adds an item and how it stands. */
  add(item: BriefableItem): void {
    const { index, id, entries } = item;
    this.mention(index);
    if (!isPlainItem(item)) {
      this.others.push([index, id, { ...entries }]);
      return;
    }
    let isCalled = false;
    for (const [step, entry] of Object.entries(entries)) {
      const { epoch, history: [call] = [] } = entry as CallEntry;
      if (!call) continue;
      isCalled = true;
      const { execution, startedAt, ms } = call;
      const key = keyOf({ step, epoch, execution });
      const calls = this.#plain.get(key) ?? { step, epoch, execution, items: [], from: startedAt, to: 0 };
      this.#plain.set(key, calls);
      extend(calls.items, index);
      calls.from = Math.min(calls.from, startedAt);
      calls.to = Math.max(calls.to, startedAt + ms);
    }
    if (!isCalled) extend(this.#uncalled, index);
  }
}

/** The brief of a page that changes these items. */
export function briefOf(list: string, items: readonly BriefableItem[]): Brief {
  const draft = new BriefDraft({ list, indices: [] });
  for (const item of items) {
    if (Object.values(item.entries).some(isUnderWay)) draft.mention(item.index);
    else draft.add(item);
  }
  const { brief } = draft;
  return brief.others.length > items.length / 2 ? { list, indices: brief.indices } : brief;
}
