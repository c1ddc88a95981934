// The runs of a job that share a concurrency key: those that hold a place, and those that wait for one with a ticket.
// The places alone keep runs apart. The tickets only order them.
import { randomUUID } from "node:crypto";
import { hashText } from "./digest.ts";
import type { JobStorage } from "./run-store.ts";
import type { RunRecord } from "./runs.ts";
import { runPartition, waitingPartition } from "./schema.ts";
import { type Expression, type Fields, type Key, Table } from "./table.ts";

/** The record of a run whose job has a `concurrency`. */
export type QueuedRecord = RunRecord & { readonly concurrencyLimit: number };

/** A run that holds a place. */
export interface Holder {
  readonly runId: string;
  /** New each time that an execution of the run takes the place, so that one who judged an earlier one frees nothing. */
  readonly claim: string;
  /** As in a lease. */
  readonly hostId?: string;
}

/** A run that waits for a place. */
export interface Ticket extends Key {
  readonly runId: string;
  readonly limit: number;
  /** A later execution's ticket replaces an earlier one's, and never the reverse. */
  readonly rank: string;
  /** Wakes the run. Absent until it sleeps. */
  readonly token?: string;
}

/** Where a run stands in its queue. */
export interface Standing {
  readonly holders: readonly Holder[];
  /** The run itself among the holders. */
  readonly own?: Holder;
  /** How many older runs wait, counted only as far as it matters. */
  readonly waitingAhead: number;
  readonly hasTicket: boolean;
  /** Whether it holds a place, or may take one. */
  readonly mayGo: boolean;
}

const HOLDER = "run_";
// These sort before and after every id. Other items of the partition sort before both.
const FIRST = "+";
const LAST = "~";

const holderAttribute = (runId: string): string => HOLDER + hashText(runId).replaceAll("-", "_");
const tableOf = ({ clients, tableName }: JobStorage): Table => new Table(clients.dynamodb, tableName);

/** Whether a run takes its turn in a queue. */
export function isQueued(record: RunRecord | undefined): record is QueuedRecord {
  return record?.concurrencyLimit !== undefined;
}

/** The id of a run's queue. */
export function queueIdOf({ concurrencyKey = "" }: QueuedRecord): string {
  return hashText(JSON.stringify(concurrencyKey));
}

/** The ids of the queues in which a run waits, with one request each, beginning anywhere. */
export async function* busyQueues(storage: JobStorage): AsyncGenerator<string> {
  const start = hashText(randomUUID());
  for (let [from, to] of [[start, LAST] as const, [FIRST, start] as const]) {
    while (from < to) {
      const { value } = await tableOf(storage).between(waitingPartition(storage.job), from, to, { pageSize: 1 }).next();
      if (!value) break;
      const [id] = value.sk.split("|");
      yield id;
      from = `${id}|${LAST}`;
    }
  }
}

/** The runs that have a ticket in any of a job's queues, up to a number. */
export async function ticketHolders(storage: JobStorage, most: number): Promise<Set<string>> {
  const runIds = new Set<string>();
  const tickets = tableOf(storage).between(waitingPartition(storage.job), FIRST, LAST, { pageSize: most });
  for await (const { runId } of tickets) if (runIds.add(runId as string).size === most) break;
  return runIds;
}

/** One queue. */
export class Queue {
  readonly id: string;
  readonly #table: Table;
  readonly #places: Key;
  readonly #tickets: string;

  constructor(storage: JobStorage, id: string) {
    this.id = id;
    this.#table = tableOf(storage);
    this.#places = { pk: runPartition(storage.job, `\tqueue#${id}`), sk: "places" };
    this.#tickets = waitingPartition(storage.job);
  }

