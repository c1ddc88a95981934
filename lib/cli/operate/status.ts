import { count } from "../../client/count.ts";
import { createClients, type Failures, JobClient, type JobStatus, type RunSummary } from "../../client/index.ts";
import { withPendingStop } from "../../client/pending-stop.ts";
import { deploymentsIn, explainAwsError, neededId } from "../../client/stack.ts";
import { reachCloud } from "../../local/cloud/index.ts";
import { localConnection } from "../../local/deploy.ts";
import { UsageError } from "../../pipeline/errors.ts";
import type { AwsClients } from "../../store/aws.ts";
import { DEFAULT_STATE_DIR } from "../arguments/options.ts";
import { heldIn } from "../jobs/held-runs.ts";
import { hasRunsToRead, openProjects } from "../jobs/project.ts";
import { commandLine } from "../output/command-line.ts";
import { formatDuration, formatTime, kindLabel, paintStatus } from "../output/format.ts";
import { errorJson } from "../output/run-json.ts";
import { printTable } from "../output/table.ts";
import { note, oneLine, paintResult, printData, printResult } from "../output/terminal.ts";
import { type KnownJob, outlinedJob, rememberedJobs } from "./known-jobs.ts";
import { pendingStopLine } from "./runs-left.ts";

/** The options of `stepline status`. */
export interface StatusCommandOptions {
  readonly stack?: readonly string[];
  readonly stateDir?: string;
  readonly json?: boolean;
}

interface Found {
  readonly known: KnownJob;
  readonly status: JobStatus;
  readonly failures: Failures;
  /** Those of the failed runs that have a pending stop. */
  readonly stopping: readonly string[];
}

type Named = readonly KnownJob[];

const MOST_GROUPED = 500;
const MOST_KINDS = 10;
const MOST_STOPS = 5;
const MARKS = { SUCCEEDED: "✓", FAILED: "✗", TIMED_OUT: "✗", STOPPED: "■", RUNNING: "…", QUEUED: "…" };

async function look(known: KnownJob, client: JobClient): Promise<Found> {
  const status = await client.status();
  const failures = await client.failures({ limit: MOST_GROUPED });
  const failed = failures.kinds.flatMap(({ runIds }) => runIds);
  return { known, status, failures, stopping: await withPendingStop(client.target, failed) };
}

async function lookInStack(stack: string, named: Named, clients: AwsClients): Promise<Found[]> {
  const deployments = await deploymentsIn(stack, {});
  const found = deployments.flatMap((deployment) => {
    const { steplineJob: name, schedule } = deployment;
    const given = named.find(({ job }) => job.name === name);
    if (!given && named.length > 0) return [];
    const { job = outlinedJob(name, schedule), file = "FILE" } = given ?? {};
    const options = { job: name, stack, id: neededId(deployment, deployments) };
    return look({ job, file, options }, new JobClient(job, { ...deployment, clients }));
  });
  if (found.length > 0) return Promise.all(found).catch((error) => Promise.reject(explainAwsError(error)));
  throw new UsageError(`Stack "${stack}" has ${named.length > 0 ? "none of these jobs" : "no jobs"}.`);
}

async function lookInStacks(stacks: readonly string[], named: Named): Promise<Found[]> {
  // With one set of clients, all the jobs together keep to the account's rates.
  const clients = createClients();
  return (await Promise.all(stacks.map((stack) => lookInStack(stack, named, clients)))).flat();
}

async function lookLocally(given: string | undefined, named: Named): Promise<Found[]> {
  const stateDir = given ?? DEFAULT_STATE_DIR;
  if (!hasRunsToRead({ options: { stateDir: given }, stateDir })) return [];
  const jobs = named.length > 0 ? named : rememberedJobs(stateDir);
  const cloud = await reachCloud({ stateDir });
  try {
    const found = jobs.map(({ job, file, options: { job: picked } }) => {
      const isOneOfSeveral = jobs.some((other) => other.file === file && other.job !== job);
      const options = { stateDir: given, job: isOneOfSeveral ? job.name : picked };
      return look({ job, file, options }, new JobClient(job, { ...localConnection(cloud, job), ...heldIn(stateDir) }));
    });
    return await Promise.all(found);
  } finally {
    await cloud.close();
  }
}

