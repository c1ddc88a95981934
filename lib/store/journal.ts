import { randomUUID } from "node:crypto";
import type { Ref } from "./blobs.ts";
import type { Json } from "./encoding.ts";
import { type Entry, type Ledger, sortable } from "./entries.ts";
import { ServiceFault } from "./fault.ts";
import type { KeyedEntry, RunStore } from "./run-store.ts";

const INLINE_PAGE_BYTES = 16 * 1024;

/**
 * The ledger of one range of a list. Entries gather in memory and are appended as numbered pages, so that many quick
 * items share a write. Nothing may act on an entry until `flush` has stored it.
 */
export class Journal implements Ledger {
  readonly #store: RunStore;
  readonly #pk: string;
  readonly #prefix: string;
  readonly #stored = new Map<string, Entry>();
  readonly #unstored = new Map<string, Entry>();
  readonly #carried: { readonly pages: number; readonly entries: Ref } | undefined;
  #pages: number;
  #puts = 0;
  #read: Promise<unknown> | undefined;
  #flushed: Promise<void> = Promise.resolve();

  /** `range` is the range's index. Writing does not need the known pages read, nor reading if `entries` stands for them. */
  constructor(
    store: RunStore,
    range: number,
    prefix: string,
    { pages, entries }: { readonly pages: number; readonly entries?: Ref },
  ) {
    this.#carried = entries && { pages, entries };
    this.#store = store;
    this.#pk = store.journalPartition(range);
    this.#prefix = prefix;
    this.#pages = pages;
  }

  get pages(): number {
    return this.#pages;
  }

  /** How many entries have been put, stored or not. */
  get puts(): number {
    return this.#puts;
  }

  async get<E extends Entry>(key: string): Promise<E | undefined> {
    this.#read ??= this.#flushed.then(() => this.#loadCarried()).then(() => this.#readFrom(this.#carried?.pages ?? 0));
    await this.#read;
    return this.#current(key) as E | undefined;
  }

  async put<E extends Entry>(key: string, entry: E): Promise<E> {
    const current = this.#current(key);
    if (current && current.rank >= entry.rank) return current as E;
    this.#unstored.set(key, entry);
    this.#puts++;
    return entry;
  }

  /** Stores every entry put so far. Once a flush has failed, so does each later one. */
  flush(): Promise<void> {
    this.#flushed = Promise.all([this.#flushed, this.#read]).then(() => this.#append());
    return this.#flushed;
  }

  /** The stored entries of the known pages, if the journal began empty or was given those of its earlier ones. */
  async known(): Promise<KeyedEntry[]> {
    await (this.#read ?? this.#loadCarried());
    return [...this.#stored];
  }

  async #loadCarried(): Promise<void> {
    if (this.#carried) this.#remember((await this.#store.blobs.load(this.#carried.entries)) as unknown as KeyedEntry[]);
  }

  #current(key: string): Entry | undefined {
    return this.#unstored.get(key) ?? this.#stored.get(key);
  }

  #remember(entries: readonly KeyedEntry[]): void {
    for (const [key, entry] of entries) {
      if (entry.rank > (this.#stored.get(key)?.rank ?? "")) this.#stored.set(key, entry);
    }
  }

  /** Reads pages up to the one that `writer` wrote, if any, and says whether there was one. */
  async #readFrom(first: number, writer?: string): Promise<boolean> {
    const range = { ":pk": this.#pk, ":from": this.#prefix + sortable(first), ":to": `${this.#prefix}~` };
    let pages = first;
    for await (const item of this.#store.table.query(["#pk = :pk AND #sk BETWEEN :from AND :to", range])) {
      this.#pages = Math.max(this.#pages, ++pages);
      if (item.writer === writer) return true;
      this.#remember(await this.#store.entriesOfPage(item));
    }
    return false;
  }

  async #append(): Promise<void> {
    const entries = [...this.#unstored];
    if (entries.length === 0) return;
    const writer = randomUUID();
    const page = JSON.stringify(await this.#store.blobs.save(entries as unknown as Json, INLINE_PAGE_BYTES));
    for (;;) {
      const number = this.#pages;
      const item = { ...this.#store.common, pk: this.#pk, sk: this.#prefix + sortable(number), page, writer };
      const written = await this.#store.table.put(item, ["attribute_not_exists(#pk)"]);
      this.#pages = Math.max(this.#pages, number + 1);
      if (written || (await this.#readFrom(number, writer))) break;
    }
    const outranked = entries.some(([key, { rank }]) => (this.#stored.get(key)?.rank ?? "") >= rank);
    this.#remember(entries);
    for (const [key, entry] of entries) if (this.#unstored.get(key) === entry) this.#unstored.delete(key);
    // The first stored result wins. Running this invocation again makes its items take the winners.
    if (outranked) throw new ServiceFault("store some items first", new Error("an earlier invocation stored them"));
  }
}
