// What an attempt of a saga has started, in order. It outlives the states that started it, so anyone can undo it.
import { randomBytes } from "node:crypto";
import type { ItemPath, Surroundings } from "./entries.ts";
import { sortable } from "./epochs.ts";
import type { RunStore } from "./run-store.ts";

/** A step that has an undo, or with `inner` a saga, that has started. */
export interface UndoRecord {
  readonly step: string;
  readonly path: ItemPath;
  /** For a step: the `work` of its entry. */
  readonly work?: string;
  /** For a saga: the id of its own log, and where it ran. */
  readonly inner?: Surroundings & { readonly log: string };
  /** It only says that its saga is under way. Other records give that work its place in the order of undoing. */
  readonly isUnplaced?: true;
  /** Its saga's records up to this key are of an earlier time, which an earlier record has placed. */
  readonly after?: string;
}

/** A record with its place in the log. */
export interface StoredUndoRecord extends UndoRecord {
  readonly key: string;
  /** Its saga is complete or undone, so only a saga around it has anything left to do there. */
  readonly closed: boolean;
}

/** The id of the log that has the sagas which lie in no other. */
export const RUN_LOG = "run";

// A reader stops at the first record that needs another Lambda.
const RECORDS_AT_ONCE = 100;

let lastStamp = 0;

/** One log. */
export class UndoLog {
  readonly #store: RunStore;
  readonly #pk: string;

  constructor(store: RunStore, id: string) {
    this.#store = store;
    this.#pk = `${store.common.pk}\tundo ${id}`;
  }

  /** Adds a record, and gives its key. One that is added twice is still undone once, as its entry says when it has been. */
  async append(record: UndoRecord, { closed = false } = {}): Promise<string> {
    lastStamp = Math.max(Date.now() * 1000, lastStamp + 1);
    const sk = `${sortable(lastStamp, 11)} ${randomBytes(6).toString("base64url")}`;
    const { table, common } = this.#store;
    const item = { ...common, pk: this.#pk, sk, record: JSON.stringify(record), ...(closed && { closed: 1 }) };
    await table.put(item, ["attribute_not_exists(#pk)"]);
    return sk;
  }

  async close(key: string): Promise<void> {
    await this.#store.table.set({ pk: this.#pk, sk: key }, { closed: 1 });
  }

  /** Whether one of its sagas is neither complete nor undone. */
  async hasOpenSaga(): Promise<boolean> {
    for await (const { closed } of this.newestFirst()) if (!closed) return true;
    return false;
  }

  /** The key of its latest record. */
  async newestKey(): Promise<string | undefined> {
    for await (const { key } of this.newestFirst()) return key;
    return undefined;
  }

  /** The records from a key on, that one included. */
  async *newestFirst(from = "~"): AsyncGenerator<StoredUndoRecord> {
    for await (const { sk, record, closed } of this.#store.table.between(this.#pk, "0", from, {
      pageSize: RECORDS_AT_ONCE,
      order: "descending",
    })) {
      yield { ...JSON.parse(record as string), key: sk as string, closed: closed !== undefined };
    }
  }
}
