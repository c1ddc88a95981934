// A run as it is stored, read item by item. It goes by the run's record, since the code may have changed.

import { pool } from "../pipeline/eventually.ts";
import { type Flag, has } from "../pipeline/kinds.ts";
import { type Amendments, counts, isFinished, requiredEpoch } from "./amendments.ts";
import {
  type Entries,
  type Entry,
  entryKey,
  type ItemPath,
  isUnderWay,
  type ListEntry,
  type LoopRoundEntry,
  type RoundEntry,
} from "./entries.ts";
import { type Epoch, latest } from "./epochs.ts";
import { Journal, type StoredPage } from "./journal.ts";
import { type Layout, type StoredStep, UNKNOWN_CONFIG } from "./layout.ts";
import { BOOKMARK_EVERY, floorOf, roundId, roundOf } from "./loops.ts";
import { loadIds } from "./manifest.ts";
import type { RunStore } from "./run-store.ts";
import { TRANSFERS } from "./run-store.ts";

const ROUNDS_AT_ONCE = 500;

/** What all the items of a stored run share. */
export class StoredRun {
  readonly store: RunStore;
  readonly amendments: Amendments;
  readonly steps: ReadonlyMap<string, StoredStep>;
  /** Hears of each lane whose last invocation did not end. */
  onOpenLane: ((page: StoredPage, list: string) => void) | undefined;
  readonly #members = new Map<string | undefined, StoredStep[]>();

  constructor(store: RunStore, layout: Layout, amendments: Amendments) {
    this.store = store;
    this.amendments = amendments;
    this.steps = new Map(layout.map((step) => [step.id, step]));
    for (const step of layout) {
      const list = this.listsAround(step).at(-1);
      this.#members.set(list, [...this.membersOf(list), step]);
    }
  }

