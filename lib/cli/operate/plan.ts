// What `plan` prints, and a dry run of many resumes.

import { count } from "../../client/count.ts";
import type { JobClient, PlannedRun, PlanOptions, RunSelection, RunsPlan } from "../../client/index.ts";
import { FAILED } from "../../client/operate/selection.ts";
import { describePendingStop } from "../../client/story.ts";
import type { JobOptions } from "../arguments/options.ts";
import { EXIT } from "../exit.ts";
import { hasRunsToRead, type Project, requireFailingStage } from "../jobs/project.ts";
import { withRuns } from "../jobs/stored-runs.ts";
import { paintStatus, useLabel } from "../output/format.ts";
import { describeRepeats, describeRepeatsIn, listRunning } from "../output/resume-words.ts";
import { printTable } from "../output/table.ts";
import { note, oneLine, paintResult, printData, printResult } from "../output/terminal.ts";
import { describeRefusals, narrowToRefusal, type PickingOptions } from "./refusals.ts";
import { resumeConfig } from "./run-config.ts";

/** The options of a command on many runs. */
export interface ManyCommandOptions extends JobOptions, PickingOptions {
  readonly json?: boolean;
}

const VERDICTS = {
  resume: paintResult.green("go on"),
  fail: paintResult.yellow("go on, and fail"),
  refuse: paintResult.red("be refused"),
  nothing: paintResult.dim("be left alone"),
};

/** The runs that a command is about. Here `failed` also means timed out, as it does in `status`. */
export function selectionOf(
  project: Project,
  { runIds, status, since, until, stage, kind }: ManyCommandOptions,
): RunSelection {
  requireFailingStage(project, stage);
  return { runIds, since, until, stage, kind, status: status?.flatMap((each) => (each === "FAILED" ? FAILED : each)) };
}

function workOf(run: PlannedRun): string {
  const { verdict, status, problems, message, failsWith } = run;
  if (message !== undefined) return oneLine(message);
  if (verdict === "refuse")
    return oneLine(problems.map(({ reason, step }) => `${useLabel(step)} (${reason})`).join(", "));
  if (verdict === "nothing") return status === "RUNNING" ? "It ends on the code that it began with." : "";
  if (failsWith) return oneLine(failsWith);
  const running = listRunning(run);
  return running ? `runs ${running}` : "calls nothing";
}

function noteOf(run: PlannedRun): string {
  const more = [describeRepeats(run), run.isStopPending && !run.message && describePendingStop()].filter(Boolean);
  return more.length > 0 ? `${workOf(run)}. ${more.join(" ")}` : workOf(run);
}

function printRuns(project: Project, options: PickingOptions, { runs, refused }: RunsPlan): void {
  printTable(
    ["RUN", "STATUS", "WOULD", "NOTE"],
    runs.map((run) => [
      oneLine(run.runId),
      paintStatus(run.status),
      VERDICTS[run.failsWith ? "fail" : run.verdict],
      noteOf(run),
    ]),
  );
  const refusals = describeRefusals(
    project,
    options,
    runs.map((run) => (run.verdict === "refuse" ? run : { runId: run.runId })),
    "would be refused",
  );
  const going = runs.filter(({ verdict }) => verdict === "resume").length;
  const failing = runs.filter(({ failsWith }) => failsWith).length;
  const doomed = failing > 0 ? ` (${count(failing)} only to fail)` : "";
  const total = `${count(going, "run")} would go on${doomed}, and ${refused} would be refused.`;
  const stopping = runs.filter(({ verdict, isStopPending }) => verdict === "resume" && isStopPending).length;
  const leftOut = `Of those that would go on, ${stopping} ${stopping === 1 ? "has" : "have"} a pending stop, which a resume of many runs leaves out.`;
  for (const lines of [...refusals, [total, stopping > 0 ? leftOut : [], describeRepeatsIn(runs) ?? []].flat()])
    printResult(["", ...lines].join("\n"));
}

/** Checks some runs against the code in the file, and exits with 1 if any would be refused. */
export async function printPlan(
  project: Project,
  options: ManyCommandOptions,
  check: (client: JobClient, which: PlanOptions) => Promise<RunsPlan>,
): Promise<void> {
  const { from, accept, repair } = project.options;
  const selection = selectionOf(project, options);
  const work = async (client: JobClient): Promise<RunsPlan> => {
    const which = await narrowToRefusal(project, client, selection, options.refusal);
    return check(client, { ...which, from, accept, repair, configOf: (runId) => resumeConfig(project, client, runId) });
  };
  const plan = hasRunsToRead(project) ? await withRuns(project, work) : { runs: [], refused: 0 };
  if (options.json) printData(JSON.stringify(plan));
  else if (plan.runs.length > 0) printRuns(project, options, plan);
  else {
    const isFiltered = [...Object.values(selection), options.refusal].some((filter) => filter !== undefined);
    note(`Job ${project.job.name} has no ${isFiltered ? "such" : "unfinished"} runs.`);
  }
  process.exitCode = plan.refused > 0 ? EXIT.failed : EXIT.succeeded;
}
