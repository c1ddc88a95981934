// What a run remembers about its steps: one entry for each step and item.
import type { Ref } from "./blobs.ts";
import { type Epoch, RANKS, type Rank, type Term } from "./epochs.ts";
import type { Failure } from "./failure.ts";

/** How many characters an entry keeps of an input, and of an error in its history. */
export const PREVIEW_LENGTH = 200;

/** The error of a call whose Lambda died or was cut off, through no known fault of its own. */
export const CUT_SHORT = "CutShort: The call ended without an outcome.";

/** The ids of the items that a step is working on, outermost first; empty outside lists. */
export type ItemPath = readonly string[];

interface Common {
  readonly rank: Rank;
  readonly epoch: Epoch;
  /** Set once the step has finished. */
  readonly done?: true;
}

/** One call of a step's function. */
export interface Call {
  /** Which of the run's executions made it, counting from 1. */
  readonly execution: number;
  readonly startedAt: number;
  readonly ms: number;
  /** The name and the start of the message, if it failed or was cut short. */
  readonly error?: string;
  /** It was still waiting when its execution or round ended, so `ms` is not how long it lasted. */
  readonly open?: true;
}

/** The calls of one execution that a history no longer has, as one: from the start of the first to the end of the last. */
export interface ForgottenCalls extends Omit<Call, "error"> {
  /** The part of `ms` that lay between them. */
  readonly idleMs: number;
  /** How many of them had an error, and how many of those were cut short. */
  readonly errors: number;
  readonly cutShort: number;
}

/** Says that a stage's call has begun, and has no outcome yet. */
export interface Lease {
  /** When the call is over at the latest. */
  readonly until: number;
  /** The process that hosts its function, if that is not Lambda. */
  readonly hostId?: string;
  /** Nothing runs beside it, so it can outlive its execution only if that is stopped or times out. */
  readonly alone?: true;
  /** Its Lambda has made other calls, whose memory may not have been freed. */
  readonly used?: true;
  /** It was given up for an uncaught error that may have been another call's. The next call has the Lambda to itself. */
  readonly suspect?: true;
}

/** The result of a stage, callback, task or `onFailure`, or else its latest call. */
export interface CallEntry extends Common {
  readonly kind: "call";
  /** The number of calls in this generation. */
  readonly calls: number;
  /** The latest calls, oldest first. */
  readonly history: readonly Call[];
  /** The calls before those, oldest first. */
  readonly forgotten?: readonly ForgottenCalls[];
  /** The digest of the input. */
  readonly input: string;
  /** The digest of what the stage needed, if it has `needs`. */
  readonly needs?: string;
  /** The start of the input's JSON, for people. In a list, only a failed item has it. */
  readonly preview?: string;
  /** The input of a call that failed, unless the preview or the item of its list is all of it. */
  readonly given?: Ref;
  readonly value?: Ref;
  readonly failure?: Failure;
  /** When it was written, unless it is a result that a Lambda stored. */
  readonly term?: Term;
  readonly lease?: Lease;
  /** The task token of a callback, and the indices of its item. */
  readonly token?: string;
  readonly item?: readonly number[];
  /** The key of the signal that a `waitFor` is waiting for. */
  readonly signalKey?: string;
}

/** How far a `withRetry` or `poll` has come. Its epoch is that of the round in progress. */
export interface RoundEntry extends Common {
  readonly kind: "round";
  /** The round in progress, counting from 0. */
  readonly round: number;
  /** The term to which `since` and `failures` apply; any other starts with a fresh budget. */
  readonly term: Term;
  readonly since: number;
  readonly failures: readonly number[];
  /** Which policy allowed this round, unless the scope gave up; until it starts, the error to give if it is too late. */
  readonly retry?: { readonly policy: number; readonly delayMs: number; readonly after?: Failure };
  /** Present if the scope is a saga, whose rounds are its attempts. */
  readonly saga?: SagaState;
}