function nameOf({ job, options: { stack, id } }: KnownJob): string {
  return oneLine([stack, id ?? job.name].filter(Boolean).join("/"));
}

function scheduleOf({ schedule }: JobStatus): string {
  if (!schedule) return "";
  const { next, owedSince, lateMs } = schedule;
  return owedSince
    ? paintResult.red(`${formatDuration(lateMs)} late, since ${formatTime(owedSince)}`)
    : `next at ${formatTime(next)}`;
}

function rowOf({ known, status }: Found): string[] {
  const { recent, running, queued, failed, moreFailed, lastSucceeded } = status;
  return [
    nameOf(known),
    recent.map((run) => paintStatus(run.status, MARKS[run.status])).join(""),
    lastSucceeded ? formatTime(lastSucceeded.endedAt ?? lastSucceeded.startedAt) : "never",
    queued > 0 ? `${running} (+${queued} queued)` : String(running),
    failed > 0 ? paintResult.red(`${failed}${moreFailed ? "+" : ""}`) : "0",
    scheduleOf(status),
  ];
}

function printFailures({ known, failures: { kinds, next }, stopping }: Found): void {
  const [commonest] = kinds;
  if (!commonest) return;
  const failed = kinds.reduce((sum, { runIds }) => sum + runIds.length, 0);
  const runs = count(failed, "failed run");
  printResult(
    `\n${paintResult.bold(nameOf(known))}: ${next ? "the latest " : ""}${runs}, with ${count(kinds.length, "kind")} of error`,
  );
  printTable(
    ["KIND", "RUNS", "LATEST", "STAGE", "ERROR"],
    kinds
      .slice(0, MOST_KINDS)
      .map((kind) => [
        kind.kind,
        String(kind.runIds.length),
        oneLine(kind.runIds[0] ?? ""),
        oneLine(kind.stage),
        kindLabel(kind),
      ]),
  );
  const more = kinds.length - MOST_KINDS;
  if (more > 0) printResult(`and ${count(more, "more kind")} of error, which --json lists`);
  const resuming = [
    `Once the cause is fixed, resume ${stopping.length > 0 ? "the others" : "them"} with this, or only some with --kind:`,
    `  ${commandLine(known, "resume", [], ["--status", "failed"])}`,
  ];
  printResult(
    [
      "Look at one with:",
      `  ${commandLine(known, "show", commonest.runIds.slice(0, 1))}`,
      ...stopping.slice(0, MOST_STOPS).map((runId) => pendingStopLine(known, runId)),
      ...(stopping.length > MOST_STOPS
        ? [`A stop is pending in ${count(stopping.length - MOST_STOPS, "more run")}.`]
        : []),
      ...(failed > stopping.length ? resuming : []),
    ].join("\n"),
  );
}

function jsonOf({ known: { options }, status, failures }: Found): object {
  const run = (summary: RunSummary): object => ({ ...summary, error: errorJson(summary.error) });
  const kinds = failures.kinds.map((kind) => ({ ...kind, error: errorJson(kind.error) }));
  return { stack: options.stack, id: options.id, ...status, recent: status.recent.map(run), failures: kinds };
}

/** Prints a line for each job, and then the kinds of error that its runs have failed with. */
export async function printStatus(
  files: readonly string[],
  { stack, stateDir, json }: StatusCommandOptions,
): Promise<void> {
  const named: KnownJob[] = [];
  for (const file of files) named.push(...(await openProjects(file, {})));
  const found = await (stack ? lookInStacks(stack, named) : lookLocally(stateDir, named));
  if (json) return printData(JSON.stringify(found.map(jsonOf)));
  if (found.length === 0)
    return note(
      `No job has run in ${oneLine(stateDir ?? DEFAULT_STATE_DIR)}. For deployed jobs give --stack, and for another folder --state-dir.`,
    );
  printTable(["JOB", "LATEST RUNS", "LAST SUCCESS", "RUNNING", "FAILED", "SCHEDULE"], found.map(rowOf));
  for (const job of found) printFailures(job);
}
