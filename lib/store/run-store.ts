import { type Job, namedSteps } from "../pipeline/job.ts";
import { type Amendments, NO_AMENDMENTS } from "./amendments.ts";
import type { AwsClients } from "./aws.ts";
import { Blobs, type Ref } from "./blobs.ts";
import type { Codecs, Json } from "./encoding.ts";
import { type Entry, type EntryStore, entryKey, type ItemPath, parseEntryKey } from "./entries.ts";
import { entryOfFormat1 } from "./format1.ts";
import type { ValueStore } from "./lazy-value.ts";
import { roundId } from "./loops.ts";
import { runPartition } from "./schema.ts";
import { type Expression, type Fields, Table } from "./table.ts";

/** Where a job keeps its runs. */
export interface JobStorage {
  readonly clients: AwsClients;
  readonly job: string;
  readonly tableName: string;
  readonly bucketName: string;
  readonly codecs: Codecs;
}

/** An entry, with the step and the item that it is about. */
export interface FoundEntry {
  readonly step: string;
  readonly path: ItemPath;
  readonly entry: Entry;
}

/** How many S3 requests one invocation makes at once. */
export const TRANSFERS = 16;

// Deleting a day late lets a step that started just before the run expired finish on whole data.
const TTL_GRACE_SECONDS = 24 * 3600;

/** The codecs of a job's stages, also under the names that they had before. */
export function codecsOf(job: Job): Codecs {
  const steps = [...namedSteps(job.pipeline.node).values()];
  const codecs = new Map(
    steps.flatMap(({ name, formerNames, codec }) => [name, ...formerNames].map((n) => [n, codec])),
  );
  return (stage) => codecs.get(stage);
}

function entryIn({ sk, v, entry }: Fields): Entry {
  const parsed = JSON.parse(entry as string);
  return v === 1 ? entryOfFormat1(sk as string, parsed) : parsed;
}

/** The entries and large values of one run. It keeps each entry in a table item of its own. */
export class RunStore implements EntryStore, ValueStore {
  readonly storage: JobStorage;
  readonly runId: string;
  readonly table: Table;
  readonly blobs: Blobs;
  readonly codecs: Codecs;
  /** The attributes that every table item of this run has, but for its record. */
  readonly common: { readonly pk: string; readonly ttl?: number };

  /** `format` is the version that entries are marked with. */
  constructor(storage: JobStorage, runId: string, expiresAt?: number, format?: number) {
    const { clients, job, tableName, bucketName, codecs } = storage;
    this.storage = storage;
    this.runId = runId;
    this.table = new Table(clients.dynamodb, tableName, format);
    this.blobs = new Blobs(clients.s3, bucketName, job, runId, expiresAt !== undefined);
    this.codecs = codecs;
    this.common = { pk: runPartition(job, runId), ttl: expiresAt && Math.ceil(expiresAt / 1000) + TTL_GRACE_SECONDS };
  }

  async get<E extends Entry>(step: string, path: ItemPath): Promise<E | undefined> {
    const item = await this.table.get({ pk: this.common.pk, sk: entryKey(step, path) });
    return item && (entryIn(item) as E);
  }

  async put<E extends Entry>(step: string, path: ItemPath, entry: E, seen?: Entry | null): Promise<E> {
    const { rank } = entry;
    const item = { ...this.common, sk: entryKey(step, path), rank, entry: JSON.stringify(entry) };
    let condition: Expression = ["attribute_not_exists(#rank) OR #rank < :rank", { ":rank": rank }];
    if (seen === null) condition = ["attribute_not_exists(#rank)"];
    if (seen) condition = ["#rank = :seen AND #rank < :rank", { ":seen": seen.rank, ":rank": rank }];
    // The loser reads the winner, which is its own write if only the response was lost.
    return (await this.table.put(item, condition)) ? entry : ((await this.get<E>(step, path)) as E);
  }

  /** The entries that have a table item of their own and whose key starts so. Those with a "!" have to be asked for. */
  async *entries(prefix = ""): AsyncGenerator<FoundEntry> {
    for await (const item of this.table.query(this.common.pk, prefix)) {
      if (prefix || !String(item.sk).startsWith("!"))
        yield { ...parseEntryKey(item.sk as string), entry: entryIn(item) };
    }
  }

  /** A step's entries for the rounds of a loop, or for the items in those, up to but not including `to`. */
  async *rounds(step: string, path: ItemPath, from: number, to: number): AsyncGenerator<FoundEntry> {
    const [first, last] = [entryKey(step, [...path, roundId(from)]), `${entryKey(step, [...path, roundId(to - 1)])}~`];
    for await (const item of from < to ? this.table.between(this.common.pk, first, last) : []) {
      yield { ...parseEntryKey(item.sk as string), entry: entryIn(item) };
    }
  }

  /** Saves data of our own. */
  save(data: object, inlineBytes: number): Promise<Ref> {
    return this.blobs.save(data as Json, inlineBytes);
  }

  /** Loads data of our own. */
  async load<Data>(ref: Ref): Promise<Data> {
    return (await this.blobs.load(ref)) as Data;
  }

  /** The amendments that a record or a state refers to. */
  async amendments(ref: Ref | undefined): Promise<Amendments> {
    return ref ? this.load(ref) : NO_AMENDMENTS;
  }
}
