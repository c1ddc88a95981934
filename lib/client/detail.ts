// What `runs` and `show` give. None of it holds a task token or an error's fields.
import type { TimeWindow } from "../pipeline/context.ts";
import type { Acceptance, ResumeProblem, ResumeTerms, RunStatus } from "../store/runs.ts";
import type { RunError } from "./outcome.ts";

/** A run's status. `QUEUED` means that it waits for a place under its job's `concurrency`, for upstream jobs, or for a state folder. */
export type ShownStatus = RunStatus | "QUEUED";

/** An upstream job whose succeeded runs do not cover a window yet. */
export interface UpstreamWait {
  readonly kind: "upstream";
  readonly job: string;
  /** The parts of the window that they leave, oldest first. */
  readonly missing: readonly TimeWindow[];
  /** The job's runs in those parts, which have begun and not succeeded. */
  readonly runIds: readonly string[];
}

/** Something that a run is waiting for. */
export type Wait =
  | { readonly kind: "limit"; readonly name: string; readonly step?: string }
  | { readonly kind: "reply"; readonly name: string; readonly item?: readonly number[] }
  /** `ahead` is the run just ahead in the queue, or for the first in line, those that hold the places. */
  | { readonly kind: "run"; readonly ahead: readonly string[]; readonly key?: string }
  | { readonly kind: "signal"; readonly name: string; readonly key: string; readonly item?: readonly number[] }
  /** A local run of `stepline ui`, while a command has the state folder. With `toStop`, it will only undo and stop. */
  | { readonly kind: "stateFolder"; readonly toStop?: true }
  | UpstreamWait;

/** A run in a few words. */
export interface RunSummary {
  readonly runId: string;
  /** RUNNING only while its execution is. */
  readonly status: ShownStatus;
  /** Absent unless it is waiting for something. */
  readonly waitingFor?: readonly Wait[];
  /** Whether its retention has passed. An expired run keeps its status and dates, and nothing else. */
  readonly expired: boolean;
  readonly startedAt: Date;
  readonly endedAt?: Date;
  readonly processingDate: Date;
  /** 1, and one more for each resume. It is 0 for a scheduled time that waits for upstream jobs, and has no run yet. */
  readonly executionCount: number;
  readonly error?: RunError;
  /** Why the latest resume was refused and what it was asked for, if none has gone ahead since. */
  readonly refusal?: ResumeTerms & { readonly at: Date; readonly problems: readonly ResumeProblem[] };
}

/** The start of a value's stored JSON. */
export interface Preview {
  readonly text: string;
  /** Whether the value may go on after `text`. */
  readonly truncated: boolean;
  /** The size of the whole JSON, where it is known. */
  readonly bytes?: number;
}

/** One of the executions that a run has taken. */
export interface ExecutionDetail {
  /** Counting from 1. */
  readonly number: number;
  readonly executionArn: string;
  readonly startedAt: Date;
}

/**
 * - `NOT_REACHED`: nothing is known of it. The run has not come this far, or took another branch.
 * - `RUNNING`: it is being called, or is between two attempts.
 * - `WAITING`: a callback that has no reply yet, or a `waitFor` with no signal.
 * - `SUCCEEDED`, `FAILED`: how its last call ended.
 * - `HANDLED`: it failed, and an `orElse` or `onFailure` gave a result in its place.
 * - `UNFINISHED`: the run ended while it was under way, or between two rounds of its `poll` or `withRetry`.
 * - `UNDONE`: its saga has run its undo step, or its resource has been released after a failure or a stop.
 * - `NOT_NEEDED`: an undo or release step that the run ended without needing.
 * - `VOIDED`: `--from` or a later round of a `withRetry` or `poll` set its outcome aside, as an undone saga does for a
 *   step with no undo; or it failed and a resume got by without it.
 */
export type StepStatus =
  | "NOT_REACHED"
  | "RUNNING"
  | "WAITING"
  | "SUCCEEDED"
  | "FAILED"
  | "HANDLED"
  | "UNFINISHED"
  | "UNDONE"
  | "NOT_NEEDED"
  | "VOIDED";

/**
 * What a step has done with one item. While the run goes on, `WAITING` has started and has no outcome, and `RUNNING` is
 * between two rounds of a `poll` or `withRetry`. The others are as for a step.
 */
export type ItemStatus = StepStatus;

/** What an index counts: the items of a list, or the rounds of a loop. */
export type Unit = "item" | "round";

/** One call of a step. In a list, all of its calls in one execution, from the first start to the last end. */
export interface Span {
  /** The number of the execution. */
  readonly execution: number;
  readonly startedAt: Date;
  readonly ms: number;
  readonly calls: number;
  readonly failedCalls: number;
  /** The name and the start of the message of a call that failed. */
  readonly error?: string;
  /** Set if the call has no outcome; `ms` is then the time so far. */
  readonly open?: true;
}

/** An item of a list whose last call failed. */
export interface FailedItem {
  /** The item's indices, outermost first. */
  readonly item: readonly number[];
  /** Whether an `orElse` or `onFailure` gave a result in its place, or its list tolerated it and has not failed. */
  readonly handled: boolean;
  readonly attempts: number;
  readonly input?: Preview;
  readonly error: RunError;
}

