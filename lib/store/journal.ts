// The entries of a list's items are appended to its journal in pages, so that many items share a write.
import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import type { Ref } from "./blobs.ts";
import type { Brief, Span } from "./brief.ts";
import { hashText } from "./digest.ts";
import { type Entries, type Entry, entryKey, type ItemPath, type ListEntry } from "./entries.ts";
import { sortable } from "./epochs.ts";
import { ServiceFault } from "./fault.ts";
import { itemsOfFormat1, journalPrefixOfFormat1 } from "./format1.ts";
import { mergeDescending } from "./merge.ts";
import type { RunStore } from "./run-store.ts";
import type { Fields } from "./table.ts";

/** One partition takes 1,000 write units a second, which a few dozen lanes can use up. */
export const JOURNAL_PARTITIONS = 16;

// Around here a write starts to cost more than an S3 object.
const INLINE_PAGE_BYTES = 8 * 1024;
// A reader takes every summary of a list, and from the table it takes many in one request.
const INLINE_SUMMARY_BYTES = 16 * 1024;
// The pages under a summary are read for a few items, which are mostly on the newest.
const SUMMED_PAGES_A_REQUEST = 64;
// A large page is a request to S3, so the next few are read while one is used.
const PAGES_AT_ONCE = 4;

export type { Span };

/**
 * What has changed about an item; null removes an entry. A lane's first change to an item is `whole`: it repeats all of
 * the item's entries, so that a reader need not look at earlier lanes.
 */
export type ItemChange = readonly [id: string, entries: Record<string, Entry | null>, whole?: true];

/** The content of a page. */
export interface Page {
  /** As in a lease. */
  readonly hostId?: string;
  readonly changes: readonly ItemChange[];
  /** The items that the lane has claimed since its last page. */
  readonly claimed?: readonly Span[];
  /** Every call is on a page before it starts, so the open leases are the only calls that can be running. */
  readonly exact?: boolean;
}

/** A page with its place in the journal. */
export interface StoredPage extends Page {
  /** The invocation that wrote it. */
  readonly writer: Writer;
  readonly number: number;
  /** When that invocation is over at the latest. Absent on its last page. */
  readonly until?: number;
}

/** A page that has been found and not read. */
export interface PageHandle {
  /** Refers to its `Brief`, if it has one. */
  readonly brief?: Ref;
  read(): Promise<StoredPage>;
}

/** A place between two pages of a journal, as the end of a key. */
export type Bound = string;

/** A summary that has been found and not read. It stands for all of a lane's pages between two bounds. */
export interface SummaryHandle {
  /** Refers to the `Brief` of those pages. */
  readonly brief: Ref;
  /** The pages, newest first. */
  pages(): AsyncGenerator<PageHandle>;
}

/** Which invocation writes some pages: of a lane in a wave, its nth turn, and which of that turn's errands. */
export interface Writer {
  readonly wave: string;
  readonly lane: number;
  readonly turn: number;
  readonly errand: number;
}

/** The `errand` of a lane's own invocation, which comes after those of the errands that it was waiting for. */
export const NO_ERRAND = 36 * 36 - 1;

/** The bound before all of a lane's pages. */
export function startOfLane({ wave, lane }: Pick<Writer, "wave" | "lane">): Bound {
  return `${wave}|${sortable(lane, 2)}|`;
}

/** The bound after all of a lane's pages. The next lane in its partition starts there, so a reader sees no gap. */
export function endOfLane({ wave, lane }: Writer): Bound {
  return startOfLane({ wave, lane: lane + JOURNAL_PARTITIONS });
}

/** The bound after the first `count` pages of an invocation. */
export function boundAfter(writer: Writer, count: number): Bound {
  const start = `${startOfLane(writer)}${sortable(writer.turn)}|${sortable(writer.errand, 2)}|`;
  return count > 0 ? `${start}${sortable(count - 1)}~` : start;
}

const isLater = (a: Fields, b: Fields): boolean => String(a.sk) > String(b.sk);

/** The journal of one list, for one item of the lists around it. */
export class Journal {
  readonly #store: RunStore;
  readonly #list: string;
  readonly #path: ItemPath;
  readonly #prefix: string;
  readonly #summaryPrefix: string;
  readonly #author = randomUUID();

