// The Tasks of a job that have waited long for a limit. Were they all to keep looking, each would fill its history. So
// they sleep on task tokens, oldest first, and only a few at the front are kept awake: more, the faster those are served.
import { pool } from "../pipeline/eventually.ts";
import { hashText } from "./digest.ts";
import { readWaitNote, type WaitNote } from "./limits.ts";
import type { JobStorage } from "./run-store.ts";
import { waitingPartition } from "./schema.ts";
import { type Expression, type Key, Table } from "./table.ts";
import { wake } from "./wake.ts";

interface Ticket extends Key {
  /** Where the Task's note is, and the term that wrote it. */
  readonly notePk: string;
  readonly noteSk: string;
  readonly term: string;
  readonly token: string;
  readonly wokenAt?: number;
}

// Few, so that each is served long before it has used up its looks.
const AWAKE = { least: 4, forEachServed: 8, most: 1000 };
// One that was woken this long ago has looked at its limit, if it ever will.
const WAKING_MS = 30_000;
const AT_ONCE = 16;

const isSame = ({ token }: Ticket): Expression => ["#token = :token", { ":token": token }];

/** The line of one job for one limit. */
export class LimitLine {
  readonly #storage: JobStorage;
  readonly #table: Table;
  readonly #pk: string;
  readonly #limit: string;
  readonly #prefix: string;

  constructor(storage: JobStorage, limit: string) {
    this.#storage = storage;
    this.#table = new Table(storage.clients.dynamodb, storage.tableName);
    this.#pk = waitingPartition(storage.job);
    this.#limit = limit;
    // Sorts before the tickets of queued runs.
    this.#prefix = `!limit#${limit}#`;
  }

  /** Joins the line, at the point that the start of the wait gives. */
  async join({ pk, sk }: Key, { term }: WaitNote, since: number, token: string): Promise<void> {
    const key = { pk: this.#pk, sk: `${this.#prefix}${new Date(since).toISOString()}|${hashText(pk + sk)}` };
    await this.#table.put({ ...key, notePk: pk, noteSk: sk, term, token }, [
      "attribute_not_exists(#term) OR #term <= :term",
      { ":term": term },
    ]);
  }

  /** Drops those that wait no more, and wakes others in their stead. False if none is left asleep. */
  async move(now: number): Promise<boolean> {
    const tickets = this.#table.between(this.#pk, this.#prefix, `${this.#prefix}~`, { pageSize: AT_ONCE });
    const [unchecked, toWake]: [Ticket[], Ticket[]] = [[], []];
    let [awake, wanted, isLeft] = [0, AWAKE.least, false];
    const check = async (): Promise<void> => {
      const stay = await Promise.all(unchecked.splice(0).map((ticket) => this.#keep(ticket, now)));
      awake += stay.filter(Boolean).length;
      wanted = Math.min(wanted + AWAKE.forEachServed * stay.filter((stays) => !stays).length, AWAKE.most);
    };
    for await (const ticket of tickets as AsyncGenerator<never> as AsyncGenerator<Ticket>) {
      const isAsleep = ticket.wokenAt === undefined;
      if (isAsleep || unchecked.push(ticket) === AT_ONCE) await check();
      isLeft = isAsleep && awake + toWake.length >= wanted;
      if (isLeft) break;
      if (isAsleep) toWake.push(ticket);
    }
    await check();
    await pool(toWake.length, AT_ONCE, (at) => this.#wake(toWake[at] as Ticket, now));
    return isLeft;
  }

  /** Whether one that was woken is still looking at this limit. If not, its ticket is dropped. */
  async #keep(ticket: Ticket, now: number): Promise<boolean> {
    if (now - (ticket.wokenAt as number) < WAKING_MS) return true;
    const note = await readWaitNote(this.#table, { pk: ticket.notePk, sk: ticket.noteSk });
    const waiting = note?.term === ticket.term && !note.away?.inLine ? note.waiting : undefined;
    if (waiting?.limit === this.#limit && waiting.until > now) return true;
    await this.#table.delete({ pk: ticket.pk, sk: ticket.sk }, isSame(ticket));
    return false;
  }

  /** It is marked second, so that no wake-up is lost with whoever dies in between. */
  async #wake(ticket: Ticket, now: number): Promise<void> {
    await wake(this.#storage.clients, "wake a run that waits for a limit", ticket.token);
    await this.#table.update(
      { pk: ticket.pk, sk: ticket.sk },
      ["SET #wokenAt = :now", { ":now": now }],
      isSame(ticket),
    );
  }
}
