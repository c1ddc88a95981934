// The undo and release steps that a run still owes.
import { entryKey, formerUndoIdOf, type ItemPath, type UndoEntry, undoIdOf } from "./entries.ts";
import type { RunStore } from "./run-store.ts";

/** By item, the `work` of the earlier starts of one step that have not been undone. */
type EarlierWork = ReadonlyMap<string, readonly string[]>;

/** Counts the starts of steps that have not been undone. It remembers what it reads, so it serves one reading of a run. */
export class OwedUndos {
  readonly #store: RunStore;
  readonly #earlier = new Map<string, Promise<EarlierWork>>();

  constructor(store: RunStore) {
    this.#store = store;
  }

  /** How many starts of a step are owed for one item, given the entry of the latest. */
  async countFor(step: string, path: ItemPath, latest: UndoEntry): Promise<number> {
    const earlier = latest.repeats > 0 ? (await this.#earlierWork(step)).get(path.join(".")) : undefined;
    return (latest.undone ? 0 : 1) + (earlier ?? []).filter((work) => work !== latest.work).length;
  }

  /** Yields that number for an item and for those inside it, where it is not zero. */
  async *counts(step: string, path: ItemPath): AsyncGenerator<number> {
    for await (const found of this.#store.entries(entryKey(undoIdOf(step), path))) {
      if (!path.every((id, depth) => found.path[depth] === id)) continue;
      const count = await this.countFor(step, found.path, found.entry as UndoEntry);
      if (count > 0) yield count;
    }
  }

  /** Whether a start of a step is owed for an item, or for one inside it. */
  async has(step: string, path: ItemPath): Promise<boolean> {
    return !(await this.counts(step, path).next()).done;
  }

  /** Their keys cannot be searched by item, so all of a step's are read once. */
  #earlierWork(step: string): Promise<EarlierWork> {
    const reading = this.#earlier.get(step) ?? this.#readEarlierWork(step);
    this.#earlier.set(step, reading);
    return reading;
  }

  async #readEarlierWork(step: string): Promise<EarlierWork> {
    const byItem = new Map<string, string[]>();
    for await (const { path, entry } of this.#store.entries(formerUndoIdOf(step, ""))) {
      const [{ undone, work }, item] = [entry as UndoEntry, path.join(".")];
      if (!undone) byItem.set(item, [...(byItem.get(item) ?? []), work]);
    }
    return byItem;
  }
}
