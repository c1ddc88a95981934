// One scheduled time and its run. The schedule and a backfill both go through here, so neither repeats the other.
import type { TimeWindow } from "../../pipeline/context.ts";
import type { StartRequest } from "../../store/envelope.ts";
import { isExpired, type ResumeProblem, type RunRecord, type RunStatus } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import type { UpstreamWait } from "../detail.ts";
import { awaitOutcome, type RunError, type RunOutcome, runErrorOf } from "../outcome.ts";
import { failureOf, NO_STAGE, reconcile } from "../records.ts";
import { Refusal } from "../refusal.ts";
import { startExecution, startRequest } from "../start.ts";
import { type Calendar, calendarOf } from "./calendar.ts";
import { runIdAt } from "./spans.ts";
import { WindowIndex } from "./windows.ts";

/** A scheduled time. */
export interface Slot {
  /** The time in UTC, such as 2026-03-31T06:00Z. */
  readonly runId: string;
  /** Its date in the job's zone. */
  readonly date: string;
  /** From the previous scheduled time to this one, less what ran under an earlier cron line. */
  readonly window: TimeWindow;
}

/** What became of a scheduled time. */
export interface SlotResult extends Slot {
  /**
   * SKIPPED had already succeeded. EXPIRED can never run again. PLANNED is what a dry run would run. OVERLAPS was not
   * run, because parts of its window succeeded under an earlier cron line and one run cannot leave them out. WAITING
   * was not run, because upstream jobs have not covered its window.
   */
  readonly status: Exclude<RunStatus, "RUNNING"> | "SKIPPED" | "EXPIRED" | "PLANNED" | "OVERLAPS" | "WAITING";
  /** What it is WAITING for. */
  readonly waitingFor?: readonly UpstreamWait[];
  /** The runs of an earlier cron line or zone that did its work, or if it OVERLAPS, part of it. */
  readonly coveredBy?: readonly string[];
  /** Set if its run failed before it had finished a stop. */
  readonly isStopPending?: true;
  /** Why its run failed, timed out or was stopped. */
  readonly error?: RunError;
  /** Why its run was not resumed, if the code does not fit its finished work. */
  readonly problems?: readonly ResumeProblem[];
}

/** How to watch and end a catch-up or a backfill. */
export interface ProgressOptions {
  /** Told of each scheduled time once it has been dealt with. @default nobody is told */
  readonly onProgress?: (result: SlotResult) => void;
  /** Aborting starts no more runs and rejects with the signal's reason. Those started go on. @default none */
  readonly signal?: AbortSignal;
}

/** The slot of a scheduled time. */
export function slotAt(calendar: Calendar, time: number, previous = calendar.before(time)): Slot {
  return {
    runId: runIdAt(time),
    date: calendar.dateOf(time),
    window: { start: new Date(previous), end: new Date(time) },
  };
}

/** The true record of a slot's run, if it has one. */
export async function recordOf(target: Target, { runId }: Slot): Promise<RunRecord | undefined> {
  const record = await target.runs.get(runId);
  return record && (isExpired(record, target.now()) ? record : reconcile(target, record));
}

/** The request that starts a slot's run, or resumes it unless it was stopped. A new run's window is indexed first. */
export async function requestFor(
  target: Target,
  { runId, date, window }: Slot,
  record: RunRecord | undefined,
): Promise<StartRequest> {
  if (!record) {
    const isAlone = calendarOf(target.job).isAloneOnDate(Date.parse(runId));
    const [start, end] = [window.start.getTime(), window.end.getTime()];
    await new WindowIndex(target).add({ runId, start, end, date: isAlone ? date : undefined });
  }
  return startRequest(target, undefined, { runId, window });
}

/** The result of a slot whose run has ended without success. */
export async function endedResult(target: Target, slot: Slot, record: RunRecord): Promise<SlotResult> {
  const failure = await failureOf(target, record);
  const error = failure ? runErrorOf(failure) : { name: record.status, message: "", stage: NO_STAGE };
  return { ...slot, status: record.status as SlotResult["status"], error };
}

/** Sees a slot's run to its end: it waits for one that is running, and otherwise starts, resumes or reruns it. */
export async function finish(
  target: Target,
  slot: Slot,
  record: RunRecord | undefined,
  { signal, rerun }: { readonly signal?: AbortSignal; readonly rerun?: boolean },
): Promise<SlotResult> {
  const { runId } = slot;
  async function run(): Promise<RunOutcome> {
    signal?.throwIfAborted();
    const started =
      record?.status === "RUNNING"
        ? { runId, executionArn: record.owner.arn }
        : await startExecution(target, { ...(await requestFor(target, slot, record)), rerun }, true);
    return awaitOutcome(target, started, signal);
  }
  try {
    const { status, error, isStopPending } = await (target.aroundScheduledRun?.(runId, run) ?? run());
    return { ...slot, status, ...(error && { error }), ...(isStopPending && { isStopPending }) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { code: name, message, problems } = error;
    return {
      ...slot,
      status: "FAILED",
      error: { name, message, stage: NO_STAGE },
      ...(problems.length > 0 && { problems }),
    };
  }
}
