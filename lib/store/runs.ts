import { FatalError } from "../pipeline/errors.ts";
import type { Blobs, Ref } from "./blobs.ts";
import type { Json } from "./encoding.ts";
import type { Failure } from "./failure.ts";
import { type JobStorage, runPartition } from "./run-store.ts";
import { RUNS_INDEX } from "./schema.ts";
import { type Expression, type Fields, type Key, Table } from "./table.ts";

/** The states of a run. */
export const RUN_STATUSES = ["RUNNING", "SUCCEEDED", "FAILED", "TIMED_OUT", "STOPPED"] as const;

/** The state of a run. */
export type RunStatus = (typeof RUN_STATUSES)[number];

/** A combinator that keeps entries of its own, and the named steps by which it is recognised after a deploy. */
export interface ScopeLayout {
  readonly id: string;
  readonly kind: string;
  readonly members: readonly string[];
  /** A hash of the steps inside it, which tells apart nested scopes with the same members. */
  readonly outline?: string;
}

/** What a resume needs to know about the code that the run has been on. */
export interface Layout {
  /** For each name, the lists around each of its uses. */
  readonly steps: readonly (readonly [name: string, uses: readonly string[]])[];
  readonly scopes: readonly ScopeLayout[];
}

/** How the entries of a resumed run differ from what its code alone would say. */
export interface Amendments {
  /** The stored id of each unnamed step whose key has changed. */
  readonly aliases: Readonly<Record<string, string>>;
  /** For each step that `--from` has rerun, by stored id: the execution in which its generation began. */
  readonly generations: Readonly<Record<string, number>>;
}

/** One of the executions that a run has taken. */
export interface Ownership {
  readonly arn: string;
  readonly startedAt: number;
}

/** How a run ended. With a retention the output or failure is in S3, where it expires. */
export interface Ending {
  readonly endedAt: number;
  readonly output?: Ref;
  /** Refers to a `Failure`. */
  readonly failure?: Ref;
}

/** Everything about a run but its checkpoints. It never expires, so that its id cannot run twice. */
export interface RunRecord {
  readonly runId: string;
  /** RUNNING may be stale: an execution that dies cannot say so. */
  readonly status: RunStatus;
  /** Grows with each change, so that a takeover fails if anything happened since it looked. */
  readonly revision: number;
  readonly owner: Ownership;
  /** The number of executions so far, the owner included. */
  readonly executions: number;
  /** The latest owners before this one, oldest first. */
  readonly earlier: readonly Ownership[];
  readonly startedAt: number;
  readonly processingDate: number;
  /** The start of the window of a scheduled run, which ends at its processing date. */
  readonly windowStart?: number;
  readonly expiresAt?: number;
  /** The input as the job's schema returned it, and the digest of the input as it was given. */
  readonly input: Ref;
  readonly inputDigest: string;
  /** How many times `--from` has been used. */
  readonly generation: number;
  readonly layout: Layout;
  readonly amendments?: Amendments;
  readonly ending?: Ending;
}

/** A run as the index lists it. `cursor` sorts by start time. */
export interface RunListing {
  readonly runId: string;
  readonly status: RunStatus;
  readonly startedAt: Date;
  readonly cursor: string;
}

/** The run records of one job. */
export class Runs {
  readonly #table: Table;
  readonly #job: string;

  constructor({ clients, tableName, job }: JobStorage) {
    this.#table = new Table(clients.dynamodb, tableName);
    this.#job = job;
  }

  async get(runId: string): Promise<RunRecord | undefined> {
    const item = await this.#table.get(this.#key(runId));
    if (!item) return undefined;
    const ending = item.ending && JSON.parse(item.ending as string);
    return { ...JSON.parse(item.run as string), status: item.status, revision: item.revision, ending };
  }

  /** Stores a record if there is none yet, or, for a later revision, if nothing has changed since the one before. */
  claim({ status, revision, ending: _, ...run }: RunRecord): Promise<boolean> {
    const item = {
      ...this.#key(run.runId),
      status,
      revision,
      owner: run.owner.arn,
      run: JSON.stringify(run),
      [RUNS_INDEX.partition]: this.#listPartition(status),
      [RUNS_INDEX.sort]: `${new Date(run.startedAt).toISOString()} ${run.runId}`,
    };
    const unchanged: Expression = ["#revision = :before", { ":before": revision - 1 }];
    return this.#table.put(item, revision === 1 ? ["attribute_not_exists(#pk)"] : unchanged);
  }

  /** Sets the status, if this execution still owns the run and the status is one of `from`. */
  mark(runId: string, owner: string, from: readonly RunStatus[], status: RunStatus, ending?: Ending): Promise<boolean> {
    const change = `SET #status = :status, #${RUNS_INDEX.partition} = :list, #revision = #revision + :one`;
    const values: Fields = { ":status": status, ":list": this.#listPartition(status), ":one": 1 };
    const allowed = Object.fromEntries(from.map((before) => [`:${before}`, before]));
    return this.#table.update(
      this.#key(runId),
      ending
        ? [`${change}, #ending = :ending`, { ...values, ":ending": JSON.stringify(ending) }]
        : [`${change} REMOVE #ending`, values],
      [`#owner = :owner AND #status IN (${Object.keys(allowed).join(", ")})`, { ...allowed, ":owner": owner }],
    );
  }

  /** The runs with a status, newest first, starting after a cursor. */
  async *list(status: RunStatus, pageSize: number, after = "~"): AsyncGenerator<RunListing> {
    const condition = `#${RUNS_INDEX.partition} = :list AND #${RUNS_INDEX.sort} < :after`;
    const values = { ":list": this.#listPartition(status), ":after": after };
    for await (const item of this.#table.queryRuns([condition, values], pageSize)) {
      const cursor = item[RUNS_INDEX.sort] as string;
      const gap = cursor.indexOf(" ");
      yield { runId: cursor.slice(gap + 1), status, startedAt: new Date(cursor.slice(0, gap)), cursor };
    }
  }

  #key(runId: string): Key {
    return { pk: runPartition(this.#job, runId), sk: "!run" };
  }

  #listPartition(status: RunStatus): string {
    return `${this.#job}#${status}`;
  }
}

/** The most that a record holds of its run's input, output or failure; with a retention, nothing. */
export function recordInlineBytes(expiresAt: number | undefined): number {
  return expiresAt === undefined ? 8 * 1024 : 0;
}

/** Saves the failure that ended a run, for its record to refer to. */
export function saveFailure(blobs: Blobs, failure: Failure, expiresAt: number | undefined): Promise<Ref> {
  return blobs.save(failure as unknown as Json, recordInlineBytes(expiresAt));
}

/** Whether a run's retention has passed. DynamoDB and S3 delete late, so the clock decides. */
export function isExpired({ expiresAt }: { readonly expiresAt?: number }, now: number): boolean {
  return expiresAt !== undefined && now >= expiresAt;
}

/** The refusal to touch a run whose retention has passed. */
export function runExpired(runId: string): FatalError {
  return new FatalError("RunExpired", `Run "${runId}" has expired, and its id cannot run again. Use a new run id.`);
}

/** The refusal to touch a run that does not exist. */
export function runNotFound(job: string, runId: string): FatalError {
  return new FatalError("RunNotFound", `Job "${job}" has no run "${runId}". List its runs to find the id.`);
}