/** What has become of a saga's latest attempt. */
export interface SagaState {
  /** Only a resource is ever releasing, which is when its body has finished. */
  readonly status: "open" | "releasing" | "done" | "undoing" | "undone";
  readonly revision: number;
  /** The id of the attempt's undo log, and its record in the log around it. */
  readonly log: string;
  readonly listed: { readonly log: string; readonly key: string };
  /** The hash of its log, its work and the log that would undo it. A repeat with the same keeps its place there. */
  readonly place?: string;
  /** The attempts of the sagas around it. */
  readonly within: string;
  /** It was complete before this attempt, and nothing has undone that. */
  readonly wasDone?: true;
  /** An earlier attempt has left entries. */
  readonly again?: true;
  /** Once it has finished or failed: in which term, under which epoch, and on an input with which digest. */
  readonly endedIn?: Term;
  readonly under?: Epoch;
  readonly input?: string;
  readonly value?: Ref;
  /** Absent if it was cut off by a stop, or by a failure beside it. */
  readonly failure?: Failure;
}

/** Whether a saga has begun, and is neither complete nor undone. */
export function isUnderWay(state: SagaState | undefined): boolean {
  return state !== undefined && ["open", "releasing", "undoing"].includes(state.status);
}

/** The round that a `withRetry`, `poll`, loop or saga is in. */
export interface Round {
  readonly round: number;
  readonly epoch: Epoch;
  readonly since: number;
  readonly failures: readonly number[];
  /** What it adds to the idempotency keys of the steps in it. */
  readonly salt?: string;
  /** Around an undo step: the generation in its idempotency keys, which is that of the work that it undoes. */
  readonly generation?: number;
  /** The id of the undo log of that attempt of a saga. */
  readonly log?: string;
  /** This is an undo step of that attempt of a saga. */
  readonly undoing?: true;
}

/** Where a step ran: the indices of its items, and the rounds around it by step id. */
export interface Surroundings {
  readonly items: readonly number[];
  readonly rounds: Readonly<Record<string, Round>>;
}

/** A step with an undo, or the acquiring of a resource, has started. */
export interface UndoEntry extends Common, Surroundings {
  readonly kind: "undo";
  readonly revision: number;
  /** The id of the undo log of the attempt that started it. */
  readonly log: string;
  readonly input: Ref;
  readonly output?: Ref;
  /** What the same work gave before it was repeated. */
  readonly earlierOutput?: Ref;
  readonly undone?: true;
  /** The latest generation among the step's stages, if that is not the first. */
  readonly generation?: number;
  /** The hash of its input, salts and generation, and how often a repeat has started the step with others. */
  readonly work: string;
  readonly repeats: number;
  /** Once a repeat has taken its place: the execution in which its undoing began. */
  readonly undoingIn?: number;
}

/** The id under which the `UndoEntry` of an `undo` or a `withResource` is stored. */
export function undoIdOf(step: string): string {
  return `!undo ${step}`;
}

/** The id under which that entry is kept once a repeat of the step, which was other work, has taken its place. */
export function formerUndoIdOf(step: string, work: string): string {
  return `!former ${step} ${work}`;
}

/** Where a loop is. */
export interface Bookmark {
  /** How many rounds have finished, and the input of the next, unless that is the first. */
  round: number;
  input?: Ref;
  /** Of those rounds together: the bytes of their results, and the failures that they absorbed. */
  bytes: number;
  absorbed: number;
  /** The first few of them that absorbed any, which a reader of a long loop would not find. */
  absorbedIn?: readonly number[];
  /** The loop has run before, and its rounds have left entries. */
  readonly again?: true;
}

/** A loop that has begun. It is brought up to date every few rounds, and has the output once it is done. */
export interface LoopEntry extends Common, Readonly<Bookmark> {
  readonly kind: "loop";
  readonly value?: Ref;
}

