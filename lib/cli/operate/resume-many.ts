// What `resume` and `repair` do with more than one run.
import type { ResumeManyOptions, ResumeResult, ResumeSummary } from "../../client/index.ts";
import { groupByKind } from "../../client/operate/kinds.ts";
import { EXIT } from "../exit.ts";
import { withDeployment } from "../jobs/deployment.ts";
import { mayHaveRuns, type Project, requireStateFolder } from "../jobs/project.ts";
import { describeFailure } from "../output/failure.ts";
import { counted } from "../output/format.ts";
import { errorJson } from "../output/run-json.ts";
import { note, noteFailure, oneLine, paint, printData } from "../output/terminal.ts";
import { describeRefusals, type ManyCommandOptions, printPlan, selectionOf } from "./plan.ts";

const MOST_KINDS_DESCRIBED = 5;
const WORK = { interrupted: (): string => "Interrupted. Give the same command again to go on." };

const noteResult: ResumeManyOptions["onRun"] = ({ runId, status, message, problems }, { done, total }) => {
  const color = status === "SUCCEEDED" ? paint.green : paint.red;
  const why = message && !problems ? `: ${message}` : "";
  note(color(oneLine(`${runId}  ${status.toLowerCase().replace("_", " ")} (${done} of ${total})${why}`)));
};

function printSummary(project: Project, { runs, total }: ResumeSummary, json: boolean | undefined): void {
  const count = (status: ResumeResult["status"]): number => runs.filter((run) => run.status === status).length;
  const failed = runs.flatMap(({ runId, status, error }) =>
    error && status !== "REFUSED" ? { runId, status, error } : [],
  );
  for (const lines of describeRefusals(project, runs, "was refused")) noteFailure(lines);
  for (const [, [first, ...others]] of groupByKind(failed).slice(0, MOST_KINDS_DESCRIBED)) {
    noteFailure(describeFailure(project, first, project.options.stack === undefined));
    if (others.length > 0) note(`${counted(others.length, "other run")} failed in the same way.`);
  }
  printData(
    json
      ? JSON.stringify({ total, runs: runs.map((run) => ({ ...run, error: errorJson(run.error) })) })
      : `Of ${counted(total, "run")}, ${count("SUCCEEDED")} succeeded, ${failed.length} failed again and ${count("REFUSED")} could not be resumed.`,
  );
  process.exitCode = count("SUCCEEDED") < total ? EXIT.failed : EXIT.succeeded;
}

/** Resumes or repairs the runs that are named or pass a filter, or says what that would do. */
export async function resumeRuns(
  project: Project,
  options: ManyCommandOptions & { readonly dryRun?: boolean },
): Promise<void> {
  const { runIds: [first] = [], concurrency, json, dryRun } = options;
  if (first !== undefined) requireStateFolder(project, first);
  if (dryRun) return printPlan(project, options, (client, which) => client.resumeMany({ ...which, dryRun }));
  const { from, accept, repair } = project.options;
  const which = { ...selectionOf(project, options), from, accept, repair, concurrency };
  if (!mayHaveRuns(project)) return printSummary(project, { runs: [], total: 0 }, json);
  await withDeployment(project, WORK, async ({ client }, signal) => {
    printSummary(project, await client.resumeMany({ ...which, signal, onRun: noteResult }), json);
  });
}
