import { count } from "../../client/count.ts";
import type { JobClient, RunFilter, RunSummary, ShownStatus } from "../../client/index.ts";
import { plainMessage } from "../../client/plain-message.ts";
import { describeWait, SHOWN_STATUSES } from "../../client/waiting.ts";
import { UsageError } from "../../pipeline/errors.ts";
import type { JobOptions } from "../arguments/options.ts";
import { hasRunsToRead, type Project, requireFailingStage } from "../jobs/project.ts";
import { withRuns } from "../jobs/stored-runs.ts";
import { brief, formatDuration, formatTime, paintStatus, stepLabel } from "./format.ts";
import { errorJson } from "./run-json.ts";
import { printTable } from "./table.ts";
import { note, oneLine, printData } from "./terminal.ts";

/** The options of `stepline runs`. */
export interface RunsOptions extends JobOptions, RunFilter {
  readonly status?: ShownStatus;
  readonly limit: number;
  readonly json?: boolean;
}

const PAGE = 1000;

/** Appends runs to `found` up to the limit, and says whether there are more. */
async function collect(
  client: JobClient,
  { status, limit, since, until, stage, kind }: RunsOptions,
  found: RunSummary[],
): Promise<boolean> {
  let after: string | undefined;
  do {
    const page = await client.runs({
      status,
      since,
      until,
      stage,
      kind,
      after,
      limit: Math.min(PAGE, limit - found.length),
    });
    found.push(...page.runs);
    after = page.next;
  } while (after !== undefined && found.length < limit);
  return after !== undefined;
}

function waitNote({ waitingFor: [first, ...others] = [] }: RunSummary): string | undefined {
  const more = others.length > 0 ? `, and ${others.length} more` : "";
  return first && `waiting for ${oneLine(describeWait(first))}${more}`;
}

function rowOf(run: RunSummary): string[] {
  const { runId, status, expired, startedAt, endedAt, processingDate, error, refusal } = run;
  const failure = error?.stage
    ? `${stepLabel(error.stage, error.item)}: ${brief(plainMessage(error.message))}`
    : brief(error?.name ?? "");
  return [
    oneLine(runId),
    paintStatus(status),
    run.executionCount > 0 ? formatTime(startedAt) : "",
    endedAt ? formatDuration(endedAt.getTime() - startedAt.getTime()) : "",
    formatTime(processingDate),
    expired ? "expired" : [waitNote(run), refusal && "resume refused", failure].filter(Boolean).join("; "),
  ];
}

/** Prints a job's runs, newest first. */
export async function printRuns(project: Project, options: RunsOptions): Promise<void> {
  const { status, stage, kind, json } = options;
  requireFailingStage(project, stage);
  if (status !== undefined && !SHOWN_STATUSES.includes(status)) {
    throw new UsageError(`--status is one of ${SHOWN_STATUSES.join(", ")}, but it is "${status}".`);
  }
  const found: RunSummary[] = [];
  const hasMore = hasRunsToRead(project) && (await withRuns(project, (client) => collect(client, options, found)));
  if (json) printData(JSON.stringify(found.map((run) => ({ ...run, error: errorJson(run.error) }))));
  else if (found.length > 0) printTable(["RUN", "STATUS", "STARTED", "TOOK", "DATE", "NOTE"], found.map(rowOf));
  else
    note(`Job ${project.job.name} has no ${(stage ?? kind) !== undefined ? "such " : status ? `${status} ` : ""}runs.`);
  if (hasMore) note(`Listed the newest ${count(found.length, "run")}. Raise --limit for more.`);
}
