// What a run remembers about its steps. One rule settles every race: a write lands only if its rank is higher than
// the stored one's. Ranks are built so that a later attempt beats an earlier, and the first result beats the rest.
import type { Ref } from "./blobs.ts";
import type { Failure } from "./failure.ts";

/** How many characters an entry keeps of an input, and of an error in its history. */
export const PREVIEW_LENGTH = 200;

/** Anything in a ledger. */
export interface Entry {
  readonly rank: string;
  /** The latest of the step's generation and the rounds around it. An entry with an older stamp is void. */
  readonly stamp: string;
  /** Set once the step has finished. */
  readonly done?: true;
}

/** One call of a step's function. */
export interface Call {
  /** Which of the run's executions made it, counting from 1. */
  readonly execution: number;
  readonly startedAt: number;
  readonly ms: number;
  /** The name and the start of the message, if it failed. */
  readonly error?: string;
}

/** The checkpoint of a stage, callback, task or `onFailure`, or its latest call that gave no result. */
export interface StepEntry extends Entry {
  /** The number of calls in this generation. */
  readonly calls: number;
  /** The latest calls, oldest first. */
  readonly history: readonly Call[];
  /** The digest of the input. */
  readonly input: string;
  /** The start of the input's JSON, for people. In a list, only a failed item has it. */
  readonly preview?: string;
  readonly value?: Ref;
  readonly failure?: Failure;
  /** For an unfinished entry: the execution, redrive and rounds in which it was written. */
  readonly visit?: string;
  /** The task token of a callback that is waiting. */
  readonly token?: string;
}

/** How far a `withRetry` or `poll` has come. Its stamp is that of the round in progress. */
export interface RoundEntry extends Entry {
  /** The attempt in progress, counting from 0. */
  readonly round: number;
  /** The execution and redrive to which `since` and `failures` apply; any other starts with a fresh budget. */
  readonly tenure: string;
  readonly since: number;
  readonly failures: readonly number[];
  /** Which policy allowed this round, unless the scope gave up; until it starts, the error to give if it is too late. */
  readonly retry?: { readonly policy: number; readonly delayMs: number; readonly after?: Failure };
}

/** When a `sleep` ends. */
export interface SleepEntry extends Entry {
  readonly until: number;
}

/** How a list was cut into ranges, which a resume must repeat to find their journals. */
export interface ListEntry extends Entry {
  readonly length: number;
  readonly rangeSize: number;
}

/** Where the entries of some steps are kept. */
export interface Ledger {
  get<E extends Entry>(key: string): Promise<E | undefined>;
  /** Writes an entry unless one of the same or a higher rank is there, and gives the one that stands. */
  put<E extends Entry>(key: string, entry: E): Promise<E>;
}

/** A count that sorts as text. */
export function sortable(count: number): string {
  return count.toString(36).padStart(5, "0");
}

/**
 * The stamp of something that began in an execution: a generation, or a round, given with the rounds around it. Rounds
 * order stamps within one execution, whose code cannot change, and the execution orders them across deploys.
 */
export function stampFrom(execution: number, rounds: readonly number[] = []): string {
  return execution === 0 ? "" : [execution, ...rounds].map(sortable).join(".");
}

/** The latest of some stamps. */
export function latest(...stamps: string[]): string {
  return stamps.sort().at(-1) ?? "";
}

/** A rank that compares part by part: the space sorts before every character of a part. */
export function rankFrom(...parts: string[]): string {
  return parts.join(" ");
}

/** The fields of the entry of a finished step, which outranks every unfinished one with its stamp. */
export function finishedAt(stamp: string): Entry {
  return { rank: rankFrom(stamp, "~"), stamp, done: true };
}

/** The rank of the outcome of one visit to a step. A callback's reply and its timeout both take it, so one wins. */
export function outcomeRank(stamp: string, visit: string): string {
  return rankFrom(stamp, visit, " outcome");
}

/** Whether an entry records work that is finished and still counts. */
export function isFinished<E extends Entry>(entry: E | undefined, stamp: string): entry is E & { done: true } {
  return entry?.done === true && entry.stamp >= stamp;
}

/** The key of a step's entry for one item. */
export function entryKey(stepKey: string, items: readonly number[]): string {
  return `${stepKey}|${items.join(".")}`;
}

/** The step and the item of an entry's key. */
export function parseEntryKey(key: string): { stepKey: string; items: number[] } {
  const [stepKey = "", items] = key.split("|");
  return { stepKey, items: items ? items.split(".").map(Number) : [] };
}
