// A job at a glance, and a page of its runs at a glance.
import { pool } from "../../pipeline/eventually.ts";
import { ticketHolders } from "../../store/queue.ts";
import { isExpired, type RunListing, type RunStatus } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import type { RunSummary, ShownStatus, StepDetail } from "../detail.ts";
import { READS_AT_ONCE } from "../paging.ts";
import { awaitTurnToDescribe } from "../quota.ts";
import { isHeld, reconcile } from "../records.ts";
import { listings, listRuns, summaryOf, take } from "../runs.ts";
import { peek } from "../schedule/advance.ts";
import { calendarOf } from "../schedule/calendar.ts";
import { findingsOf, planFor, readRun } from "../show/reading.ts";
import { configFor, type RunsConfig } from "./many.ts";
import { FAILED, MOST_DOUBTED_IN_A_VIEW } from "./selection.ts";

/** How a job stands. */
export interface JobStatus {
  readonly job: string;
  /** Newest first. */
  readonly recent: readonly RunSummary[];
  /** Like `failed`, counted up to 1,000. */
  readonly running: number;
  /** The runs that wait for their turn. They are not among the `running`. */
  readonly queued: number;
  /** The runs that have failed or timed out, and have not been resumed to success. */
  readonly failed: number;
  readonly moreFailed: boolean;
  /** Of those that succeeded, the run that started last. */
  readonly lastSucceeded?: RunSummary;
  /** Present if the job has a schedule. */
  readonly schedule?: {
    /** The next time that has not come yet. */
    readonly next: Date;
    /** The oldest time that has come and has not succeeded. */
    readonly owedSince?: Date;
    /** How long ago that came; 0 if no time is owed. */
    readonly lateMs: number;
  };
}

/** The status of each step of a run. An expired run, or an id that has no run, has no steps. */
export interface StepStatuses {
  readonly runId: string;
  readonly steps: readonly Pick<StepDetail, "key" | "name" | "status">[];
}

const MOST_COUNTED = 1000;

/** How many of the runs that are listed as failed only await their resume. */
async function countHeld(target: Target, failed: readonly RunListing[]): Promise<number> {
  if (!target.mayResumeAny?.()) return 0;
  const held = await pool(failed.length, READS_AT_ONCE, async (at) => {
    const record = await target.runs.get((failed[at] as RunListing).runId);
    return record && isHeld(target, record);
  });
  return held.filter(Boolean).length;
}

/** How many runs are running, queued and failed. One that died without a word is still listed as running. */
async function counts(
  target: Target,
  recent: readonly RunSummary[],
): Promise<[running: number, queued: number, failed: number]> {
  const listed = (statuses: readonly RunStatus[]): Promise<RunListing[]> =>
    take(listings(target, statuses, { limit: MOST_COUNTED }), MOST_COUNTED + 1);
  const [running, failed] = await Promise.all([listed(["RUNNING"]), listed(FAILED)]);
  const inLine = running.length > 0 ? await ticketHolders(target.storage, MOST_COUNTED) : undefined;
  const statuses = await pool(running.length, READS_AT_ONCE, async (at): Promise<ShownStatus> => {
    const { runId } = running[at] as RunListing;
    const known = recent.find((run) => run.runId === runId);
    if (known) return known.status;
    const stored = at < MOST_DOUBTED_IN_A_VIEW ? await target.runs.get(runId) : undefined;
    const record = stored && (await reconcile(target, stored, awaitTurnToDescribe));
    if (record && (await isHeld(target, record))) return "QUEUED";
    const status = record?.status ?? "RUNNING";
    return status === "RUNNING" && inLine?.has(runId) ? "QUEUED" : status;
  });
  const among = (wanted: readonly ShownStatus[]): number =>
    (statuses as ShownStatus[]).filter((status) => wanted.includes(status)).length;
  const held = await countHeld(target, failed);
  return [among(["RUNNING"]), among(["QUEUED"]) + held, failed.length + among(FAILED) - held];
}

async function lastSuccess(target: Target): Promise<RunSummary | undefined> {
  const [listing] = await take(listings(target, ["SUCCEEDED"], { limit: 1 }), 1);
  const record = listing && (await target.runs.get(listing.runId));
  return record && summaryOf(target, record);
}

async function standing(target: Target): Promise<JobStatus["schedule"]> {
  const calendar = calendarOf(target.job);
  const { behindMs, slot } = await peek(target, calendar);
  return {
    next: new Date(calendar.after(target.now())),
    ...(behindMs > 0 && { owedSince: new Date(Date.parse(slot.runId)) }),
    lateMs: behindMs,
  };
}

/** A job's latest runs, its counts and its lateness. It takes as long however many runs there are. */
export async function jobStatus(target: Target, limit: number): Promise<JobStatus> {
  // First, since it corrects the records of runs that have died.
  const { runs: recent } = await listRuns(target, { limit });
  const [[running, queued, failed], lastSucceeded, schedule] = await Promise.all([
    counts(target, recent),
    lastSuccess(target),
    target.job.schedule && standing(target),
  ]);
  return {
    job: target.job.name,
    recent,
    running: Math.min(running, MOST_COUNTED),
    queued: Math.min(queued, MOST_COUNTED),
    failed: Math.min(failed, MOST_COUNTED),
    moreFailed: failed > MOST_COUNTED,
    ...(lastSucceeded && { lastSucceeded }),
    ...(schedule && { schedule }),
  };
}

/** Like `show` for each run, with no values. */
export async function stepStatuses(
  target: Target,
  runIds: readonly string[],
  options: RunsConfig,
): Promise<StepStatuses[]> {
  const found = await pool(runIds.length, READS_AT_ONCE, async (at): Promise<StepStatuses> => {
    const runId = runIds[at] as string;
    const record = await target.runs.get(runId);
    if (!record || isExpired(record, target.now())) return { runId, steps: [] };
    const plan = planFor(target.job, { config: await configFor(options, runId) });
    const { steps } = await readRun(target, plan, await reconcile(target, record, awaitTurnToDescribe));
    return {
      runId,
      steps: steps.map((facts) => ({ key: facts.key, name: facts.name, status: findingsOf(facts).status })),
    };
  });
  return found as StepStatuses[];
}
