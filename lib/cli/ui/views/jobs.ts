// The first view: every job, and whether it needs attention.

import { count } from "../../../client/count.ts";
import type { JobStatus, RunSummary } from "../../../client/index.ts";
import { type Content, type Html, html } from "../../../client/report/html.ts";
import { badge, duration, STATUSES } from "../../../client/report/words.ts";
import { type PageJob, urlOf } from "../page-job.ts";
import { loadNotice } from "./layout.ts";
import { empty, errorLine, heading, msOf, relative, table } from "./parts.ts";
import { messageOf } from "./problem.ts";
import { refreshFor, type View } from "./view.ts";

const RECENT = 24;
const LOWEST_BAR_PERCENT = 25;

interface Standing {
  readonly job: PageJob;
  readonly status?: JobStatus;
  readonly error?: unknown;
}

/** The recent runs, oldest first, each as tall as it was long. */
function bars(job: PageJob, recent: readonly RunSummary[]): Html {
  const longest = Math.max(1, ...recent.map(msOf));
  const all = recent.toReversed().map((run) => {
    const { word, tone } = STATUSES[run.status];
    const height = Math.round(LOWEST_BAR_PERCENT + ((100 - LOWEST_BAR_PERCENT) * msOf(run)) / longest);
    const label = `${run.runId}: ${word}, ${duration(msOf(run))}`;
    return html`<a class="${tone}" style="height:${height}%" href="${urlOf(job, "run", { run: run.runId })}" tabindex="-1" title="${label}" aria-label="${label}"></a>`;
  });
  return html`<div class="bars">${all}</div>`;
}

function scheduleOf(job: PageJob, { schedule }: JobStatus): Content {
  if (!schedule) return html`<span class="muted">none</span>`;
  const standing =
    schedule.lateMs > 0 ? html`<span class="badge warn">${duration(schedule.lateMs)} late</span>` : "on time";
  return html`<a href="${urlOf(job, "calendar")}">${standing}</a><small>next ${relative(schedule.next)}</small>`;
}

function cells(job: PageJob, status: JobStatus): Html {
  const { recent, running, queued, failed, moreFailed, lastSucceeded } = status;
  const [last] = recent;
  const latest = last
    ? html`<a class="plain" href="${urlOf(job, "run", { run: last.runId })}">${badge(last.status)} ${relative(last.endedAt ?? last.startedAt)}</a><small>${last.error && errorLine(last.error)}</small>`
    : html`<span class="muted">No runs yet</span>`;
  const none = html`<span class="muted">0</span>`;
  return html`<td>${bars(job, recent)}<td class="wide">${latest}
<td class="number" data-label="Failed">${failed > 0 ? html`<a class="figure bad" href="${urlOf(job, "failures")}">${count(failed)}${moreFailed && "+"}</a>` : none}
<td class="number" data-label="Running">${running > 0 ? html`<a class="figure live" href="${urlOf(job, "", { status: "RUNNING" })}">${count(running)}</a>` : none}${queued > 0 && html`<small><a href="${urlOf(job, "", { status: "QUEUED" })}">+${count(queued)} queued</a></small>`}
<td data-label="Last success">${lastSucceeded ? relative(lastSucceeded.endedAt ?? lastSucceeded.startedAt) : html`<span class="muted">never</span>`}
<td data-label="Schedule">${scheduleOf(job, status)}`;
}

function row({ job, status, error }: Standing): Html {
  const rest = status
    ? cells(job, status)
    : html`<td colspan="6" class="wide">${errorLine({ name: "Cannot be read.", message: messageOf(error) })}`;
  return html`<tr><th scope="row"><a href="${urlOf(job)}" data-row>${job.name}</a><small>${job.place}</small>${rest}`;
}

const isLate = ({ status }: Standing): boolean => Boolean(status?.schedule?.lateMs);
const isFailing = ({ status }: Standing): boolean => !status || status.failed > 0;

/** Every job, with those that have failed runs or are late first. */
export async function jobsView(jobs: readonly PageJob[]): Promise<View> {
  const standings = await Promise.all(
    jobs.map((job) =>
      job.client.status({ limit: RECENT }).then(
        (status): Standing => ({ job, status }),
        (error): Standing => ({ job, error }),
      ),
    ),
  );
  const needsAttention = (standing: Standing): number => Number(isFailing(standing) || isLate(standing));
  standings.sort((a, b) => needsAttention(b) - needsAttention(a) || a.job.name.localeCompare(b.job.name));
  const needy = standings.filter(needsAttention).length;
  const summary = needy > 0 ? `${needy} of ${jobs.length} ${needy === 1 ? "needs" : "need"} attention` : "all well";
  const head = html`<th>Job<th>Recent runs<th>Latest<th class="number">Failed<th class="number">Running<th>Last success<th>Schedule`;
  const unloaded = new Map(jobs.map((job) => [job.project?.file, job]));
  return {
    title: "Jobs",
    body: [
      [...unloaded.values()].map(loadNotice),
      heading(html`Jobs <small>${jobs.length > 0 && summary}</small>`),
      jobs.length > 0
        ? table("jobs", head, standings.map(row))
        : empty(
            "No jobs",
            html`Run one with <code>stepline run job.ts</code>, or give its file to <code>stepline ui</code>.`,
          ),
    ],
    refreshMs: refreshFor(standings.flatMap(({ status }) => status?.recent ?? [])),
  };
}
