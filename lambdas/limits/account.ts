// One invocation's dealings with the table item that holds a ledger.
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import type { Bound } from "../../lib/pipeline/limit.ts";
import { limitPrefix } from "../../lib/store/limits.ts";
import type { Fields, Key, Table } from "../../lib/store/table.ts";
import { type Answer, answer, type Ledger, type Request, type Shard } from "./ledger.ts";

// An item takes about a hundred conditional writes a second, one after the other, and each shard has a partition.
const SHARDS = { callsPerSecond: 100, holders: 25, most: 20 };
const RACES = { most: 20, firstPauseMs: 10, longestPauseMs: 500 };

/** Times are stored as the distance from the one before, which takes a third of the room. */
function written({ resting, ...rest }: Ledger): string {
  return JSON.stringify({
    ...rest,
    resting: resting.map(([freeAt, count], index) => [freeAt - (resting[index - 1]?.[0] ?? 0), count]),
  });
}

function ledgerIn(item: Fields | undefined): Ledger {
  if (!item) return { resting: [], holders: {} };
  const ledger: Ledger = JSON.parse(item.ledger as string);
  const resting: [number, number][] = [];
  for (const [later, count] of ledger.resting) resting.push([(resting.at(-1)?.[0] ?? 0) + later, count]);
  return { ...ledger, resting };
}

/** What an invocation has of one shard. */
export class Account {
  /** How many places the ledger has it down for, and when each of those that it is done with is free. */
  held = 0;
  readonly returns: number[] = [];
  /** Whether the next place that it is done with is for another's claim. */
  owes = false;
  readonly #table: Table;
  readonly #key: Key;
  readonly #shard: Shard;

  constructor(table: Table, key: Key, shard: Shard) {
    this.#table = table;
    this.#key = key;
    this.#shard = shard;
  }

  /** Gives places back and asks for more. There is no answer if others keep writing first. */
  async exchange(ask: () => Omit<Request, "keeps" | "returns">): Promise<Answer | undefined> {
    let item = await this.#table.get(this.#key);
    for (let races = 0; races < RACES.most; races++) {
      const returns = [...this.returns];
      const keeps = this.held - returns.length;
      const given = answer(ledgerIn(item), this.#shard, { ...ask(), keeps, returns }, Date.now());
      if (!given.ledger || (await this.#write(given.ledger, item))) {
        this.returns.splice(0, returns.length);
        this.held = keeps + given.granted.length;
        this.owes = given.owes;
        return given;
      }
      await setTimeout(Math.random() * Math.min(RACES.firstPauseMs * 2 ** races, RACES.longestPauseMs));
      item = await this.#table.get(this.#key);
    }
    return undefined;
  }

  async #write(ledger: Ledger, before: Fields | undefined): Promise<boolean> {
    const author = randomUUID().slice(-12);
    // The second term lets the SDK's retry of this very write succeed.
    return this.#table.put({ ...this.#key, author, ledger: written(ledger) }, [
      "attribute_not_exists(#author) OR #author IN (:before, :author)",
      { ":before": before?.author ?? author, ":author": author },
    ]);
  }
}

/** An account with each shard of a bound. */
export function accountsOf(table: Table, { limit, kind, places, restMs }: Bound): Account[] {
  const needed = kind === "rate" ? (places * 1000) / restMs / SHARDS.callsPerSecond : places / SHARDS.holders;
  const count = Math.min(Math.ceil(needed), SHARDS.most, places);
  return Array.from({ length: count }, (_, shard) => {
    const key = { pk: `${limitPrefix(limit.name)}${kind}${shard}`, sk: "ledger" };
    return new Account(table, key, { places: Math.ceil((places - shard) / count), restMs });
  });
}
