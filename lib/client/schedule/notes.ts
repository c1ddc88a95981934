import { notesPartition } from "../../store/schema.ts";
import { Table } from "../../store/table.ts";
import type { Target } from "../deployment.ts";

// Notes have not changed since, and an older trigger function can read them during a deploy.
const NOTES_FORMAT = 1;

/** A stored value, if there is one, and the revision that a change to it must name. */
export interface Note<Value> {
  readonly value: Value | undefined;
  readonly revision: number;
}

/** What a job's schedule and its backfills remember, beside the job's runs. */
export class Notes {
  readonly #table: Table;
  readonly #pk: string;

  constructor({ clients, tableName, job }: Target) {
    this.#table = new Table(clients.dynamodb, tableName, NOTES_FORMAT);
    this.#pk = notesPartition(job.name);
  }

  async read<Value>(sk: string): Promise<Note<Value>> {
    const item = await this.#table.get({ pk: this.#pk, sk });
    return { value: item?.note ? JSON.parse(item.note as string) : undefined, revision: Number(item?.revision ?? 0) };
  }

  /** The values of the notes from one key to another, in key order. */
  async between<Value>(first: string, last: string): Promise<Value[]> {
    const values: Value[] = [];
    for await (const { note } of this.#table.between(this.#pk, first, last)) {
      values.push(JSON.parse(note as string));
    }
    return values;
  }

  /** Stores a note, unless there is one under its key. */
  async add<Value>(sk: string, value: Value): Promise<void> {
    await this.write(sk, { value: undefined, revision: 0 }, value);
  }

  /** Replaces a note, or with undefined empties it, unless it has changed since it was read. */
  write<Value>(sk: string, { revision }: Note<Value>, value: Value | undefined): Promise<boolean> {
    const item = { pk: this.#pk, sk, revision: revision + 1, note: JSON.stringify(value) };
    return this.#table.put(item, ["attribute_not_exists(#pk) OR #revision = :before", { ":before": revision }]);
  }
}
