// A signal, and the waits for it. A wait is stored before it looks for the signal, and a signal before it looks for
// waits, so one of the two always finds the other.
import { randomUUID } from "node:crypto";
import type { NamedNode } from "../pipeline/node.ts";
import { hashText } from "./digest.ts";
import type { JobStorage } from "./run-store.ts";
import { runPartition } from "./schema.ts";
import { Table } from "./table.ts";

const LIFE_MS = 14 * 24 * 3_600_000;
// Step Functions starts a wait's clock before its Lambda has run, so this only has to cover clocks that differ.
const SPARE_MS = 60_000;

/** Which signal: that of a `waitFor`, under each name that it has had, with a key. */
export interface SignalAddress extends Pick<NamedNode, "name" | "formerNames"> {
  readonly key: string;
}

const ttlAt = (time: number): number => Math.ceil(time / 1000);

/** The items of one signal. */
export class SignalBox {
  readonly #table: Table;
  /** One for each name, the present one last. Runs that started before a rename know only a former one. */
  readonly #partitions: readonly string[];

  constructor({ clients, tableName, job }: JobStorage, { name, formerNames, key }: SignalAddress) {
    this.#table = new Table(clients.dynamodb, tableName);
    this.#partitions = [...formerNames, name].map((each) =>
      runPartition(job, `\tsignal#${hashText(JSON.stringify([each, key]))}`),
    );
  }

  /** Stores a value's JSON, unless a signal stands already. */
  async put(json: string, now: number): Promise<boolean> {
    const signal = { sk: "signal", id: randomUUID(), json, expiresAt: now + LIFE_MS, ttl: ttlAt(now + LIFE_MS) };
    // The id lets a write whose response was lost land again.
    const isFirst = "attribute_not_exists(#pk) OR #expiresAt <= :now OR #id = :id";
    for (const pk of this.#partitions) {
      if (!(await this.#table.put({ pk, ...signal }, [isFirst, { ":now": now, ":id": signal.id }]))) return false;
    }
    return true;
  }

  /** The JSON of the signal that stands. DynamoDB deletes late, so the clock decides. */
  async get(now: number): Promise<string | undefined> {
    for (const pk of this.#partitions) {
      const signal = await this.#table.get({ pk, sk: "signal" });
      if (signal && Number(signal.expiresAt) > now) return signal.json as string;
    }
    return undefined;
  }

  /** Stores the task token of a wait that ends by itself at `until`. */
  async addWait(runId: string, token: string, until: number): Promise<void> {
    const key = { pk: this.#partitions.at(-1) as string, sk: `wait#${hashText(token)}` };
    await this.#table.put({ ...key, runId, token, ttl: ttlAt(until + SPARE_MS) }, ["attribute_not_exists(#pk)"]);
  }

  /** The waits whose time is not up. Their executions may have ended. */
  async *waits(now: number): AsyncGenerator<{ readonly runId: string; readonly token: string }> {
    for (const pk of this.#partitions) {
      for await (const { runId, token, ttl } of this.#table.query(pk, "wait#")) {
        if (Number(ttl) >= ttlAt(now)) yield { runId: runId as string, token: token as string };
      }
    }
  }
}