/** What a step in a list has done with the items. */
export interface ItemCounts {
  /** The items of the lists that have started. A step in a branch or a fallback gets only some of them. */
  readonly total: number;
  /** Set in a loop, whose rounds count as items. */
  readonly areRounds?: true;
  /** Set in a long loop: how many of its rounds were not read, and are in none of these counts. See `LoopDetail`. */
  readonly unreadRounds?: number;
  /** Absent if there are none. */
  readonly undone?: number;
  readonly succeeded: number;
  /** Failed, and no fallback has given a result in their place. */
  readonly failed: number;
  readonly handled: number;
  /** Started, with no outcome, in a run that goes on. */
  readonly waiting: number;
  /** The indices of the first five of those, in list order. Absent if there are none. */
  readonly firstWaiting?: readonly (readonly number[])[];
  /** Between two rounds of a `poll` or `withRetry`, in a run that goes on. Absent if there are none. */
  readonly running?: number;
  /** Either of those when the run ended. Absent if there are none. */
  readonly unfinished?: number;
  /** The same as the step's. */
  readonly retries: number;
  /** Calls that a crash or timeout of their Lambda cut short, through no known fault of theirs, and that were made again. */
  readonly cutShort: number;
  readonly voided: number;
  /** The failed and the handled items, in list order. */
  readonly failures: readonly FailedItem[];
}

/** One use of a step in a run. */
export interface StepDetail {
  /** The name and which use of it this is, such as `load#2`. */
  readonly key: string;
  readonly name: string;
  /** `inline` is a map, tap, test or other unnamed step, listed only if it failed the run. `removed` is not in the code. */
  readonly kind: "stage" | "callback" | "waitFor" | "task" | "inline" | "removed";
  readonly status: StepStatus;
  /** Its recorded calls, over all executions and items. `--from` starts the count again. */
  readonly attempts: number;
  /** The calls after each item's first. Of a callback, a `waitFor` or a step in a `poll`, only those after a failure. Finished work that a resume does again is no retry. */
  readonly retries: number;
  /** The time of all its calls, also those that the timeline no longer has. In a list or a `poll`, with the time between them in each execution. */
  readonly durationMs: number;
  /** Oldest first. A step remembers its last 20 calls for each item. */
  readonly timeline: readonly Span[];
  /** Absent in a list. */
  readonly input?: Preview;
  /** Absent in a list. */
  readonly output?: Preview;
  /** The error of its last call; in a list, of an item that was not handled. */
  readonly error?: RunError;
  /** Present in a list. */
  readonly items?: ItemCounts;
  /** In a loop, what each index of an item counts, outermost first. */
  readonly units?: readonly Unit[];
  /** Set on a step that undoes another, or releases a resource. */
  readonly role?: "undo" | "release";
  /**
   * Set on such a step if it last ran for an earlier attempt of its saga: for how many items or rounds, or else 1. Those
   * that the list or loop no longer has count here and in `attempts`, but not in `items`.
   */
  readonly forEarlierAttempts?: number;
  /** The failure for which it was undone; in a list, the first. Absent after a stop. */
  readonly undoneAfter?: RunError;
  /** The names of its `needs`. */
  readonly needs?: readonly string[];
}

/** A loop with too many rounds to read them all. */
export interface LoopDetail {
  /** Such as "paginate of fetch". */
  readonly name: string;
  /** The indices of the lists and loops around it. */
  readonly item: readonly number[];
  /** How many have begun. */
  readonly rounds: number;
  /** Those that its steps' counts cover, each from one round up to but not including another. */
  readonly read: readonly (readonly [from: number, to: number])[];
  /** The failures that were handled or tolerated in all rounds. Until it ends, the latest few rounds may be missing. */
  readonly absorbed: number;
}

/** The undoing and releasing that a run owes, or would owe if it were stopped. */
export interface Cleanup {
  /** The names of the steps that would do it, in order. That of parallel branches depends on which began last. */
  readonly owed: readonly string[];
  /** Whether it is under way, or was when the run ended. A resume then finishes it first. */
  readonly hasBegun: boolean;
  /** Set if the run was told to stop, and failed before it had cleaned up. Another `stop` does that. */
  readonly isStopPending?: true;
  /** The failure that called for it. */
  readonly cause?: RunError;
}

/** A run and each of its steps. */
export interface RunDetail extends RunSummary {
  readonly job: string;
  /** When its retention passes, if it has one. */
  readonly expiresAt?: Date;
  /** The latest 51, oldest first. */
  readonly executions: readonly ExecutionDetail[];
  /** The problems that resumes were told to go past. */
  readonly accepted?: readonly Acceptance[];
  /** When the last `sleep` that is under way ends. */
  readonly sleepingUntil?: Date;
  /** Set once the run has taken `previous`, with the run whose output that is, if there was one. */
  readonly previous?: { readonly runId?: string };
  readonly cleanup?: Cleanup;
  readonly longLoops?: readonly LoopDetail[];
  readonly input?: Preview;
  /** `JobClient.output` gives the whole value. */
  readonly output?: Preview;
  /** In execution order, then those that the code no longer has. */
  readonly steps: readonly StepDetail[];
}
