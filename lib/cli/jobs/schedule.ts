// What `catch-up` and `backfill` do and print.

import { count } from "../../client/count.ts";
import type { JobClient } from "../../client/index.ts";
import { type BackfillOptions, type BackfillSummary, backfillSlots } from "../../client/schedule/backfill.ts";
import { calendarOf } from "../../client/schedule/calendar.ts";
import type { Slot, SlotResult } from "../../client/schedule/slot.ts";
import { describeWait } from "../../client/waiting.ts";
import { UsageError } from "../../pipeline/errors.ts";
import type { RunStatus } from "../../store/runs.ts";
import type { JobOptions } from "../arguments/options.ts";
import { EXIT } from "../exit.ts";
import { describeFailure } from "../output/failure.ts";
import { describeRefusal, keepingAnyStop } from "../output/refusal.ts";
import { note, noteFailure, paint, printData } from "../output/terminal.ts";
import { withDeployment } from "./deployment.ts";
import { hasRunsToRead, type Project } from "./project.ts";
import { withRuns } from "./stored-runs.ts";

/** The options of `stepline backfill`. */
export interface BackfillCommandOptions extends JobOptions, BackfillOptions {
  readonly json?: boolean;
}

/** The options of `stepline catch-up`. */
export interface CatchUpCommandOptions extends JobOptions {
  readonly now?: Date;
  readonly json?: boolean;
}

const MOST_FAILURES_DESCRIBED = 3;

const WORK = { interrupted: (): string => "Interrupted. Give the same command again to go on." };

const named = ({ date, runId }: Slot): string => `${date}  ${runId}`;

function listed(runIds: readonly string[]): string {
  return runIds.length > 2 ? `${count(runIds.length, "run")}, ${runIds[0]} to ${runIds.at(-1)}` : runIds.join(" and ");
}

function noteResult(result: SlotResult, place = ""): void {
  const { status, coveredBy, problems, waitingFor } = result;
  const word = problems ? "refused" : status.toLowerCase().replace("_", " ");
  const others = coveredBy ? `${status === "SKIPPED" ? ", done by" : ""} ${listed(coveredBy)}` : "";
  const awaited = waitingFor ? ` for ${waitingFor.map(describeWait).join(" and ")}` : "";
  const color = status === "SUCCEEDED" ? paint.green : status === "SKIPPED" ? paint.dim : paint.red;
  note(color(`${named(result)}  ${word}${others}${awaited}${place}`));
}

function whyNotRun({ runId, date, coveredBy, waitingFor }: SlotResult): string[] {
  if (waitingFor) {
    return [
      ...waitingFor.map((wait) => `${runId} waits for ${describeWait(wait)}.`),
      "Catch that job up, or backfill it for times that its schedule does not owe. Then give this command again.",
    ];
  }
  if (!coveredBy) return [`Run ${runId} has expired, and its id cannot run again.`];
  return [
    `${runId} did not run, because parts of its window succeeded under an earlier schedule: ${listed(coveredBy)}.`,
    `To run the whole window, backfill with --start ${date} --end ${date} --rerun.`,
    "To run only the rest, backfill with the earlier schedule in the job's file.",
  ];
}

async function whyFailed(project: Project, client: JobClient, result: SlotResult): Promise<string[]> {
  const { runId, status, error, problems, isStopPending } = result;
  if (problems) return describeRefusal(await keepingAnyStop(project, client, runId), runId, problems);
  if (!error) return whyNotRun(result);
  return describeFailure(
    project,
    { runId, status: status as RunStatus, error, isStopPending },
    project.options.stack === undefined,
  );
}

function printSummary(summary: object, json: boolean | undefined, text: string): void {
  printData(json ? JSON.stringify(summary, (key, value) => (key === "stack" ? undefined : value), 2) : text);
}

