// Finds the runs that have not succeeded, by status, time and error. It writes nothing, not even what it learns.
import { pool } from "../../pipeline/eventually.ts";
import { reportedFailure } from "../../store/failure.ts";
import { ownerState } from "../../store/owner.ts";
import { isExpired, RUN_STATUSES, type RunListing, type RunStatus } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import { type RunError, runErrorOf } from "../outcome.ts";
import { READS_AT_ONCE } from "../paging.ts";
import { awaitTurnToDescribe } from "../quota.ts";
import { awaitsResume, failureOf, INTERRUPTED, NO_STAGE, unrecordedFailure } from "../records.ts";
import { Refusal } from "../refusal.ts";
import { cursorAfter, listings, type RunsOptions, type StartedBetween, take } from "../runs.ts";
import { type ErrorFilter, type ErrorKind, groupByKind, passes } from "./kinds.ts";

/** Which runs, by how they ended. */
export interface RunFilter extends StartedBetween, ErrorFilter {}

/** Which runs to act on: those that are named, or else those that pass the filter. */
export interface RunSelection extends RunFilter {
  readonly runIds?: readonly string[];
  readonly status?: RunStatus | readonly RunStatus[];
}

/** Which failed runs to group. */
export interface FailuresOptions extends RunFilter, Pick<RunsOptions, "after"> {
  /** The most runs, from 1 to 1,000. @default 100 */
  readonly limit?: number;
}

/** The latest failed runs, by the kind of their error. */
export interface Failures {
  /** The most common first. In each, the newest run is first, and `error` is its error. */
  readonly kinds: readonly (ErrorKind & { readonly runIds: readonly string[] })[];
  /** The `after` of older runs. Absent if there are none. */
  readonly next?: string;
}

/** A run that a selection has found. */
export interface Selected extends RunListing {
  readonly error: RunError;
}

/** The statuses of a run that has ended by itself without success. */
export const FAILED: readonly RunStatus[] = ["FAILED", "TIMED_OUT"];

/** Each costs a DescribeExecution. An older run that died unnoticed is found by listing runs, or by acting on them. */
export const MOST_DOUBTED_IN_A_VIEW = 20;

async function lookUp(target: Target, listing: RunListing, filter: RunFilter): Promise<Selected | undefined> {
  const record = await target.runs.get(listing.runId);
  if (!record || isExpired(record, target.now())) return undefined;
  let [status, failure] = [record.status, await failureOf(target, record)];
  if (status === "RUNNING" && !target.takesAsRunning?.(record.owner.arn)) {
    await awaitTurnToDescribe(target);
    const state = await ownerState(target.clients, target.stateMachineArn, record, target.now());
    status = state.status;
    if (status !== "RUNNING" && status !== "SUCCEEDED") failure = await unrecordedFailure(target, record, state);
  }
  if (awaitsResume(target, record, failure)) return undefined;
  const error = runErrorOf(failure ?? reportedFailure({ Error: status }, NO_STAGE));
  // Ctrl-C replaces the error that a local run was picked for, and the same command must pick it again.
  const wasBeingResumed = error.name === INTERRUPTED && record.executions > 1;
  return passes(error, filter) || wasBeingResumed ? { ...listing, status, error } : undefined;
}

async function select(
  target: Target,
  statuses: readonly RunStatus[],
  options: FailuresOptions,
  { most = Infinity, mostDoubted = Infinity } = {},
): Promise<Selected[]> {
  // A run that is listed as RUNNING may have any status by now.
  const partitions = RUN_STATUSES.filter((status) => status === "RUNNING" || statuses.includes(status));
  const listed = listings(target, partitions, { limit: 100, ...options });
  const found: Selected[] = [];
  let doubted = 0;
  for (let more = true; more && found.length < most; ) {
    const batch = await take(listed, Math.min(Math.max(most - found.length, READS_AT_ONCE), 100));
    const worthReading = batch.filter(({ status }) => status !== "RUNNING" || ++doubted <= mostDoubted);
    const runs = await pool(worthReading.length, READS_AT_ONCE, (at) =>
      lookUp(target, worthReading[at] as RunListing, options),
    );
    found.push(
      ...(runs as (Selected | undefined)[]).filter((run): run is Selected => !!run && statuses.includes(run.status)),
    );
    more = batch.length > 0;
  }
  return found;
}

/** The ids of the runs of a selection: as given, or else oldest first. `usual` are the statuses if it has none. */
export async function selectRuns(
  target: Target,
  selection: RunSelection,
  usual: readonly RunStatus[],
): Promise<string[]> {
  const { runIds, status, since, until, stage, kind } = selection;
  if (runIds) {
    if ([status, since, until, stage, kind].every((filter) => filter === undefined)) return [...new Set(runIds)];
    throw new Refusal("InvalidInput", "Name the runs or filter them, but not both.");
  }
  const statuses = [status ?? usual].flat();
  const unknown = statuses.find((each) => !RUN_STATUSES.includes(each));
  if (unknown !== undefined)
    throw new Refusal(
      "InvalidInput",
      `Runs are picked by one of ${RUN_STATUSES.join(", ")}, not by ${JSON.stringify(unknown)}.`,
    );
  const found = await select(target, statuses, { since, until, stage, kind });
  return found.map(({ runId }) => runId).reverse();
}

/** The latest runs that failed or timed out, newest first, and the `after` of older ones. */
export async function latestFailed(
  target: Target,
  options: FailuresOptions,
): Promise<{ readonly runs: readonly Selected[]; readonly next?: string }> {
  const { limit = 100 } = options;
  const found = await select(
    target,
    FAILED,
    { ...options, limit },
    { most: limit + 1, mostDoubted: MOST_DOUBTED_IN_A_VIEW },
  );
  const runs = found.slice(0, limit);
  return { runs, ...(found.length > limit && { next: cursorAfter(runs.at(-1) as Selected) }) };
}

/** Groups the latest runs that failed or timed out. */
export async function groupFailures(target: Target, options: FailuresOptions): Promise<Failures> {
  const { runs, next } = await latestFailed(target, options);
  return {
    kinds: groupByKind(runs).map(([kind, members]) => ({ ...kind, runIds: members.map(({ runId }) => runId) })),
    ...(next && { next }),
  };
}
