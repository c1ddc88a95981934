import type { Entries, Entry, EntryStore, ItemPath } from "../../lib/store/entries.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import type { Position } from "../shared/position.ts";
import { positionAt } from "../shared/position.ts";
import type { Session } from "../shared/session.ts";
import type { SavedItem } from "./carry.ts";
import { Notebook } from "./notebook.ts";

/** Hears of each change to an item's entries; null removes one. */
export type OnChange = (item: Item, step: string, entry: Entry | null) => void;

/** Thrown to leave an item where it is, for another invocation. */
export const PARKED = Symbol("parked");

/** An item in a lane's hand. Its entries are kept in memory, and written to the list's journal. */
export class Item extends Notebook implements EntryStore {
  readonly index: number;
  /** Its index and those of the items around it, outermost first. */
  readonly indices: readonly number[];
  readonly id: string;
  readonly input: LazyValue;
  readonly entries: Entries;
  adopted: boolean;
  replay: boolean;
  /** Whether it has an outcome that may not be stored yet. */
  unstored = false;
  /** Whether it leaves this invocation to items that wait for another Lambda. */
  yields = false;
  readonly #path: ItemPath;
  readonly #onChange: OnChange;

  constructor(session: Session, list: Position, saved: SavedItem, onChange: OnChange) {
    super(session, saved.notes);
    this.index = saved.index;
    this.id = saved.id;
    this.input = LazyValue.ofRef(session.store, saved.input);
    this.entries = { ...saved.entries };
    this.adopted = saved.adopted === true;
    this.replay = saved.replay;
    // In this session, steps keep their entries here.
    this.session = { ...session, item: this };
    this.indices = [...list.items, saved.index];
    this.#path = [...list.path, saved.id];
    this.#onChange = onChange;
  }

  async save(): Promise<SavedItem> {
    const { index, id, entries, adopted, replay } = this;
    const { inlineBytes } = this.session.plan;
    const notes = await this.saveNotes();
    return { index, id, input: await this.input.ref(inlineBytes), entries, notes, adopted, replay };
  }

  /** The position of one of the body's steps. */
  positionWith(value: LazyValue, { rounds, replay }: Pick<Position, "rounds" | "replay">): Position {
    return positionAt({ items: this.indices, path: this.#path, rounds, replay }, value);
  }

  async get<E extends Entry>(step: string): Promise<E | undefined> {
    return this.entries[step] as E | undefined;
  }

  async put<E extends Entry>(step: string, _path: unknown, entry: E): Promise<E> {
    const stored = this.entries[step];
    if (stored && stored.rank >= entry.rank) return stored as E;
    this.unstored ||= entry.kind !== "call" || !entry.lease;
    this.set(step, entry);
    return entry;
  }

  /** Replaces or removes an entry, whatever its rank. */
  set(step: string, entry: Entry | undefined): void {
    if (entry) this.entries[step] = entry;
    else delete this.entries[step];
    this.#onChange(this, step, entry ?? null);
  }
}
