// A job's failed runs, grouped by what went wrong.

import { count } from "../../../client/count.ts";
import type { ErrorKind } from "../../../client/index.ts";
import { type Html, html } from "../../../client/report/html.ts";
import { errorBlock } from "../../../client/report/words.ts";
import { type PageJob, urlOf } from "../page-job.ts";
import { textOf } from "../params.ts";
import { jobHeader } from "./job-header.ts";
import { button, empty, pager, runLink } from "./parts.ts";
import { type JobView, REFRESH_MS } from "./view.ts";

function group(job: PageJob, found: ErrorKind & { readonly runIds: readonly string[] }): Html {
  const { kind, stage, name, pattern, error, runIds } = found;
  const example = urlOf(job, "failure", { run: runIds[0] });
  return html`<article class="card kind" id="kind-${kind}"><span class="figure bad">${count(runIds.length)}</span>
<div><h2><a href="${example}" data-row>${name}${stage && html` <span class="muted">in</span> ${stage}`}</a></h2><code>${pattern}</code></div>
<div class="actions">${stage && button(["See an input", example])}${job.project && button(["Resume these", urlOf(job, "resume-many", { kind })])}</div>
<details><summary>${count(runIds.length, "run")}, and an example</summary>${errorBlock(error)}<p class="ids">${runIds.map((runId) => runLink(job, runId))}</p></details></article>`;
}

/** The kinds of failure among a page of the failed runs, commonest first. */
export const failuresView: JobView = async (job, params) => {
  const after = textOf(params, "after");
  const { kinds, next } = await job.client.failures({ after });
  const runs = count(kinds.flatMap(({ runIds }) => runIds).length, "failed run");
  const scope = after ? `${runs} from earlier` : next ? `The latest ${runs}` : runs;
  const summary = html`<div class="filters"><p>${scope}, of ${count(kinds.length, "kind")}.</p>
${job.project && button(["Resume all failed runs", urlOf(job, "resume-many", { all: "failed" })], true)}</div>`;
  return {
    title: "Failures",
    body: [
      jobHeader(job, "failures"),
      kinds.length > 0
        ? [summary, kinds.map((kind) => group(job, kind))]
        : empty("No failed runs", "Runs that fail or time out are grouped here by their error."),
      pager(after && ["Newest", urlOf(job, "failures")], next && ["Older", urlOf(job, "failures", { after: next })]),
    ],
    refreshMs: REFRESH_MS.quiet,
  };
};
