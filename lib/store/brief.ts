// What a page of a long list's journal says in a few words, so that a reader who wants no values need not load it.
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

/** How the items of a page stand once it is written. An item with a call under way is only in `indices`. */
export interface Brief {
  /** Identifies the items that the list had, to which the indices refer. */
  readonly list: string;
  /** The index of each of the page's changes, in their order. */
  readonly indices: readonly Span[];
  /** Like `others`, absent if the page is as quick to read as they would be. */
  readonly plain?: readonly PlainCalls[];
  readonly others?: readonly BriefedItem[];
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

const isPlain = (entry: Entry): boolean =>
  entry.done === true && (entry.kind === "mark" || (entry.kind === "call" && entry.calls === 1));
const isUnderWay = (entry: Entry): boolean => entry.kind === "call" && entry.lease !== undefined;

/** The brief of a page that changes these items. It shares nothing with them that may change. */
export function briefOf(list: string, items: readonly BriefedItem[]): Brief {
  const indices: [number, number][] = [];
  const plain = new Map<string, PlainCalls & { items: [number, number][]; from: number; to: number }>();
  const others: BriefedItem[] = [];
  for (const [index, id, entries] of items) {
    extend(indices, index);
    const all = Object.values(entries);
    if (!all.every(isPlain)) {
      if (!all.some(isUnderWay)) others.push([index, id, { ...entries }]);
      continue;
    }
    for (const [step, entry] of Object.entries(entries)) {
      const { epoch, history: [call] = [] } = entry as CallEntry;
      if (!call) continue;
      const { execution, startedAt, ms } = call;
      const key = `${step} ${epoch} ${execution}`;
      const calls = plain.get(key) ?? { step, epoch, execution, items: [], from: startedAt, to: 0 };
      plain.set(key, calls);
      extend(calls.items, index);
      calls.from = Math.min(calls.from, startedAt);
      calls.to = Math.max(calls.to, startedAt + ms);
    }
  }
  return others.length > items.length / 2 ? { list, indices } : { list, indices, plain: [...plain.values()], others };
}
