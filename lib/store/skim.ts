// Reads a long list from the summaries and briefs in its journal. A page is loaded only for the items that they leave open.
import { Readable } from "node:stream";
import { BRIEFED_LENGTH, type Brief, indicesIn, listTagOf, type PlainCalls, type Span } from "./brief.ts";
import type { ListEntry } from "./entries.ts";
import { type ItemChange, Journal, type Page, type PageHandle, type SummaryHandle, withoutRemoved } from "./journal.ts";
import { loadIds, type Manifest } from "./manifest.ts";
import { TRANSFERS } from "./run-store.ts";
import type { StoredItem } from "./stored-run.ts";

/** Like `PlainCalls`, for the items whose entries no later page has changed. */
export interface SkimmedCalls extends Omit<PlainCalls, "items"> {
  readonly indices: readonly number[];
}

type Handle = PageHandle | SummaryHandle;
type Found = readonly [index: number, item: StoredItem];

interface Opened {
  readonly handle: Handle;
  readonly brief?: Brief;
  readonly page?: Page;
}

const [UNSEEN, PARTIAL, SEEN] = [0, 1, 2];

/** Whether a list's pages have briefs, and hold all that there is to know about its items. */
export function isSkimmable({ run, entries }: StoredItem, list: string): boolean {
  if (entries[list]?.kind !== "list") return false;
  const { length, manifest, ranges } = entries[list];
  const isInJournal = !run.membersOf(list).some((step) => run.isInTable(step));
  return length >= BRIEFED_LENGTH && manifest !== undefined && !ranges && isInJournal;
}

/** One pass over the journal of a list that `isSkimmable`, from the newest page back. */
export class Skim {
  /** The calls of the items that `items` leaves out. It is complete once that has ended. */
  readonly plain: SkimmedCalls[] = [];
  readonly #holder: StoredItem;
  readonly #list: string;
  readonly #entry: ListEntry;
  readonly #only: number | undefined;
  readonly #states: Uint8Array;
  readonly #partial = new Map<number, ItemChange[1]>();
  /** How many items are not seen yet. */
  #left: number;
  #tag = "";
  #indexOf: ReadonlyMap<string, number> | undefined;

  /** With `only`, it gives the item of that index, plain or not, and no other. */
  constructor(holder: StoredItem, list: string, only?: number) {
    this.#holder = holder;
    this.#list = list;
    this.#entry = holder.entries[list] as ListEntry;
    this.#only = only;
    this.#states = new Uint8Array(this.#entry.length).fill(only === undefined ? UNSEEN : SEEN);
    if (only !== undefined) this.#states[only] = UNSEEN;
    this.#left = only === undefined ? this.#entry.length : 1;
  }

  /** The items that the list now has and that are not plain, with their indices. */
  async *items(): AsyncGenerator<Found> {
    const { run, path } = this.#holder;
    const { chunks } = await run.store.load<Manifest>(this.#entry.manifest as NonNullable<ListEntry["manifest"]>);
    this.#tag = listTagOf(chunks);
    yield* this.#through(new Journal(run.store, this.#list, path).outline(this.#entry), () => this.#left === 0);
  }

  async *#through(handles: AsyncIterable<Handle>, isDone: () => boolean): AsyncGenerator<Found> {
    const open = async (handle: Handle): Promise<Opened> => {
      const found = handle.brief && (await this.#holder.run.store.load<Brief>(handle.brief));
      const brief = found?.list === this.#tag ? found : undefined;
      const isNeeded = !brief || (!brief.plain && this.#only === undefined);
      return { handle, brief, page: isNeeded && "read" in handle ? await handle.read() : undefined };
    };
    const all: AsyncIterable<Opened> = Readable.from(handles).map(open, { concurrency: TRANSFERS });
    for await (const { handle, brief, page } of all) {
      if (brief && this.#only === undefined) yield* this.#fromBrief(brief);
      const isSettled = (): boolean => (brief ? this.#areSeen(brief.indices) : this.#left === 0);
      if (!isSettled()) {
        yield* "read" in handle
          ? this.#fromPage(page ?? (await handle.read()), brief)
          : this.#through(handle.pages(), isSettled);
      }
      if (isDone()) return;
    }
  }

  #areSeen(spans: readonly Span[]): boolean {
    for (const [from, to] of spans)
      for (let index = from; index < to; index++) if (this.#states[index] !== SEEN) return false;
    return true;
  }

  *#fromBrief({ plain = [], uncalled = [], others = [] }: Brief): Generator<Found> {
    const states = this.#states;
    for (const [index, id, entries] of others) {
      if (states[index] !== SEEN) yield this.#found(index, id, { ...entries, ...this.#partial.get(index) });
    }
    const anyItem = this.#holder.child(this.#list, "", {});
    if (plain.some(({ step, epoch }) => epoch < anyItem.required(step))) return;
    const fresh = plain.map(({ items, ...calls }) => ({
      ...calls,
      indices: indicesIn(items).filter((index) => states[index] === UNSEEN),
    }));
    this.plain.push(...fresh.filter(({ indices }) => indices.length > 0));
    for (const indices of [indicesIn(uncalled), ...fresh.map((calls) => calls.indices)])
      for (const index of indices) if (states[index] === UNSEEN) this.#see(index);
  }

  async *#fromPage({ changes }: Page, brief: Brief | undefined): AsyncGenerator<Found> {
    const isOpen = (index: number | undefined): index is number => index !== undefined && this.#states[index] !== SEEN;
    const indices = brief ? indicesIn(brief.indices) : await this.#indicesOf(changes);
    for (const [at, [id, changed, whole]] of changes.entries()) {
      const index = indices[at];
      if (!isOpen(index)) continue;
      const entries = { ...changed, ...this.#partial.get(index) };
      this.#partial.set(index, entries);
      this.#states[index] = PARTIAL;
      if (whole) yield this.#found(index, id, entries);
    }
  }

  async #indicesOf(changes: Page["changes"]): Promise<(number | undefined)[]> {
    this.#indexOf ??= new Map((await loadIds(this.#holder.run.store, this.#entry)).map((id, index) => [id, index]));
    return changes.map(([id]) => this.#indexOf?.get(id));
  }

  #see(index: number): void {
    this.#states[index] = SEEN;
    this.#left--;
  }

  #found(index: number, id: string, entries: ItemChange[1]): Found {
    this.#see(index);
    this.#partial.delete(index);
    return [index, this.#holder.child(this.#list, id, withoutRemoved(entries))];
  }
}