  constructor(store: RunStore, list: string, path: ItemPath) {
    this.#store = store;
    this.#list = list;
    this.#path = path;
    this.#prefix = `${entryKey(list, path)}|w`;
    this.#summaryPrefix = `${entryKey(list, path)}|s`;
  }

  /** Writes a page, which must be the first with its number. */
  async append({ writer, number, until, ...content }: StoredPage, brief?: Brief): Promise<void> {
    const { table, common } = this.#store;
    const ref = await this.#store.save(content, INLINE_PAGE_BYTES);
    const briefed = brief && ("blob" in ref ? brief : { list: brief.list, indices: brief.indices });
    const page = JSON.stringify(ref);
    const sk = `${this.#prefix}${boundAfter(writer, 0)}${sortable(number)}`;
    const item = {
      ...common,
      pk: this.#partitionOf(writer.lane),
      sk,
      page,
      until,
      author: this.#author,
      brief: briefed && JSON.stringify(await this.#store.save(briefed, INLINE_PAGE_BYTES)),
    };
    // The author lets a write whose response was lost land again.
    if (await table.put(item, ["attribute_not_exists(#pk) OR #author = :author", { ":author": this.#author }])) return;
    throw new ServiceFault("store some items first", new Error("another invocation of this state stored them"));
  }

  /** Writes the summary of a lane's pages between two bounds. */
  async summarize({ lane }: Writer, from: Bound, to: Bound, brief: Brief): Promise<void> {
    await this.#putSummary(lane, to, {
      from,
      brief: JSON.stringify(await this.#store.save(brief, INLINE_SUMMARY_BYTES)),
    });
  }

  /** Takes back the summary with which a lane has ended, if it has, since it may now write more pages. */
  async reopen(writer: Writer): Promise<void> {
    await this.#putSummary(writer.lane, endOfLane(writer), {});
  }

  /** The pages of one turn of a lane, oldest first. */
  async *turn(writer: Writer): AsyncGenerator<StoredPage> {
    for await (const item of this.#store.table.query(this.#partitionOf(writer.lane), this.#turnPrefix(writer))) {
      yield await this.#read(item);
    }
  }

  /** The pages that lanes have written, newest first. */
  async *pages(list: ListEntry): AsyncGenerator<PageHandle> {
    const partitions = Array.from({ length: list.partitions }, (_, lane) =>
      this.#store.table.query(this.#partitionOf(lane), this.#prefix, "descending"),
    );
    for await (const item of mergeDescending(partitions, isLater)) yield this.#handleOf(item);
  }

  /** The same, but with summaries in place of the pages that they stand for. */
  async *outline(list: ListEntry): AsyncGenerator<PageHandle | SummaryHandle> {
    const partitions = Array.from({ length: list.partitions }, (_, lane) => this.#outlineOf(this.#partitionOf(lane)));
    for await (const item of mergeDescending(partitions, isLater)) {
      yield item.page
        ? this.#handleOf(item)
        : { brief: JSON.parse(item.brief as string), pages: () => this.#under(item) };
    }
  }

  /** The latest entries of each item that has any. `onOpen` hears of each lane whose last invocation did not end. */
  async *items(list: ListEntry, onOpen?: (page: StoredPage) => void): AsyncGenerator<readonly [string, Entries]> {
    const seen = new Set<string>();
    for (const source of [this.#itemsOfLanes(list, onOpen), this.#itemsOfRanges(list)]) {
      for await (const item of source) {
        if (seen.has(item[0])) continue;
        seen.add(item[0]);
        yield item;
      }
    }
  }

  /** Newest first, so an item's changes are gathered until the one that is whole. Memory follows a lane's width. */
  async *#itemsOfLanes(list: ListEntry, onOpen?: (page: StoredPage) => void): AsyncGenerator<[string, Entries]> {
    const partial = new Map<string, ItemChange[1]>();
    let [newest, before]: [Writer?, Writer?] = [];
    const handles = Readable.from(this.pages(list));
    const pages: AsyncIterable<StoredPage> = handles.map(({ read }) => read(), { concurrency: PAGES_AT_ONCE });
    for await (const page of pages) {
      const { wave, lane, turn, errand } = page.writer;
      if (wave !== newest?.wave || lane !== newest.lane) [newest, before] = [page.writer, undefined];
      // Only the last page of an invocation tells, and only while its lane has not gone on.
      const isLatest = !before || (turn === newest.turn && errand !== before.errand && newest.errand !== NO_ERRAND);
      if (isLatest && page.until) onOpen?.(page);
      before = page.writer;
      for (const [id, changed, whole] of page.changes) {
        const entries = { ...changed, ...partial.get(id) };
        partial.set(id, entries);
        if (!whole) continue;
        partial.delete(id);
        yield [id, withoutRemoved(entries)];
      }
    }
  }

  async *#itemsOfRanges({ ranges }: ListEntry): AsyncGenerator<[string, Entries]> {
    if (!ranges) return;
    const { table, common, blobs } = this.#store;
    const prefix = journalPrefixOfFormat1(this.#list, this.#path, ranges.size);
    // An outermost list may have been longer before.
    const count = this.#path.length > 0 ? Math.ceil(ranges.length / ranges.size) : JOURNAL_PARTITIONS;
    for (let partition = 0; partition < Math.min(count, JOURNAL_PARTITIONS); partition++) {
      yield* itemsOfFormat1(blobs, table.query(`${common.pk}\t${partition}`, prefix));
    }
  }

  /** A summary is given the key that it would have among the pages. */
  async *#outlineOf(pk: string): AsyncGenerator<Fields> {
    let reached: Bound = "~";
    for await (const summary of this.#store.table.query(pk, this.#summaryPrefix, "descending")) {
      const to = String(summary.sk).slice(this.#summaryPrefix.length);
      // A turn that is repeated covers the pages of its first try again.
      if (summary.from === undefined || to > reached) continue;
      if (to < reached) yield* this.#between(pk, to, reached);
      yield { ...summary, sk: this.#prefix + to, to };
      reached = summary.from as Bound;
    }
    yield* this.#between(pk, "", reached);
  }

  async *#under({ pk, from, to }: Fields): AsyncGenerator<PageHandle> {
    for await (const item of this.#between(pk as string, from as Bound, to as Bound, SUMMED_PAGES_A_REQUEST))
      yield this.#handleOf(item);
  }

  #between(pk: string, from: Bound, to: Bound, pageSize?: number): AsyncGenerator<Fields> {
    return this.#store.table.between(pk, this.#prefix + from, this.#prefix + to, { order: "descending", pageSize });
  }

  #handleOf(item: Fields): PageHandle {
    return { brief: item.brief && JSON.parse(item.brief as string), read: () => this.#read(item) };
  }

  async #putSummary(lane: number, to: Bound, fields: Fields): Promise<void> {
    const { table, common } = this.#store;
    await table.put({ ...common, ...fields, pk: this.#partitionOf(lane), sk: this.#summaryPrefix + to });
  }

  async #read({ sk, page, until }: Fields): Promise<StoredPage> {
    const [wave = "", ...counts] = String(sk).slice(this.#prefix.length).split("|");
    const [lane = 0, turn = 0, errand = 0, number = 0] = counts.map((count) => Number.parseInt(count, 36));
    const content = await this.#store.load<Page>(JSON.parse(page as string));
    return { ...content, writer: { wave, lane, turn, errand }, number, until: until as number | undefined };
  }

  #turnPrefix(writer: Writer): string {
    return `${this.#prefix}${startOfLane(writer)}${sortable(writer.turn)}|`;
  }

  /** The hash spreads the inner lists of a nested one, which mostly have a single lane. No run id holds a tab. */
  #partitionOf(lane: number): string {
    return `${this.#store.common.pk}\t${(hashText(this.#prefix).charCodeAt(0) + lane) % JOURNAL_PARTITIONS}`;
  }
}

/** Entries after some changes. */
export function withoutRemoved(changed: ItemChange[1]): Entries {
  return Object.fromEntries(Object.entries(changed).filter(([, entry]) => entry !== null)) as Entries;
}
