import type { PlannedRun } from "../../../client/index.ts";
import { type Html, html } from "../../../client/report/html.ts";
import { count } from "../../../client/report/words.ts";
import { resumeConfig } from "../../operate/run-config.ts";
import { useLabel } from "../../output/format.ts";
import { currentProject, type PageJob, urlOf } from "../page-job.ts";
import { textOf, textsOf } from "../params.ts";
import { notice, runLink, table } from "../views/parts.ts";
import type { Action } from "./action.ts";
import { checkedCode } from "./resume.ts";

// More would take minutes to check, and could not be read through.
const MOST_RUNS = 500;
const ORDER = ["refuse", "nothing", "resume"];

/** The ticked runs, or else the latest failed ones, of one kind or of all. */
async function chosenRuns(
  { client }: PageJob,
  params: URLSearchParams,
): Promise<{ runIds: string[]; hasMore?: boolean }> {
  const kind = textOf(params, "kind");
  if (kind === undefined && !params.has("all")) return { runIds: textsOf(params, "runs") };
  const { kinds, next } = await client.failures({ kind, limit: MOST_RUNS });
  return { runIds: kinds.flatMap(({ runIds }) => runIds), hasMore: next !== undefined };
}

function row(job: PageJob, { runId, verdict, status, message, problems, steps }: PlannedRun): Html {
  const named = (action: string): string =>
    steps.flatMap((step) => (step.action === action ? useLabel(step.key) : [])).join(", ");
  const cells = {
    resume: html`<span class="badge live">resumed</span><td class="wraps">Runs ${named("run") || "no stage"}.${named("reuse") && html` <span class="muted">Reuses ${named("reuse")}.</span>`}`,
    refuse: html`<span class="badge bad">refused</span><td class="wraps">${message ?? problems[0]?.message} <a href="${urlOf(job, "resume", { run: runId })}">See the ways forward</a>`,
    nothing: html`<span class="badge idle">left</span><td class="wraps">It ${status === "RUNNING" ? "is running" : "has succeeded"}.`,
  };
  return html`<tr><th scope="row">${runLink(job, runId, true)}<td>${cells[verdict]}`;
}

/** Resumes a number of runs: just those that the review found would go on. */
export const resumeMany: Action = {
  title: "Resume runs",

  async review(job, params) {
    const project = currentProject(job);
    const { runIds, hasMore } = await chosenRuns(job, params);
    if (runIds.length === 0)
      return { shown: notice("idle", "Nothing: no run is ticked, or none has failed in that way.") };
    const { runs, refused } = await job.client.plan({
      runIds,
      configOf: (runId) => resumeConfig(project, job.client, runId),
    });
    const going = runs.flatMap(({ runId, verdict }) => (verdict === "resume" ? runId : []));
    const rows = runs
      .toSorted((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict))
      .map((run) => row(job, run));
    const summary = [
      `${count(going.length)} of ${count(runs.length, "run")} will go on, each from its finished work.`,
      refused > 0 && ` ${count(refused)} would be refused, and will be left alone.`,
      hasMore && ` These are the latest ${MOST_RUNS}; there are more.`,
    ];
    return {
      shown: [
        notice(refused > 0 ? "warn" : "good", summary),
        table("plan", html`<th>Run<th>Will be<th>`, rows),
        checkedCode(job),
      ],
      confirm: going.length > 0 ? [`Resume ${count(going.length, "run")}`, { runs: going }] : undefined,
    };
  },

  async perform(job, params, activities) {
    const runIds = textsOf(params, "runs");
    const title = `Resume ${count(runIds.length, "run")}`;
    return activities.begin(job, title, { total: runIds.length }, ({ results }) => async ({ client }, signal) => {
      await client.resumeMany({
        runIds: runIds.filter((runId) => !results.has(runId)),
        signal,
        // A run that fails because it is interrupted is still to be done.
        onRun: (result) => void (signal.aborted || results.set(result.runId, result)),
      });
    });
  },
};