  /** The ids of the lists and loops around a step, outermost first. */
  listsAround({ within = [] }: StoredStep): string[] {
    return within.filter((id) => this.#is(id, "itemized"));
  }

  /** Whether a step's entries have table items of their own even in a list. Format 1 did not say which steps' do. */
  isInTable(step: StoredStep): boolean {
    const host = step.within?.findLast((id) => this.#is(id, "ownStates"));
    return (
      has(step, "ownStates") || step.config === UNKNOWN_CONFIG || (host !== undefined && this.#is(host, "relayed"))
    );
  }

  /** The steps whose innermost list is this one, or that are in no list. */
  membersOf(list: string | undefined): readonly StoredStep[] {
    return this.#members.get(list) ?? [];
  }

  /** The steps outside lists. */
  async root(): Promise<StoredItem> {
    const entries: Entries = {};
    // The rounds of a loop would make one query over the whole run long.
    if ([...this.steps.keys()].some((id) => this.#is(id, "relayed"))) {
      const members = this.membersOf(undefined);
      const found = await pool(members.length, TRANSFERS, (at) => this.store.get((members[at] as StoredStep).id, []));
      for (const [at, { id }] of members.entries()) if (found[at]) entries[id] = found[at] as Entry;
    } else {
      for await (const { step, path, entry } of this.store.entries()) if (path.length === 0) entries[step] = entry;
    }
    return new StoredItem(this, [], entries, []);
  }

  #is(id: string, trait: Flag): boolean {
    const step = this.steps.get(id);
    return step !== undefined && has(step, trait);
  }
}

/** The entries of one item, or of the steps outside lists. */
export class StoredItem {
  readonly run: StoredRun;
  readonly path: ItemPath;
  readonly entries: Readonly<Entries>;
  readonly #outerRounds: readonly Epoch[];

  /** `outerRounds` are the epochs of the rounds around the item's list. */
  constructor(run: StoredRun, path: ItemPath, entries: Entries, outerRounds: readonly Epoch[]) {
    this.run = run;
    this.path = path;
    this.entries = entries;
    this.#outerRounds = outerRounds;
  }

  /** The epoch that a step's entry needs. */
  required(step: string): Epoch {
    return requiredEpoch(this.run.amendments, step, this.path, this.#roundsAround(step));
  }

  /** A step's entry, if it still counts. */
  counting<E extends Entry>(step: string): E | undefined {
    const entry = this.entries[step];
    return entry && counts(entry, this.required(step)) ? (entry as E) : undefined;
  }

  /** A step's entry, if it has finished and still counts. */
  finished<E extends Entry>(step: string): E | undefined {
    const entry = this.entries[step];
    return entry && isFinished(entry, this.required(step)) ? (entry as E) : undefined;
  }

  /** An item of a list in this one. */
  child(list: string, id: string, entries: Entries): StoredItem {
    const own = entries[list];
    const floor = own?.kind === "loopRound" ? floorOf(own, Infinity) : undefined;
    return new StoredItem(this.run, [...this.path, id], entries, [
      ...this.#roundsAround(list),
      ...(floor ? [floor] : []),
    ]);
  }

  /** This item as it would be if a scope had set nothing aside. */
  without(scope: string): StoredItem {
    const { [scope]: _, ...entries } = this.entries;
    return new StoredItem(this.run, this.path, entries, this.#outerRounds);
  }

  /** How many rounds a loop has begun, since it last started from its first. */
  async roundCount(loop: string): Promise<number> {
    const entry = this.entries[loop];
    if (entry?.kind !== "loop") return 0;
    if (entry.done) return entry.round;
    let count = entry.round;
    for await (const found of this.run.store.rounds(loop, this.path, count, count + BOOKMARK_EVERY)) {
      const { entry: ended, path } = found;
      if (roundOf(path) > count || !this.child(loop, roundId(count), { [loop]: ended }).finished(loop)) break;
      if ((ended as LoopRoundEntry).isLast) return count + 1;
      count++;
    }
    return count + 1;
  }

  /** Some rounds of a loop in order, with their numbers, up to but not including `to`. */
  async *rounds(loop: string, from: number, to: number): AsyncGenerator<readonly [number, StoredItem]> {
    const ids = [loop, ...this.run.membersOf(loop).map(({ id }) => id)];
    for (let start = from; start < to; start += ROUNDS_AT_ONCE) {
      const found = Array.from({ length: Math.min(ROUNDS_AT_ONCE, to - start) }, (): Entries => ({}));
      const read = async (id: string): Promise<void> => {
        for await (const { path, entry } of this.run.store.rounds(id, this.path, start, start + found.length)) {
          if (path.length === this.path.length + 1) (found[roundOf(path) - start] as Entries)[id] = entry;
        }
      };
      await Promise.all(ids.map(read));
      for (const [at, entries] of found.entries()) yield [start + at, this.child(loop, roundId(start + at), entries)];
    }
  }

  /** The items of a list that have any entries, in no order, those that it no longer has included. */
  async *items(list: string): AsyncGenerator<StoredItem> {
    const entry = this.entries[list];
    if (entry?.kind === "loop") for await (const [, round] of this.current(list)) yield round;
    if (entry?.kind !== "list") return;
    const steps = this.run.membersOf(list).filter((step) => this.run.isInTable(step));
    const inTable = await this.entriesInTable(steps);
    for await (const [id, entries] of new Journal(this.run.store, list, this.path).items(entry, (page) =>
      this.run.onOpenLane?.(page, list),
    )) {
      yield this.child(list, id, Object.assign(entries, inTable.get(id)));
      inTable.delete(id);
    }
    for (const [id, entries] of inTable) yield this.child(list, id, entries);
  }

  /** The first stage, callback or task that `wanted` picks and that has finished, in this item or one inside it. */
  findFinished(wanted: (step: StoredStep) => boolean, list?: string): Promise<StoredStep | undefined> {
    return this.#find(wanted, (item, step) => has(step, "named") && !!item.finished(step.id), list);
  }

  /** The same among what has finished since an epoch, whether or not a resume has set it aside. */
  findEverFinished(
    wanted: (step: StoredStep) => boolean,
    since: Epoch,
    list?: string,
  ): Promise<StoredStep | undefined> {
    const isFound = (item: StoredItem, step: StoredStep): boolean =>
      has(step, "named") && isFinished(item.entries[step.id], latest(since, ...item.#roundsAround(step.id)));
    return this.#find(wanted, isFound, list);
  }

  /** The first saga that `wanted` picks and that is neither complete nor undone, of those that have run since an epoch. */
  findUnderWay(wanted: (step: StoredStep) => boolean, since: Epoch, list?: string): Promise<StoredStep | undefined> {
    const isFound = ({ entries }: StoredItem, { id }: StoredStep): boolean =>
      counts(entries[id], since) && isUnderWay((entries[id] as RoundEntry).saga);
    return this.#find((step) => step.kind === "saga" && wanted(step), isFound, list);
  }

  /** The items that a list now has and that have any entries, with their indices, in no order. */
  async *current(list: string): AsyncGenerator<readonly [number, StoredItem]> {
    if (this.entries[list]?.kind === "loop") return yield* this.rounds(list, 0, await this.roundCount(list));
    const ids = await loadIds(this.run.store, this.entries[list] as ListEntry);
    const indexOf = new Map(ids.map((id, index) => [id, index]));
    for await (const item of this.items(list)) {
      const index = indexOf.get(item.path.at(-1) as string);
      if (index !== undefined) yield [index, item];
    }
  }

  /** Visits this item and each that `itemsOf` finds in its lists. `visit` gives what the items inside it inherit. */
  async visit<Inherited>(
    visit: (item: StoredItem, steps: readonly StoredStep[], indices: readonly number[], outer?: Inherited) => Inherited,
    itemsOf: (
      holder: StoredItem,
      list: string,
      indices: readonly number[],
    ) => AsyncIterable<readonly [number, StoredItem]>,
    { list, indices = [], outer }: { list?: string; indices?: readonly number[]; outer?: Inherited } = {},
  ): Promise<void> {
    const steps = this.run.membersOf(list);
    const inherited = visit(this, steps, indices, outer);
    for (const { id } of steps.filter((step) => has(step, "itemized") && this.entries[step.id])) {
      for await (const [index, item] of itemsOf(this, id, indices)) {
        await item.visit(visit, itemsOf, { list: id, indices: [...indices, index], outer: inherited });
      }
    }
  }

  async #find(
    wanted: (step: StoredStep) => boolean,
    isFound: (item: StoredItem, step: StoredStep) => boolean,
    list: string | undefined,
  ): Promise<StoredStep | undefined> {
    for (const step of this.run.membersOf(list)) {
      if (wanted(step) && isFound(this, step)) return step;
      const isWorthReading = (inner: StoredStep): boolean => !!inner.within?.includes(step.id) && wanted(inner);
      if (!has(step, "itemized") || ![...this.run.steps.values()].some(isWorthReading)) continue;
      for await (const item of this.items(step.id)) {
        const found = await item.#find(wanted, isFound, step.id);
        if (found) return found;
      }
    }
    return undefined;
  }

  #roundsAround(step: string): Epoch[] {
    const rounds = [...this.#outerRounds];
    for (const scope of this.run.steps.get(step)?.within ?? []) {
      const entry = this.entries[scope];
      if (entry?.kind === "round") rounds.push(entry.epoch);
    }
    return rounds;
  }

  /** What the table has for some steps of a list in this item, by item id. */
  async entriesInTable(steps: readonly StoredStep[]): Promise<Map<string, Entries>> {
    const found = new Map<string, Entries>();
    for (const { id } of steps) {
      const prefix = this.path.length > 0 ? `${entryKey(id, this.path)}.` : entryKey(id, []);
      for await (const { path, entry } of this.run.store.entries(prefix)) {
        const item = path[this.path.length];
        if (item !== undefined && path.length === this.path.length + 1)
          found.set(item, { ...found.get(item), [id]: entry });
      }
    }
    return found;
  }
}
