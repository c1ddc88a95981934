// What `plan` prints, and a dry run of many resumes.
import type { JobClient, PlannedRun, PlanOptions, ResumeProblem, RunSelection, RunsPlan } from "../../client/index.ts";
import { FAILED } from "../../client/operate/selection.ts";
import type { JobOptions, RunFilterOptions } from "../arguments/options.ts";
import { EXIT } from "../exit.ts";
import { mayHaveRuns, type Project, requireFailingStage } from "../jobs/project.ts";
import { withRuns } from "../jobs/stored-runs.ts";
import { counted, paintStatus, useLabel } from "../output/format.ts";
import { describeRefusal } from "../output/refusal.ts";
import { printTable } from "../output/table.ts";
import { note, oneLine, paintResult, printData, printResult } from "../output/terminal.ts";
import { resumeConfig } from "./run-config.ts";

/** The options of a command on many runs. */
export interface ManyCommandOptions extends JobOptions, RunFilterOptions {
  readonly runIds?: readonly string[];
  readonly concurrency?: number;
  readonly json?: boolean;
}

const VERDICTS = {
  resume: paintResult.green("go on"),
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

/** Describes each set of problems once, with commands for all the runs that have it. */
export function describeRefusals(
  project: Project,
  runs: readonly { readonly runId: string; readonly problems?: readonly ResumeProblem[] }[],
  verb: string,
): string[][] {
  const groups = new Map<string, { readonly problems: readonly ResumeProblem[]; readonly runIds: string[] }>();
  for (const { runId, problems = [] } of runs.filter((run) => run.problems?.length)) {
    const key = JSON.stringify(problems.map(({ reason, step, from }) => [reason, step, from]));
    const group = groups.get(key) ?? { problems, runIds: [] };
    groups.set(key, group);
    group.runIds.push(runId);
  }
  return [...groups.values()].map(({ problems, runIds }) => {
    const others = runIds.length > 1 ? `, like ${counted(runIds.length - 1, "other run")}` : "";
    return describeRefusal(project, runIds, problems, `Run ${runIds[0]} ${verb}${others}`);
  });
}

function workOf({ verdict, status, steps, problems, message }: PlannedRun): string {
  if (message !== undefined) return oneLine(message);
  if (verdict === "refuse")
    return oneLine(problems.map(({ reason, step }) => `${useLabel(step)} (${reason})`).join(", "));
  if (verdict === "nothing") return status === "RUNNING" ? "It ends on the code that it began with." : "";
  const running = steps.filter(({ action }) => action === "run");
  const labels = running.map(({ key, items }) => useLabel(key) + (items ? ` (${counted(items.run, "item")})` : ""));
  return labels.length > 0 ? `runs ${labels.join(", ")}` : "calls nothing";
}

function printRuns(project: Project, { runs, refused }: RunsPlan): void {
  printTable(
    ["RUN", "STATUS", "WOULD", "NOTE"],
    runs.map((run) => [oneLine(run.runId), paintStatus(run.status), VERDICTS[run.verdict], workOf(run)]),
  );
  const refusals = describeRefusals(
    project,
    runs.filter(({ verdict }) => verdict === "refuse"),
    "would be refused",
  );
  const going = runs.filter(({ verdict }) => verdict === "resume").length;
  for (const lines of [...refusals, [`${counted(going, "run")} would go on, and ${refused} would be refused.`]])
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
  const which = { ...selection, from, accept, repair };
  const work = (client: JobClient): Promise<RunsPlan> =>
    check(client, { ...which, configOf: (runId) => resumeConfig(project, client, runId) });
  const plan = mayHaveRuns(project) ? await withRuns(project, work) : { runs: [], refused: 0 };
  if (options.json) printData(JSON.stringify(plan));
  else if (plan.runs.length > 0) printRuns(project, plan);
  else {
    const isFiltered = Object.values(selection).some((filter) => filter !== undefined);
    note(`Job ${project.job.name} has no ${isFiltered ? "such" : "unfinished"} runs.`);
  }
  process.exitCode = plan.refused > 0 ? EXIT.failed : EXIT.succeeded;
}