/** A round has ended. It is kept under the id of the loop, among the entries of the round. */
export interface LoopRoundEntry extends Common {
  readonly kind: "loopRound";
  /** The digest of its input. */
  readonly input: string;
  readonly isLast?: boolean;
  /** The input of the next round, or the output of a `loop`. */
  readonly next?: Ref;
  /** What the body of a `paginate` gave, and its bytes. */
  readonly result?: Ref;
  readonly bytes: number;
  readonly absorbed?: number;
  /** The term in which its fetch gave something that is no page, and the epoch since which it has been fetched again. */
  readonly spoiledIn?: Term;
  readonly floor?: Epoch;
}

/** A result that a later stage needs, or the job's previous output with the run that it is from. */
export interface KeptEntry extends Common {
  readonly kind: "kept";
  readonly value: Ref;
  readonly from?: string;
  readonly datedAt?: number;
}

/** When a `sleep` ends. */
export interface SleepEntry extends Common {
  readonly kind: "sleep";
  readonly until: number;
  /** For a `sleep`, when it began. Format 1 did not store that. */
  readonly since?: number;
  /** For a `sleepUntil`, the digest of the input that gave that time. */
  readonly input?: string;
}

/** A tap has finished or failed, or an `orElse` has settled on its alternative. */
export interface MarkEntry extends Common {
  readonly kind: "mark";
  /** Of a tap that has not finished: why it failed, and the digest of the value, if that can be stored. */
  readonly failure?: Failure;
  readonly input?: string;
}

/** A list that has begun. */
export interface ListEntry extends Common {
  readonly kind: "list";
  readonly term: Term;
  /** The term in which it last finished. That stays while a resume goes through it again. */
  readonly endedIn?: Term;
  readonly length: number;
  /** The digest of the list. */
  readonly input?: string;
  /** Refers to the `Manifest`. Absent if only format 1 has run the list. */
  readonly manifest?: Ref;
  /** Over how many partitions its journal is spread. */
  readonly partitions: number;
  /** The output, once it has finished in this term. */
  readonly value?: Ref;
  /** How many failures were absorbed on the way to that output, if any. */
  readonly absorbed?: number;
  /** How format 1 cut the list, if it ran it. */
  readonly ranges?: { readonly size: number; readonly length: number };
}

/** An item failed, and its list went on. It is kept under the id of the list, among the entries of the item. */
export interface ToleratedEntry extends Common {
  readonly kind: "tolerated";
  readonly term: Term;
  /** The digest of the item. */
  readonly input: string;
  readonly failure: Failure;
}

/** Word from one state of an execution to another. A resume does not need it. */
export interface HandoffEntry extends Common {
  readonly kind: "handoff";
  readonly position: unknown;
  readonly failure?: Failure;
}

/** Anything that a run stores about a step. */
export type Entry =
  | CallEntry
  | RoundEntry
  | SleepEntry
  | MarkEntry
  | ListEntry
  | ToleratedEntry
  | HandoffEntry
  | UndoEntry
  | LoopEntry
  | LoopRoundEntry
  | KeptEntry;

/** The entries of one item, or of the steps outside lists, by step id. */
export type Entries = Record<string, Entry>;

/** Where the entries of some steps are kept. */
export interface EntryStore {
  get<E extends Entry>(step: string, path: ItemPath): Promise<E | undefined>;
  /**
   * Writes an entry unless one of the same or a higher rank is there, and gives the one that stands. With `seen`, it
   * lands only if the stored one is still that; null stands for none.
   */
  put<E extends Entry>(step: string, path: ItemPath, entry: E, seen?: Entry | null): Promise<E>;
}

/** The fields of the entry of a finished step. */
export function finishedIn(epoch: Epoch): Common {
  return { rank: RANKS.finished(epoch), epoch, done: true };
}

/** The key of a step's entry for one item. */
export function entryKey(step: string, path: ItemPath): string {
  return `${step}|${path.join(".")}`;
}

/** The step and the item of an entry's key. */
export function parseEntryKey(key: string): { step: string; path: ItemPath } {
  const [step = "", path] = key.split("|");
  return { step, path: path ? path.split(".") : [] };
}
