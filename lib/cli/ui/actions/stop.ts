import { html } from "../../../client/report/html.ts";
import { STATUSES } from "../../../client/report/words.ts";
import { urlOf } from "../page-job.ts";
import { runIdOf } from "../params.ts";
import { notice } from "../views/parts.ts";
import { shownRun } from "../views/run-header.ts";
import type { Action } from "./action.ts";

/** Stops a run. */
export const stop: Action = {
  title: "Stop",

  async review(job, params) {
    const [{ runId, status, endedAt, steps }] = await shownRun(job, params);
    if (endedAt) return { shown: notice("idle", `Nothing: the run has ended (${STATUSES[status].word}).`) };
    const open = steps.filter((step) => step.status === "RUNNING" || step.status === "WAITING").map(({ name }) => name);
    const shown = html`<p>The run starts no further step${open.length > 0 && html`. It is now in <b>${open.join(", ")}</b>`}.
A call that is under way finishes, and its result is kept. The run goes on only when it is resumed.</p>`;
    return { shown, confirm: ["Stop the run", { run: runId }] };
  },

  async perform(job, params) {
    const runId = runIdOf(params);
    await job.client.stop(runId);
    return urlOf(job, "run", { run: runId });
  },
};
