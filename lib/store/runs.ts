import { FatalError } from "../pipeline/errors.ts";
import type { Blobs, Ref } from "./blobs.ts";
import type { Json } from "./encoding.ts";
import type { Failure } from "./failure.ts";
import { recordOfFormat1 } from "./format1.ts";
import type { Layout } from "./layout.ts";
import type { JobStorage } from "./run-store.ts";
import { OWNER_ATTRIBUTE, RUNS_INDEX, runPartition } from "./schema.ts";
import { type Expression, type Fields, type Key, type Paging, Table } from "./table.ts";

/** The states of a run. */
export const RUN_STATUSES = ["RUNNING", "SUCCEEDED", "FAILED", "TIMED_OUT", "STOPPED"] as const;

/** The state of a run. */
export type RunStatus = (typeof RUN_STATUSES)[number];

/** Why an edit does not fit the work that a run has finished. */
export type ProblemReason =
  "input" | "items" | "order" | "removed" | "moved" | "config" | "route" | "handled" | "error" | "tap" | "undo";

/** One thing that stands in the way of a resume. */
export interface ResumeProblem {
  readonly reason: ProblemReason;
  /** The key of the step that it is about, which `accept` takes. */
  readonly step: string;
  /** What is wrong, in a sentence or two. */
  readonly message: string;
  /** The stage that `from` takes to run the work again, if there is one. */
  readonly from?: string;
}

/** A problem that a resume was told to go past. */
export interface Acceptance extends Pick<ResumeProblem, "reason" | "step"> {
  /** The execution that did, counting from 1. */
  readonly execution: number;
}

/** What a resume was asked for, besides to go on. */
export interface ResumeTerms {
  readonly from?: readonly string[];
  readonly accept?: readonly string[];
  readonly repair?: boolean;
  readonly unlessStopped?: boolean;
}

/** The latest resume that was refused, if none has gone ahead since. */
export interface RefusedResume {
  readonly at: number;
  readonly executionArn: string;
  /** Refers to the `ResumeProblem`s. */
  readonly problems: Ref;
  readonly terms?: ResumeTerms;
}

/** How many of its earlier executions a run's record keeps. */
export const OWNERS_REMEMBERED = 50;

/** One of the executions that a run has taken. */
export interface Ownership {
  readonly arn: string;
  readonly startedAt: number;
  /** Of an earlier owner, if that is known. */
  readonly endedAt?: number;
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
  /** The job's `concurrency`, as the owner found it. There is a key only if the job has a function for it. */
  readonly concurrencyLimit?: number;
  readonly concurrencyKey?: string;
  /** Identifies the code and config that last ran, and the execution since which they and the amendments have held. */
  readonly code?: string;
  readonly unchangedSince?: number;
  /** The latest execution that was stopped or timed out, whose calls may have outlived it. */
  readonly interrupted?: number;
  /** How many times `--from` or a repair has run finished work again. */
  readonly generation: number;
  readonly layout: Layout;
  /** A state of its owner watches for a stop, so that its sagas can undo first. */
  readonly watched?: true;
  /** The amendments have abandoned sagas, which an execution undoes before it begins. */
  readonly undoesFirst?: true;
  /** Refers to the `Amendments`. */
  readonly amendments?: Ref;
  readonly accepted?: readonly Acceptance[];
  readonly ending?: Ending;
  readonly refusal?: RefusedResume;
  /** Set while the owner is an execution of code that stores format 1. */
  readonly format?: 1;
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

  /** A record, or what `only` some of its attributes hold. */
  async get(runId: string, only?: readonly string[]): Promise<RunRecord | undefined> {
    const item = await this.#table.get(this.#key(runId), only);
    if (!item) return undefined;
    const [run, ending, refusal] = [item.run, item.ending, item.refusal].map(
      (text) => text && JSON.parse(text as string),
    );
    const { status, revision, v } = item;
    return { ...run, ...(v === 1 && recordOfFormat1(run)), status, revision, ending, refusal };
  }

  /** The execution that owns a run, if there is a run. It reads nothing else, so that one who may only start can ask. */
  async ownerOf(runId: string): Promise<string | undefined> {
    return (await this.#table.get(this.#key(runId), [OWNER_ATTRIBUTE]))?.[OWNER_ATTRIBUTE] as string | undefined;
  }

  /** Stores a record if there is none yet, or, for a later revision, if nothing has changed since the one before. */
  claim({
    status,
    revision,
    ending: _ending,
    refusal: _refusal,
    format: _format,
    ...run
  }: RunRecord): Promise<boolean> {
    const item = {
      ...this.#key(run.runId),
      status,
      revision,
      [OWNER_ATTRIBUTE]: run.owner.arn,
      run: JSON.stringify(run),
      [RUNS_INDEX.partition]: this.#listPartition(status),
      [RUNS_INDEX.sort]: `${new Date(run.startedAt).toISOString()} ${run.runId}`,
    };
    const unchanged: Expression = ["#revision = :before", { ":before": revision - 1 }];
    return this.#table.put(item, revision === 1 ? ["attribute_not_exists(#pk)"] : unchanged);
  }

  /** Sets the status, if this execution still owns the run and the status is one of `from`. */
  async mark(
    runId: string,
    owner: string,
    from: readonly RunStatus[],
    status: RunStatus,
    ending?: Ending,
  ): Promise<boolean> {
    const change = `SET #status = :status, #${RUNS_INDEX.partition} = :list, #revision = #revision + :one`;
    const values: Fields = { ":status": status, ":list": this.#listPartition(status), ":one": 1 };
    const allowed = Object.fromEntries(from.map((before) => [`:${before}`, before]));
    const changed = await this.#table.update(
      this.#key(runId),
      ending
        ? [`${change}, #ending = :ending`, { ...values, ":ending": JSON.stringify(ending) }]
        : [`${change} REMOVE #ending`, values],
      [`#owner = :owner AND #status IN (${Object.keys(allowed).join(", ")})`, { ...allowed, ":owner": owner }],
    );
    return changed !== undefined;
  }

  /** Notes why a resume was refused, unless the run has changed since it was looked at. */
  async noteRefusal({ runId, revision }: RunRecord, refusal: RefusedResume): Promise<void> {
    await this.#table.update(
      this.#key(runId),
      ["SET #refusal = :refusal", { ":refusal": JSON.stringify(refusal) }],
      ["#revision = :revision", { ":revision": revision }],
    );
  }

  /** The runs with a status, newest first, starting after a cursor. */
  list(status: RunStatus, pageSize: number, after = "~"): AsyncGenerator<RunListing> {
    return this.#listed(status, after, { pageSize, order: "descending" });
  }

  /** The same, oldest first. */
  listForward(status: RunStatus, after = "0"): AsyncGenerator<RunListing> {
    return this.#listed(status, after, { order: "ascending" });
  }

  async *#listed(status: RunStatus, after: string, paging: Paging): AsyncGenerator<RunListing> {
    const beyond = paging.order === "descending" ? "<" : ">";
    const condition = `#${RUNS_INDEX.partition} = :list AND #${RUNS_INDEX.sort} ${beyond} :after`;
    const values = { ":list": this.#listPartition(status), ":after": after };
    for await (const item of this.#table.queryRuns([condition, values], paging)) {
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
