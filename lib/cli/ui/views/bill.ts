import { bill } from "../../../client/report/bill.ts";
import { html } from "../../../client/report/html.ts";
import { urlOf } from "../page-job.ts";
import { button, notice } from "./parts.ts";
import { runCrumb, runHeader, shownRun } from "./run-header.ts";
import type { JobView } from "./view.ts";

/** What a run has used. Deployed, that takes every history of the run, so it is read only when it is asked for. */
export const billView: JobView = async (job, params) => {
  const [run] = await shownRun(job, params);
  const usage = await Promise.all(run.executions.map(({ executionArn }) => job.client.usage(executionArn)));
  const again = button(["Count again", urlOf(job, "bill", { run: run.runId })]);
  return {
    title: "Bill",
    above: [runCrumb(job, run.runId)],
    body: [
      runHeader(job, run, "bill"),
      !run.endedAt && notice("live", html`<span>This is the bill so far.</span>${again}`),
      html`<div class="card padded narrow">${bill(usage)}</div>`,
    ],
  };
};
