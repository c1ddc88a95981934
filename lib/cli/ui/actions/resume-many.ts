import { count } from "../../../client/count.ts";
import type { PlannedRun, ResumeOptions, ResumeProblem, ResumeResult } from "../../../client/index.ts";
import { resumeMany as resumeRuns } from "../../../client/operate/many.ts";
import { latestFailed } from "../../../client/operate/selection.ts";
import { countExecutions, type ExecutionCounts, partByTakeover } from "../../../client/operate/takeovers.ts";
import { isRunningOrHeld, requireRun } from "../../../client/records.ts";
import { type Content, type Html, html } from "../../../client/report/html.ts";
import { summaryOf } from "../../../client/runs.ts";
import { resumeConfig } from "../../operate/run-config.ts";
import { describeRunsLeft } from "../../operate/runs-left.ts";
import { useLabel } from "../../output/format.ts";
import { describeRepeats, describeRepeatsIn, listRunning } from "../../output/resume-words.ts";
import type { Activity } from "../activities.ts";
import { currentProject, type PageJob, urlOf, type Work } from "../page-job.ts";
import { textOf, textsOf } from "../params.ts";
import { notice, runLink, table } from "../views/parts.ts";
import type { Action } from "./action.ts";
import { clientOfMany } from "./many-runs.ts";
import { checkedCode, requestOf, waysForward } from "./resume.ts";

// More would take minutes to check, and could not be read through.
const MOST_RUNS = 500;
const ORDER = ["refuse", "nothing", "resume"];

/** The ticked runs, or else the latest failed ones, of one kind or of all. The oldest is first. */
async function chosenRuns(
  { client }: PageJob,
  params: URLSearchParams,
): Promise<{ runIds: string[]; hasMore?: boolean }> {
  const kind = textOf(params, "kind");
  if (kind === undefined && !params.has("all")) return { runIds: textsOf(params, "runs").reverse() };
  const { runs, next } = await latestFailed(client.target, { kind, limit: MOST_RUNS });
  return { runIds: runs.map(({ runId }) => runId).reverse(), hasMore: next !== undefined };
}

function row(job: PageJob, params: URLSearchParams, run: PlannedRun): Html {
  const { runId, verdict, status, message, problems, steps, failsWith } = run;
  const reused = steps.flatMap(({ key, action }) => (action === "reuse" ? useLabel(key) : [])).join(", ");
  const repeats = describeRepeats(run);
  const cells = {
    resume: html`<span class="badge live">resumed</span><td class="wraps">Runs ${listRunning(run) || "no stage"}.${repeats && html` <b>${repeats}</b>`}${reused && html` <span class="muted">Reuses ${reused}.</span>`}${failsWith && html` <b>It then fails:</b> ${failsWith}`}`,
    refuse: html`<span class="badge bad">refused</span><td class="wraps">${message ?? problems[0]?.message} <a href="${urlOf(job, "resume", { run: runId, ...requestOf(params) })}">See the ways forward</a>`,
    nothing: html`<span class="badge idle">left</span><td class="wraps">It ${status === "RUNNING" ? "is running" : "has succeeded"}.`,
  };
  return html`<tr><th scope="row">${runLink(job, runId, true)}<td>${cells[verdict]}`;
}

/** Each problem once, with the remedies for all the runs. */
function remedies(job: PageJob, params: URLSearchParams, runs: readonly PlannedRun[]): Content {
  const all = runs.flatMap(({ problems }) => problems);
  const keyOf = ({ reason, step, from }: ResumeProblem): string => JSON.stringify([reason, step, from]);
  return [...new Map(all.map((problem) => [keyOf(problem), problem]))].map(([key, problem]) => {
    const sharing = runs.filter(({ problems }) => problems.some((each) => keyOf(each) === key));
    return waysForward(count(sharing.length, "run"), problem, [job, "resume-many", params]);
  });
}

/** Given again, it goes on with the runs that it had taken over, and asks for `request` only of the others. */
function resuming(
  activity: Activity,
  runIds: readonly string[],
  before: ExecutionCounts,
  request: ResumeOptions,
): Work {
  return async (deployment, signal) => {
    const client = clientOfMany(activity, deployment);
    // A run that fails because it is interrupted is still to be done.
    const onRun = (result: ResumeResult): void => void (signal.aborted || activity.results.set(result.runId, result));
    const left = runIds.filter((runId) => !activity.results.has(runId));
    const [begun, untouched] = await partByTakeover(client.target, left, before);
    const held: string[] = [];
    for (const runId of begun) {
      const record = await requireRun(client.target, runId);
      // Somebody may have stopped or resumed it meanwhile.
      if (await isRunningOrHeld(client.target, record)) held.push(runId);
      else
        onRun({
          runId,
          status: record.status as ResumeResult["status"],
          error: (await summaryOf(client.target, record)).error,
        });
    }
    await resumeRuns(client.target, { runIds: held, unlessStopped: true, signal, onRun });
    await client.resumeMany({ runIds: untouched, ...request, signal, onRun });
  };
}

/** Resumes a number of runs: just those that the review found would go on. */
export const resumeMany: Action = {
  title: "Resume runs",

  async review(job, params) {
    const project = currentProject(job);
    const { runIds, hasMore } = await chosenRuns(job, params);
    if (runIds.length === 0)
      return { shown: notice("idle", "Nothing: no run is ticked, or none has failed in that way.") };
    const request = requestOf(params);
    const { runs, refused } = await job.client.resumeMany({
      dryRun: true,
      runIds,
      ...request,
      configOf: (runId) => resumeConfig(project, job.client, runId),
    });
    const going = runs.flatMap(({ runId, verdict }) => (verdict === "resume" ? runId : []));
    const rows = runs
      .toSorted((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict))
      .map((run) => row(job, params, run));
    const repeats = describeRepeatsIn(runs);
    const summary = [
      `${count(going.length)} of ${count(runs.length, "run")} will go on${repeats ? "" : ", each from its finished work"}.`,
      request.from.length > 0 && ` Each runs again from ${request.from.join(", ")}.`,
      request.accept.length > 0 && ` Each goes on as edited past ${request.accept.map(useLabel).join(", ")}.`,
      repeats && ` ${repeats}`,
      refused > 0 && ` ${count(refused)} would be refused, and will be left alone.`,
      hasMore && ` These are the latest ${MOST_RUNS}; there are more.`,
    ];
    return {
      shown: [
        notice(refused > 0 || repeats ? "warn" : "good", summary),
        // A remedy is for every chosen run, and would repeat work in one that fits as it is.
        going.length === 0 && remedies(job, params, runs),
        going.length > 0 && html`<a class="skip" href="#confirm" data-turbo="false">Skip to the button</a>`,
        table("plan", html`<th>Run<th>Will be<th>`, rows),
        checkedCode(job),
      ],
      confirm: going.length > 0 ? [`Resume ${count(going.length, "run")}`, { runs: going, ...request }] : undefined,
    };
  },

  async perform(job, params, activities) {
    const runIds = textsOf(params, "runs");
    const title = `Resume ${count(runIds.length, "run")}`;
    const before = await countExecutions(job.client.target, runIds);
    const request = requestOf(params);
    const begun = activities.begin(job, title, { total: runIds.length }, (activity) =>
      resuming(activity, runIds, before, request),
    );
    const project = job.project && { ...job.project, options: { ...job.project.options, ...request } };
    begun.howToGoOn = () => {
      const left = runIds.filter((runId) => !begun.results.has(runId));
      return project && describeRunsLeft(project, job.client.target, { runIds: left, before });
    };
    return begun;
  },
};
