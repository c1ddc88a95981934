// Reads a long list from the briefs of its pages. A page is loaded only for the items that its brief leaves open.
import { Readable } from "node:stream";
import { BRIEFED_LENGTH, type Brief, indicesIn, listTagOf, type PlainCalls } from "./brief.ts";
import type { ListEntry } from "./entries.ts";
import { type ItemChange, Journal, type Page, type PageHandle, withoutRemoved } from "./journal.ts";
import { loadIds, type Manifest } from "./manifest.ts";
import { TRANSFERS } from "./run-store.ts";
import type { StoredItem } from "./stored-run.ts";

/** Like `PlainCalls`, for the items whose entries no later page has changed. */
export interface SkimmedCalls extends Omit<PlainCalls, "items"> {
  readonly indices: readonly number[];
}

interface Opened {
  readonly handle: PageHandle;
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
  #indexOf: ReadonlyMap<string, number> | undefined;

  /** With `only`, it gives the item of that index, plain or not, and no other. */
  constructor(holder: StoredItem, list: string, only?: number) {
    this.#holder = holder;
    this.#list = list;
    this.#entry = holder.entries[list] as ListEntry;
    this.#only = only;
    this.#states = new Uint8Array(this.#entry.length).fill(only === undefined ? UNSEEN : SEEN);
    if (only !== undefined) this.#states[only] = UNSEEN;
  }

  /** The items that the list now has and that are not plain, with their indices. */
  async *items(): AsyncGenerator<readonly [number, StoredItem]> {
    const { run, path } = this.#holder;
    const { chunks } = await run.store.load<Manifest>(this.#entry.manifest as NonNullable<ListEntry["manifest"]>);
    const tag = listTagOf(chunks);
    const open = async (handle: PageHandle): Promise<Opened> => {
      const found = handle.brief && (await run.store.load<Brief>(handle.brief));
      const brief = found?.list === tag ? found : undefined;
      const isNeeded = !brief || (!brief.plain && this.#only === undefined);
      return { handle, brief, page: isNeeded ? await handle.read() : undefined };
    };
    const handles = Readable.from(new Journal(run.store, this.#list, path).pages(this.#entry));
    for await (const opened of handles.map(open, { concurrency: TRANSFERS }) as AsyncIterable<Opened>) {
      if (opened.brief && this.#only === undefined) yield* this.#fromBrief(opened.brief);
      yield* this.#fromPage(opened);
    }
  }

  *#fromBrief({ plain = [], others = [] }: Brief): Generator<readonly [number, StoredItem]> {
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
    for (const calls of fresh.filter(({ indices }) => indices.length > 0)) {
      this.plain.push(calls);
      for (const index of calls.indices) states[index] = SEEN;
    }
  }

  async *#fromPage({ handle, brief, page }: Opened): AsyncGenerator<readonly [number, StoredItem]> {
    const isOpen = (index: number | undefined): index is number => index !== undefined && this.#states[index] !== SEEN;
    if (brief?.indices.every(([from, to]) => this.#states.subarray(from, to).every((state) => state === SEEN))) return;
    const { changes } = page ?? (await handle.read());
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

  #found(index: number, id: string, entries: ItemChange[1]): readonly [number, StoredItem] {
    this.#states[index] = SEEN;
    this.#partial.delete(index);
    return [index, this.#holder.child(this.#list, id, withoutRemoved(entries))];
  }
}
