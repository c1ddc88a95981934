// What `resume` and `repair` do with more than one run.

import { count } from "../../client/count.ts";
import type { JobClient, ResumeManyOptions, ResumeResult, ResumeSummary } from "../../client/index.ts";
import { groupByKind } from "../../client/operate/kinds.ts";
import type { Tally } from "../../client/operate/many.ts";
import { FAILED, selectRuns } from "../../client/operate/selection.ts";
import { countExecutions } from "../../client/operate/takeovers.ts";
import { EXIT } from "../exit.ts";
import { withDeployment } from "../jobs/deployment.ts";
import { hasRunsToRead, type Project, requireStateFolder } from "../jobs/project.ts";
import { describeFailure } from "../output/failure.ts";
import { errorJson } from "../output/run-json.ts";
import { note, noteFailure, oneLine, paint, printData } from "../output/terminal.ts";
import { type ManyCommandOptions, printPlan, selectionOf } from "./plan.ts";
import { describeRefusals, narrowToRefusal } from "./refusals.ts";
import { describePassedBy, describeRunsLeft, isRepeatable, type RunsLeft } from "./runs-left.ts";

const MOST_KINDS_DESCRIBED = 5;

function noteResult({ runId, status, message, problems }: ResumeResult, { done, total }: Tally): void {
  const color = status === "SUCCEEDED" ? paint.green : paint.red;
  const why = message && !problems ? `: ${message}` : "";
  note(color(oneLine(`${runId}  ${status.toLowerCase().replace("_", " ")} (${done} of ${total})${why}`)));
}

function printSummary(project: Project, { runs, total }: ResumeSummary, options: ManyCommandOptions): void {
  const { json } = options;
  if (total === 0 && !json) {
    note(`Job ${project.job.name} has no such runs.`);
    return;
  }
  const withStatus = (status: ResumeResult["status"]): number => runs.filter((run) => run.status === status).length;
  const failed = runs.flatMap(({ runId, status, error, isStopPending }) =>
    error && status !== "REFUSED" ? { runId, status, error, isStopPending } : [],
  );
  for (const lines of describeRefusals(project, options, runs, "was refused")) noteFailure(lines);
  for (const [, [first, ...others]] of groupByKind(failed).slice(0, MOST_KINDS_DESCRIBED)) {
    noteFailure(describeFailure(project, first, project.options.stack === undefined));
    if (others.length > 0) note(`${count(others.length, "other run")} failed in the same way.`);
  }
  printData(
    json
      ? JSON.stringify({ total, runs: runs.map((run) => ({ ...run, error: errorJson(run.error) })) })
      : `Of ${count(total, "run")}, ${withStatus("SUCCEEDED")} succeeded, ${failed.length} failed again and ${withStatus("REFUSED")} could not be resumed.`,
  );
  process.exitCode = withStatus("SUCCEEDED") < total ? EXIT.failed : EXIT.succeeded;
}

/** Resumes or repairs the runs that are named or pass a filter, or says what that would do. */
export async function resumeRuns(
  project: Project,
  given: ManyCommandOptions & { readonly dryRun?: boolean },
): Promise<void> {
  // A remedy's command has a `--refusal`, which without a status would take stopped runs too.
  const options: typeof given = given.runIds || given.refusal !== undefined ? given : { status: ["FAILED"], ...given };
  const { runIds: [first] = [], concurrency, refusal, dryRun } = options;
  if (first !== undefined) requireStateFolder(project, first);
  if (dryRun) return printPlan(project, options, (client, which) => client.resumeMany({ ...which, dryRun }));
  const { from, accept, repair } = project.options;
  const selection = selectionOf(project, options);
  if (!hasRunsToRead(project)) return printSummary(project, { runs: [], total: 0 }, options);
  let left: (RunsLeft & { readonly runIds: Set<string> }) | undefined;
  const interrupted = async ({ target }: JobClient): Promise<string> =>
    left && !isRepeatable(project, options)
      ? `Interrupted. ${await describeRunsLeft(project, target, left, options)}`
      : "Interrupted. Give the same command again to go on.";
  await withDeployment(project, { interrupted }, async ({ client }, signal) => {
    const runIds = await selectRuns(client.target, await narrowToRefusal(project, client, selection, refusal), FAILED);
    const passedBy = await describePassedBy(project, client.target, options, runIds);
    left = { runIds: new Set(runIds), before: await countExecutions(client.target, runIds) };
    const onRun: ResumeManyOptions["onRun"] = (result, progress) => {
      // A run that fails because it is interrupted is still to be done.
      if (signal.aborted) return;
      left?.runIds.delete(result.runId);
      noteResult(result, progress);
    };
    const summary = await client.resumeMany({ runIds, from, accept, repair, concurrency, signal, onRun });
    signal.throwIfAborted();
    printSummary(project, summary, options);
    if (passedBy) note(passedBy);
  });
}
