import { pool } from "../pipeline/eventually.ts";
import { mergeDescending } from "../store/merge.ts";
import { isExpired, RUN_STATUSES, type RunListing, type RunRecord, type RunStatus } from "../store/runs.ts";
import type { Target } from "./deployment.ts";
import type { RunSummary, ShownStatus } from "./detail.ts";
import { type ErrorFilter, passes } from "./operate/kinds.ts";
import { runErrorOf } from "./outcome.ts";
import { READS_AT_ONCE, requirePageSize } from "./paging.ts";
import { awaitTurnToDescribe } from "./quota.ts";
import { awaitsResume, failureOf, problemsOf, reconcile } from "./records.ts";
import { Refusal } from "./refusal.ts";
import { heldTime } from "./schedule/held.ts";
import { folderWait, SHOWN_STATUSES, waitsOf } from "./waiting.ts";

/** A stretch of time in which runs first started. */
export interface StartedBetween {
  /** The earliest start. @default the first run's */
  readonly since?: Date;
  /** They started before this. @default now */
  readonly until?: Date;
}

/** Which runs to list. */
export interface RunsOptions extends StartedBetween, ErrorFilter {
  /** @default every status */
  readonly status?: ShownStatus;
  /** The most runs on the page, from 1 to 1,000. @default 50 */
  readonly limit?: number;
  /** The `next` of the page before. @default the newest run comes first */
  readonly after?: string;
}

/** Some runs, newest first. */
export interface RunsPage {
  readonly runs: readonly RunSummary[];
  /** The `after` of the next page. Absent on the last. */
  readonly next?: string;
}

const LARGEST_PAGE = 1000;
// The cursor of a scheduled time that has no run yet.
const BEFORE_ALL_RUNS = "9999-12-31T00:00:00.000Z -";

/** A record as callers see it. */
export async function summaryOf(target: Target, record: RunRecord): Promise<RunSummary> {
  const expired = isExpired(record, target.now());
  const failure = expired ? undefined : await failureOf(target, record);
  const problems = expired ? undefined : await problemsOf(target, record);
  const { refusal } = record;
  const isHeld = awaitsResume(target, record, failure);
  const waitingFor = isHeld ? [await folderWait(target, record)] : await waitsOf(target, record);
  return {
    runId: record.runId,
    status: isHeld || waitingFor.some(({ kind }) => kind === "run") ? "QUEUED" : record.status,
    ...(waitingFor.length > 0 && { waitingFor }),
    expired,
    startedAt: new Date(record.startedAt),
    // The two times may be from different clocks, or the end a guess after a kill.
    ...(record.ending && !isHeld && { endedAt: new Date(Math.max(record.ending.endedAt, record.startedAt)) }),
    processingDate: new Date(record.processingDate),
    executionCount: record.executions,
    ...(failure && !isHeld && { error: runErrorOf(failure) }),
    ...(problems && refusal && { refusal: { at: new Date(refusal.at), problems, ...refusal.terms } }),
  };
}

/** DynamoDB orders keys by their UTF-8 bytes, and JavaScript does not. */
function isNewer(cursor: string, other: string): boolean {
  return Buffer.compare(Buffer.from(cursor), Buffer.from(other)) > 0;
}

/** Merges partitions of the index, newest first. A run that moves from one to another meanwhile comes once. */
async function* merge(partitions: readonly AsyncGenerator<RunListing>[], since?: Date): AsyncGenerator<RunListing> {
  let last: string | undefined;
  // RUNNING is read first, so that a run that ends between the reads is not missed by both.
  for await (const listing of mergeDescending(partitions, (a, b) => isNewer(a.cursor, b.cursor))) {
    if (since && listing.startedAt < since) return;
    if (last !== undefined && !isNewer(last, listing.cursor)) continue;
    last = listing.cursor;
    yield listing;
  }
}

/** The next few listings. */
export async function take(listings: AsyncGenerator<RunListing>, count: number): Promise<RunListing[]> {
  const taken: RunListing[] = [];
  while (taken.length < count) {
    const { done, value } = await listings.next();
    if (done) break;
    taken.push(value);
  }
  return taken;
}

