// A job's runs as a grid: a row for each run, and a column for each step.
import type { RunSummary, ShownStatus, StepDetail } from "../../../client/index.ts";
import { type Content, type Html, html } from "../../../client/report/html.ts";
import { describeWaits } from "../../../client/report/waits.ts";
import { badge, duration, STATUSES } from "../../../client/report/words.ts";
import { SHOWN_STATUSES } from "../../../client/waiting.ts";
import { hashText } from "../../../store/digest.ts";
import { useLabel } from "../../output/format.ts";
import { configOfSteps } from "../configs.ts";
import { type PageJob, urlOf } from "../page-job.ts";
import { dateOf, textOf } from "../params.ts";
import { jobHeader } from "./job-header.ts";
import { button, choices, empty, errorLine, hidden, msOf, pager, relative, runLink, square, table } from "./parts.ts";
import { type JobView, type Link, refreshFor } from "./view.ts";

const PAGE = 30;
const DAY_MS = 24 * 3600_000;

type Cell = Pick<StepDetail, "key" | "status">;
type Filter = { readonly status?: string; readonly since?: string; readonly until?: string };

/** Whether a run has ended, can go on, and has not succeeded. */
export function isResumable({ status, endedAt, expired }: RunSummary): boolean {
  return endedAt !== undefined && status !== "SUCCEEDED" && !expired;
}

function filters(job: PageJob, filter: Filter): Html {
  const statuses = SHOWN_STATUSES.map((status): Link => [STATUSES[status].word, urlOf(job, "", { ...filter, status })]);
  const all: Link = ["all", urlOf(job, "", { ...filter, status: undefined })];
  return html`<div class="filters">${choices("chips", "Status", [all, ...statuses], urlOf(job, "", filter))}
<form action="${urlOf(job)}">${hidden({ status: filter.status })}<label>Started from <input type="date" name="since" value="${filter.since}"></label>
<label>to <input type="date" name="until" value="${filter.until}"></label><button>Filter</button></form></div>`;
}

function remark(run: RunSummary): Content {
  const { error, refusal, expired, waitingFor } = run;
  if (expired) return html`<span class="muted">expired</span>`;
  if (waitingFor) return html`<span class="line">Waiting for ${describeWaits(run).join(" and ")}</span>`;
  if (refusal) return errorLine({ name: "Resume refused.", message: refusal.problems[0]?.message ?? "" });
  return error && errorLine(error);
}

function row(job: PageJob, run: RunSummary, keys: readonly string[], steps: readonly Cell[] = []): Html {
  const { runId, status, startedAt } = run;
  const statuses = new Map(steps.map((step) => [step.key, step.status]));
  const cells = keys.map((key) => {
    const found = statuses.get(key);
    return html`<td class="cell">${found && square(found, useLabel(key), urlOf(job, "step", { run: runId, step: key }))}`;
  });
  // The ids keep a tick with its run when new rows come in above.
  const id = hashText(runId);
  const tick =
    isResumable(run) &&
    html`<input type="checkbox" id="tick-${id}" name="runs" value="${runId}" aria-label="Tick ${runId}">`;
  return html`<tr id="run-${id}"><td class="tick">${tick}<th scope="row">${runLink(job, runId, true)}<td>${badge(status)}${cells}
<td class="number">${relative(startedAt)}<td class="number">${duration(msOf(run))}<td class="wide">${remark(run)}`;
}

async function grid(job: PageJob, runs: readonly RunSummary[]): Promise<Html> {
  const runIds = runs.map(({ runId }) => runId);
  const found = await job.client.stepStatuses(runIds, { configOf: (runId) => configOfSteps(job, runId) });
  const stepsOf = new Map(found.map(({ runId, steps }) => [runId, steps]));
  const fullestFirst = found.toSorted((a, b) => b.steps.length - a.steps.length);
  const keys = [...new Set(fullestFirst.flatMap(({ steps }) => steps.map(({ key }) => key)))];
  const canResume = job.project && runs.some(isResumable);
  const head = html`<th class="tick">${canResume && html`<input type="checkbox" data-ticks-all aria-label="Tick all that can be resumed">`}<th>Run<th>Status
${keys.map((key) => html`<th class="cell"><span title="${useLabel(key)}">${useLabel(key)}</span>`)}<th class="number">Started<th class="number">Took<th>`;
  const rows = runs.map((run) => row(job, run, keys, stepsOf.get(run.runId)));
  return html`<form action="${urlOf(job, "resume-many")}" class="ticks">${table("grid", head, rows)}
${canResume && html`<div class="ticked"><button class="primary">Resume the ticked runs</button></div>`}</form>`;
}

function nothing(job: PageJob, isFiltered: boolean): Html {
  if (isFiltered) return empty("No run matches", button(["Show all runs", urlOf(job)]));
  return empty("No runs yet", job.project && button(["Start a run", urlOf(job, "start")], true));
}

/** A page of a job's runs, newest first. */
export const runsView: JobView = async (job, params) => {
  const filter = { status: textOf(params, "status"), since: dateOf(params, "since"), until: dateOf(params, "until") };
  const after = textOf(params, "after");
  const { runs, next } = await job.client.runs({
    status: filter.status as ShownStatus | undefined,
    since: filter.since ? new Date(filter.since) : undefined,
    until: filter.until ? new Date(Date.parse(filter.until) + DAY_MS) : undefined,
    limit: PAGE,
    after,
  });
  return {
    title: job.name,
    body: [
      jobHeader(job, ""),
      filters(job, filter),
      runs.length > 0 ? await grid(job, runs) : nothing(job, Object.values({ ...filter, after }).some(Boolean)),
      pager(after && ["Newest", urlOf(job, "", filter)], next && ["Older", urlOf(job, "", { ...filter, after: next })]),
    ],
    refreshMs: refreshFor(runs),
  };
};
