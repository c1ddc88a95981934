import { randomUUID } from "node:crypto";
import { type Context, createLog, type Log, type TimeWindow } from "./context.ts";
import type { StageError } from "./errors.ts";
import type { Eventually } from "./eventually.ts";
import type { Semaphore } from "./semaphore.ts";
import type { Site } from "./site.ts";
import type { Stopwatch } from "./stopwatch.ts";

/** Functions that stand in for `task` steps, by name. */
// biome-ignore lint/suspicious/noExplicitAny: each function declares its own input.
export type TaskFunctions = Readonly<Record<string, (input: any) => unknown>>;

/** What an in-process run takes besides its input. */
export interface RunOptions {
  /** @default a random id */
  readonly runId?: string;
  /** @default now */
  readonly processingDate?: Date;
  /** @default none, as in a run that is not scheduled */
  readonly window?: TimeWindow;
  /** Stops the run before its next asynchronous step, and reaches stages as `context.signal`. */
  readonly signal?: AbortSignal;
  /** What `previous()` gives. @default undefined, as in a job's first run */
  readonly previous?: unknown;
  /** Fills each `task`. */
  readonly tasks?: TaskFunctions;
  /** Answers each `callback`, by name. It is called with the token once `send` has finished. */
  readonly replies?: Readonly<Record<string, (token: string) => unknown>>;
  /** Gives the signal of each `waitFor`, by name. It is called with the key. */
  readonly signals?: Readonly<Record<string, (key: string) => unknown>>;
}

/** A step that has started in a saga. */
export interface Started {
  /** Whether it acquires a resource. */
  readonly releases: boolean;
  /** Undoes or releases it. */
  readonly run: () => Eventually;
  finished?: { readonly output: unknown };
  outcome?: { readonly error?: StageError };
}

/** What a saga has started, in order: steps, and the sagas inside it. */
export interface UndoLog extends Map<string, Started | InnerSaga> {}

/** One time that a saga ran in another. The records before `from` are of earlier times, which have their own places. */
interface InnerSaga {
  readonly log: UndoLog;
  readonly from: number;
}

/** Where an in-process run is. */
export interface Frame {
  readonly options: RunOptions;
  readonly runId: string;
  readonly processingDate: Date;
  readonly items: readonly number[];
  /** Identifies the run and the item; a step's key completes the idempotency key. */
  readonly scope: string;
  /** What else tells this work from other work: the inputs of rounds, and the attempts of sagas. */
  readonly salt: string;
  /** The part of that which the rounds give. */
  readonly roundInputs: string;
  readonly input: unknown;
  /** The signal that calls get. That of the options also aborts when work beside them fails in a saga. */
  readonly callSignal: AbortSignal | undefined;
  /** The results that stages need, by site id. An item's inherit from those around it. */
  readonly results: Record<number, unknown> | undefined;
  readonly undoLog?: UndoLog;
  /** The branches or items that must end before a failure beside them goes on. */
  readonly running?: Set<PromiseLike<unknown>>;
  /** Calls so far by step and item. Only something that repeats its steps needs to count. */
  readonly calls: Map<string, number> | undefined;
  /** The semaphore of each list that has failed, keyed like `calls` and present when that is. */
  readonly semaphores: Map<string, Semaphore> | undefined;
  /** The log of each saga, likewise. One that is repeated goes on with its log, and a resource first undoes its last. */
  readonly undoLogs?: Map<string, UndoLog>;
  /** That of the innermost `withRetry` or `poll`. */
  readonly stopwatch?: Stopwatch;
}

const NEVER_ABORTED = new AbortController().signal;

/** The frame in which a run starts. */
export function firstFrame(options: RunOptions, input?: unknown, hasNeeds = false): Frame {
  const { runId = randomUUID(), processingDate = new Date(), signal } = options;
  return {
    options,
    runId,
    processingDate,
    items: [],
    scope: `${runId}/`,
    salt: "",
    roundInputs: "",
    input,
    callSignal: signal,
    results: hasNeeds ? {} : undefined,
    calls: undefined,
    semaphores: undefined,
  };
}

/** A signal that aborts when one of those given does. */
export function eitherSignal(a: AbortSignal | undefined, b: AbortSignal | undefined): AbortSignal | undefined {
  return a && b ? AbortSignal.any([a, b]) : (a ?? b);
}

/** The frame for one item of a list. */
export function itemFrame(frame: Frame, index: number, id: string | number = index): Frame {
  const results = frame.results && Object.create(frame.results);
  return { ...frame, items: [...frame.items, index], scope: `${frame.scope}${id}/`, results };
}

/** The frame for steps that may be called more than once. */
export function countingFrame(frame: Frame): Frame {
  return frame.calls ? frame : { ...frame, calls: new Map(), semaphores: new Map(), undoLogs: new Map() };
}

/** Makes the context of each call of one step. */
export class Contexts {
  readonly #key: string;
  readonly #config: unknown;
  readonly #log: Log;
  readonly #metric: Context["metric"];

  constructor({ key, config, label }: Site) {
    this.#key = key;
    this.#config = config;
    this.#log = createLog((level, message, fields) =>
      console.error("%s %s: %s", level, label, message, ...(fields ? [fields] : [])),
    );
    this.#metric = (name, value, unit = "Count") => console.error("METRIC %s: %s = %d %s", label, name, value, unit);
  }

  /** The context of a call; `counted` is false for maps, taps and tests, whose attempt is always 1. */
  next(frame: Frame, counted: boolean): Context {
    const key = frame.scope + this.#key;
    let attempt = 1;
    if (frame.calls && counted) {
      attempt += frame.calls.get(key) ?? 0;
      frame.calls.set(key, attempt);
    }
    return {
      config: this.#config,
      runId: frame.runId,
      processingDate: frame.processingDate,
      window: frame.options.window,
      attempt,
      idempotencyKey: key + frame.salt,
      signal: frame.callSignal ?? NEVER_ABORTED,
      log: this.#log,
      metric: this.#metric,
    };
  }
}