/** The statuses of the records of runs that are shown with a status. One that awaits its resume is stored as failed. */
function storedAs({ willResume }: Target, status: ShownStatus | undefined): readonly RunStatus[] {
  if (status === "QUEUED") return willResume ? ["RUNNING", "FAILED"] : ["RUNNING"];
  return status ? [status] : RUN_STATUSES;
}

/** The run as it is now, if it passes the filter. The index lags, so the record decides. */
async function lookUp(target: Target, runId: string, filter: RunsOptions): Promise<RunSummary | undefined> {
  const { status } = filter;
  let record = await target.runs.get(runId);
  // An execution that succeeds says so itself.
  if (record && status !== "SUCCEEDED") record = await reconcile(target, record, awaitTurnToDescribe);
  const run = record && storedAs(target, status).includes(record.status) ? await summaryOf(target, record) : undefined;
  return run?.status === (status ?? run?.status) && passes(run?.error, filter) ? run : undefined;
}

function problemWith(status: ShownStatus | undefined, cursor: string | undefined): string | undefined {
  if (status !== undefined && !SHOWN_STATUSES.includes(status))
    return `A run's status is one of ${SHOWN_STATUSES.join(", ")}, but it is ${JSON.stringify(status)}.`;
  if (cursor !== undefined && !/^\d{4}-[\d:.T-]+Z ./s.test(cursor))
    return "That is not the cursor of a page of runs. Pass the one that the page before gave.";
  return undefined;
}

/** The `next` of a page that ends with a run. */
export function cursorAfter({ cursor }: Pick<RunListing, "cursor">): string {
  return Buffer.from(cursor).toString("base64url");
}

/** What the index lists under some statuses, newest first. Options that make no sense are refused. */
export function listings(
  target: Target,
  statuses: readonly RunStatus[],
  { status, limit = 50, after, since, until }: RunsOptions,
): AsyncGenerator<RunListing> {
  const cursor = after === undefined ? undefined : Buffer.from(after, "base64url").toString();
  const isDate = (date: Date | undefined): boolean =>
    date === undefined || (date instanceof Date && date.toJSON() !== null);
  const problem = [since, until].every(isDate) ? problemWith(status, cursor) : "since and until must be dates.";
  if (problem) throw new Refusal("InvalidInput", problem);
  requirePageSize(limit, LARGEST_PAGE, "runs");
  const [before] = [cursor, until?.toISOString()].sort();
  const pageSize = Math.max(limit + 1, READS_AT_ONCE);
  return merge(
    statuses.map((each) => target.runs.list(each, pageSize, before)),
    since,
  );
}

/** One page of a job's runs. It reads the index and the records on the page, however many runs there are. */
export async function listRuns(target: Target, options: RunsOptions): Promise<RunsPage> {
  const { status, limit = 50 } = options;
  const needsError = !passes(undefined, options);
  const possible = RUN_STATUSES.filter((other) => !needsError || other !== "SUCCEEDED");
  // A run that is listed as RUNNING may have any status by now.
  const statuses = possible.filter((other) => other === "RUNNING" || storedAs(target, status).includes(other));
  // One run beyond the page shows that there is a next.
  const wanted = limit + 1;
  const listed = listings(target, statuses, options);
  const found: { readonly run: RunSummary; readonly cursor: string }[] = [];
  const held = options.after || options.until || needsError ? undefined : await heldTime(target);
  if (held?.queued && (status ?? "QUEUED") === "QUEUED") found.push({ run: held.queued, cursor: BEFORE_ALL_RUNS });
  for (let more = true; more && found.length < wanted; ) {
    const batch = await take(listed, Math.max(wanted - found.length, status || needsError ? READS_AT_ONCE : 0));
    const runs = await pool(batch.length, READS_AT_ONCE, (at) =>
      lookUp(target, (batch[at] as RunListing).runId, options),
    );
    for (const [at, { cursor }] of batch.entries()) if (runs[at]) found.push({ run: runs[at] as RunSummary, cursor });
    more = batch.length > 0;
  }
  const last = found.length > limit ? found[limit - 1] : undefined;
  return {
    runs: found
      .slice(0, limit)
      .map(({ run }) => (run.runId === held?.runId ? { ...run, waitingFor: held.waitingFor } : run)),
    ...(last && { next: cursorAfter(last) }),
  };
}
