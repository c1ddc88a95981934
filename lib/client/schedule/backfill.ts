import { requireNumber, UsageError } from "../../pipeline/errors.ts";
import type { Job } from "../../pipeline/job.ts";
import { isExpired } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import { isToStop } from "../pending-stop.ts";
import { calendarOf, requireDate } from "./calendar.ts";
import { Coverage, type Owed, ownRun } from "./coverage.ts";
import { openRerun, type Rerun } from "./rerun.ts";
import { endedResult, finish, type ProgressOptions, recordOf, type Slot, type SlotResult, slotAt } from "./slot.ts";
import { spanOf } from "./spans.ts";
import { Upstream } from "./upstream.ts";

// Each run is watched with DescribeExecution, of which an account gets few a second.
const MOST_AT_ONCE = 100;

/** Which dates to run, and how. */
export interface BackfillOptions extends ProgressOptions {
  /** The first date, in the job's zone, as 2026-03-01. It may be before the schedule's `since`. */
  readonly start: string;
  /** The last date, which is included. Times that have not come yet are left out. */
  readonly end: string;
  /** Only says what would run. @default false */
  readonly dryRun?: boolean;
  /** The most runs at once, up to 100. They start oldest first. @default 1 */
  readonly concurrency?: number;
  /** Runs every step again, as a new generation, also on dates that have succeeded. @default false */
  readonly rerun?: boolean;
}

/** What a backfill did. */
export interface BackfillSummary {
  readonly succeeded: number;
  /** How many had already succeeded. */
  readonly skipped: number;
  /** Those among the skipped that succeeded under an earlier cron line or zone, if any, oldest first. */
  readonly covered?: readonly SlotResult[];
  /** The times that failed, timed out, were stopped, have expired, overlap or wait for upstream jobs, oldest first. */
  readonly failed: readonly SlotResult[];
  /** In a dry run, what would run, oldest first. */
  readonly planned: readonly SlotResult[];
  /** When the interrupted rerun that this one continued began. */
  readonly continues?: Date;
}

/** The times of a backfill that have come by `now`, one by one. What is wrong with it is refused at once. */
export function backfillSlots(
  job: Job,
  { start, end, concurrency = 1 }: BackfillOptions,
  now: number,
): Generator<Slot> {
  const calendar = calendarOf(job);
  requireDate("The start of a backfill", start);
  requireDate("The end of a backfill", end);
  if (end < start) throw new UsageError(`A backfill's end, ${end}, is before its start, ${start}. Swap them.`);
  requireNumber("The concurrency of a backfill", concurrency, 1, "whole number");
  if (concurrency > MOST_AT_ONCE) {
    throw new UsageError(`The concurrency of a backfill is at most ${MOST_AT_ONCE}, but it is ${concurrency}.`);
  }
  return (function* (): Generator<Slot> {
    let time = calendar.from(calendar.startOf(start));
    for (; time <= now && calendar.dateOf(time) <= end; time = calendar.after(time)) yield slotAt(calendar, time);
  })();
}

async function fill(
  target: Target,
  owed: Owed,
  again: Rerun | undefined,
  { dryRun, signal }: BackfillOptions,
): Promise<SlotResult> {
  if (owed.covered) return owed.covered;
  const { slot } = owed;
  let { record } = owed;
  if (record && isExpired(record, target.now())) {
    return { ...slot, status: record.status === "SUCCEEDED" && !again ? "SKIPPED" : "EXPIRED" };
  }
  const rerun = await again?.owes(slot, record);
  // A run has one owner at a time, so one that is going must end before it is rerun.
  while (rerun && !dryRun && record?.status === "RUNNING") {
    await finish(target, slot, record, { signal });
    record = await recordOf(target, slot);
  }
  if (record?.status === "SUCCEEDED" && !rerun) return { ...slot, status: "SKIPPED" };
  if (record?.status === "STOPPED") return endedResult(target, slot, record);
  const waitingFor = await new Upstream(target).waitsFor(spanOf(slot.window));
  if (waitingFor.length > 0) return { ...slot, status: "WAITING", waitingFor };
  if (dryRun) return { ...slot, status: "PLANNED" };
  // A rerun would lift a pending stop, which a plain start finishes.
  return finish(target, slot, record, { signal, rerun: rerun && !(await isToStop(target, record)) });
}

/** Runs the scheduled times of some dates. One that fails does not hold the others back. */
export async function backfill(target: Target, options: BackfillOptions): Promise<BackfillSummary> {
  const { start, end, concurrency = 1, dryRun = false, onProgress, signal } = options;
  const slots = backfillSlots(target.job, options, target.now());
  await new Upstream(target).check();
  const rerun = options.rerun ? await openRerun(target, start, end, dryRun) : undefined;
  const summary = { succeeded: 0, skipped: 0, failed: [] as SlotResult[], planned: [] as SlotResult[] };
  const covered: SlotResult[] = [];
  const coverage = new Coverage(target, calendarOf(target.job));

  async function take(slot: Slot): Promise<void> {
    const result = await fill(target, await (rerun ? ownRun(target, slot) : coverage.owed(slot)), rerun, options);
    if (result.status === "SKIPPED" && result.coveredBy) covered.push(result);
    if (result.status === "SUCCEEDED") summary.succeeded++;
    else if (result.status === "SKIPPED") summary.skipped++;
    else summary[result.status === "PLANNED" ? "planned" : "failed"].push(result);
    onProgress?.(result);
  }

  // The workers share one iterator, which an error closes for them all.
  async function work(): Promise<void> {
    for (const slot of slots) {
      signal?.throwIfAborted();
      await take(slot);
    }
  }

  for (const worker of await Promise.allSettled(Array.from({ length: concurrency }, work))) {
    if (worker.status === "rejected") throw worker.reason;
  }
  // A time that waited has not been rerun, and looks no different from one that has.
  if (!summary.failed.some(({ status }) => status === "WAITING")) await rerun?.close();
  for (const results of [summary.failed, summary.planned, covered])
    results.sort((a, b) => a.runId.localeCompare(b.runId));
  return {
    ...summary,
    ...(covered.length > 0 && { covered }),
    ...(rerun?.continues && { continues: rerun.continues }),
  };
}