/** Runs the missed times, prints a summary and sets the exit code. */
export async function runCatchUp(project: Project, { now, json, stack }: CatchUpCommandOptions): Promise<void> {
  calendarOf(project.job);
  if (stack !== undefined && now && now.getTime() > Date.now()) {
    throw new UsageError("With --stack, --now cannot be in the future: a time that ran early would not run again.");
  }
  await withDeployment(project, WORK, async ({ client }, signal) => {
    const summary = await client.catchUp({ now, signal, onProgress: noteResult });
    const { succeeded, expired, heldBy, next } = summary;
    for (const result of [...expired, ...(heldBy ? [heldBy] : [])])
      noteFailure(await whyFailed(project, client, result));
    const standing = next ? `Up to date; the next is ${next.runId}.` : `Later times wait for ${heldBy?.runId}.`;
    printSummary(summary, json, `${count(succeeded, "run")} succeeded. ${standing}`);
    process.exitCode = heldBy || expired.length > 0 ? EXIT.failed : EXIT.succeeded;
  });
}

function noteReruns({ continues, covered }: BackfillSummary): void {
  if (covered)
    note(`${count(covered.length, "time")} succeeded under an earlier schedule. --rerun runs such times again.`);
  if (continues) note(`This continues the rerun that began at ${continues.toISOString()} and was interrupted.`);
}

function printPlan(summary: BackfillSummary, json: boolean | undefined): void {
  const { planned, skipped, failed, covered = [] } = summary;
  if (json || planned.length > 0) printSummary(summary, json, planned.map(named).join("\n"));
  for (const result of covered) noteResult(result);
  for (const result of failed) noteResult(result, ", so it would not run");
  noteReruns(summary);
  note(`Would start ${count(planned.length, "run")}, and skip ${skipped} that succeeded.`);
}

async function printBackfill(
  project: Project,
  client: JobClient,
  summary: BackfillSummary,
  { json, rerun }: BackfillCommandOptions,
): Promise<void> {
  const { succeeded, skipped, failed } = summary;
  noteReruns(summary);
  // Each refused run needs a command of its own, whereas one command resumes all the others.
  const [refused, others] = [failed.filter(({ problems }) => problems), failed.filter(({ problems }) => !problems)];
  for (const result of [...refused, ...others.slice(0, MOST_FAILURES_DESCRIBED)])
    noteFailure(await whyFailed(project, client, result));
  if (others.some(({ status }) => status === "FAILED" || status === "TIMED_OUT")) {
    note(`\nTo resume all that failed, give the same command again${rerun ? " without --rerun" : ""}.`);
  }
  const text = `${count(succeeded, "run")} succeeded, ${failed.length} did not, ${skipped} had already succeeded.`;
  printSummary(summary, json, text);
  process.exitCode = failed.length > 0 ? EXIT.failed : EXIT.succeeded;
}

/** Runs or lists the times of a range of dates, prints a summary and sets the exit code. */
export async function runBackfill(project: Project, options: BackfillCommandOptions): Promise<void> {
  const { start, end, dryRun, concurrency, rerun, json } = options;
  const wanted = { start, end, dryRun, concurrency, rerun };
  const slots = (): Generator<Slot> => backfillSlots(project.job, wanted, Date.now());
  let total = 0;
  for (const _ of slots()) total++;
  if (end >= calendarOf(project.job).dateOf(Date.now())) note("Times that have not come yet are left out.");
  if (dryRun && hasRunsToRead(project)) {
    return withRuns(project, async (client) => printPlan(await client.backfill(wanted), json));
  }
  if (dryRun) {
    const [upstream] = project.job.schedule?.after ?? [];
    if (upstream) {
      throw new UsageError(
        `Job "${project.job.name}" comes after "${upstream}", but ${project.stateDir} holds no runs. ` +
          "First catch that job up, or give its --state-dir.",
      );
    }
    const planned = [...slots()].map((slot) => ({ ...slot, status: "PLANNED" }) as const);
    return printPlan({ succeeded: 0, skipped: 0, failed: [], planned }, json);
  }
  let done = 0;
  const onProgress = (result: SlotResult): void => noteResult(result, ` (${++done} of ${Math.max(done, total)})`);
  await withDeployment(project, WORK, async ({ client }, signal) => {
    await printBackfill(project, client, await client.backfill({ ...wanted, onProgress, signal }), options);
  });
}