  async holders(): Promise<Holder[]> {
    const attributes = Object.entries((await this.#table.get(this.#places)) ?? {});
    return attributes.filter(([name]) => name.startsWith(HOLDER)).map(([, holder]) => JSON.parse(holder as string));
  }

  /** The tickets, oldest first. */
  tickets(pageSize: number, last = `${this.id}|${LAST}`): AsyncGenerator<Ticket> {
    return this.#table.between(this.#tickets, `${this.id}|`, last, { pageSize }) as AsyncGenerator<never>;
  }

  async ticketOf(record: QueuedRecord): Promise<Ticket | undefined> {
    return (await this.#table.get(this.#ticketKey(record))) as Ticket | undefined;
  }

  /** The run that waits just ahead of one. */
  async nextAhead(record: QueuedRecord): Promise<string | undefined> {
    const { pk, sk } = this.#ticketKey(record);
    for await (const { runId } of this.#table.between(pk, `${this.id}|`, sk, { pageSize: 2, order: "descending" })) {
      if (runId !== record.runId) return runId as string;
    }
    return undefined;
  }

  async standing(record: QueuedRecord): Promise<Standing> {
    const { runId, concurrencyLimit: limit } = record;
    const waiting = new Set<string>();
    for await (const ticket of this.tickets(limit + 1, this.#ticketKey(record).sk)) {
      if (waiting.add(ticket.runId).size > limit) break;
    }
    const hasTicket = waiting.delete(runId);
    // Read second: a run takes its place before it drops its ticket, so it is seen in one or the other.
    const holders = await this.holders();
    for (const holder of holders) waiting.delete(holder.runId);
    const own = holders.find((holder) => holder.runId === runId);
    const mayGo = own !== undefined || holders.length + waiting.size < limit;
    return { holders, own, waitingAhead: waiting.size, hasTicket, mayGo };
  }

  /** Takes a place, or takes over that of an earlier execution of the run. False if it is not the run's turn, or if it has a ticket that the caller may not drop. */
  async enter(record: QueuedRecord, hostId: string | undefined, mayDropTicket = true): Promise<boolean> {
    const { own, mayGo, hasTicket } = await this.standing(record);
    if (!mayGo || (hasTicket && !mayDropTicket)) return false;
    const { runId, concurrencyLimit: limit } = record;
    const name = `#${holderAttribute(runId)}`;
    const holder = { ":holder": JSON.stringify({ runId, claim: randomUUID(), hostId } satisfies Holder) };
    // `taken` changes only in the write that adds or removes a holder, so it is always their number.
    const [change, condition]: [Expression, Expression] = own
      ? [[`SET ${name} = :holder`, holder], [`attribute_exists(${name})`]]
      : [
          [`SET ${name} = :holder, #v = :v ADD #taken :one`, { ...holder, ":v": this.#table.format, ":one": 1 }],
          [`attribute_not_exists(${name}) AND (attribute_not_exists(#taken) OR #taken < :limit)`, { ":limit": limit }],
        ];
    // The write that got there first may be our own, whose response was lost.
    if (!(await this.#table.update(this.#places, change, condition))) return this.enter(record, hostId, mayDropTicket);
    if (hasTicket) await this.#table.delete(this.#ticketKey(record));
    return true;
  }

  /** Joins the line, at the point that the run's first start gives it. */
  async wait(record: QueuedRecord, { rank, token }: Pick<Ticket, "rank" | "token">): Promise<void> {
    const ticket: Fields = { runId: record.runId, limit: record.concurrencyLimit, rank, token };
    const isLater: Expression = ["attribute_not_exists(#rank) OR #rank <= :rank", { ":rank": rank }];
    await this.#table.put({ ...ticket, ...this.#ticketKey(record) }, isLater);
  }

  /** Frees a place, unless its run has taken it again. */
  async free(holder: Holder): Promise<void> {
    const name = `#${holderAttribute(holder.runId)}`;
    await this.#table.update(
      this.#places,
      [`REMOVE ${name} ADD #taken :less`, { ":less": -1 }],
      [`${name} = :seen`, { ":seen": JSON.stringify(holder) }],
    );
  }

  /** Drops a ticket, unless its run has joined the line again. */
  drop({ pk, sk, rank }: Ticket): Promise<void> {
    return this.#table.delete({ pk, sk }, ["#rank = :seen", { ":seen": rank }]);
  }

  #ticketKey({ runId, startedAt }: QueuedRecord): Key {
    return { pk: this.#tickets, sk: `${this.id}|${new Date(startedAt).toISOString()}|${hashText(runId)}` };
  }
}
