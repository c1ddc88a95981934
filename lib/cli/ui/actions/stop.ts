import type { Cleanup } from "../../../client/detail.ts";
import { html } from "../../../client/report/html.ts";
import { STATUSES } from "../../../client/report/words.ts";
import { finishStop, prepareToFinishStop } from "../../../client/stop.ts";
import { awaitsCleanup, describeWindDown } from "../../../client/story.ts";
import { currentProject, type PageJob, urlOf } from "../page-job.ts";
import { runIdOf } from "../params.ts";
import { button, notice } from "../views/parts.ts";
import { cleanupLabel, shownRun } from "../views/run-header.ts";
import type { Action, Review } from "./action.ts";

function reviewCleanup(job: PageJob, runId: string, { owed, isStopPending }: Cleanup): Review {
  // A stack has its own code.
  if (job.place === undefined) currentProject(job);
  const shown = [
    html`<p>The run ${isStopPending ? "was told to stop" : "has ended"}, and has not cleaned up. This runs ${owed.length > 0 ? html`<b>${owed.join(", ")}</b> and nothing else` : "no stage"}, and the run then ends as stopped.</p>`,
    isStopPending && button(["Stop at once instead", urlOf(job, "stop", { run: runId, now: "on" })]),
  ];
  return { shown, confirm: [cleanupLabel(isStopPending), { run: runId }] };
}

/** Stops a run, or finishes its pending stop. */
export const stop: Action = {
  title: "Stop",

  async review(job, params) {
    const [run] = await shownRun(job, params);
    const { runId, status, endedAt, steps, cleanup, waitingFor } = run;
    const now = params.has("now");
    if (cleanup && awaitsCleanup(run) && !now) return reviewCleanup(job, runId, cleanup);
    if (endedAt && !cleanup?.isStopPending)
      return { shown: notice("idle", `Nothing: the run has ended (${STATUSES[status].word}).`) };
    const open = steps.filter((step) => step.status === "RUNNING" || step.status === "WAITING").map(({ name }) => name);
    const canUndo = (await job.client.target.runs.get(runId))?.watched;
    const isHeld = waitingFor?.some(({ kind }) => kind === "stateFolder");
    const undoing = now
      ? notice(
          "warn",
          `Its sagas are not undone, and its resources are not released${cleanup?.owed.length ? `: ${cleanup.owed.join(", ")} will not run` : ""}.`,
        )
      : notice("warn", [
          html`<span>It first undoes any saga that it is in, and releases its resources${isHeld && ", as soon as the state folder is free"}. ${describeWindDown(run) ?? "So far it has nothing to undo."}</span>`,
          button(["Stop at once instead", urlOf(job, "stop", { run: runId, now: "on" })]),
        ]);
    const shown = [
      html`<p>The run starts no further work${open.length > 0 && html`. It is now in <b>${open.join(", ")}</b>`}.
A call that is under way finishes. The run goes on, from its finished work, only when it is resumed.</p>`,
      canUndo && undoing,
    ];
    return { shown, confirm: ["Stop the run", { run: runId, now: now ? "on" : undefined }] };
  },

  // Undoing takes as long as its steps do.
  async perform(job, params, activities) {
    const [runId, now] = [runIdOf(params), params.has("now")];
    if (await prepareToFinishStop(job.client.target, runId, { now })) {
      return activities.begin(job, `Stop ${runId}`, { runId }, (activity) => async ({ client, follow }, signal) => {
        await follow(runId, () => finishStop(client.target, runId, signal));
        activity.isShownByRun = true;
      });
    }
    return activities.track(job, `Stop ${runId}`, { runId }, async (activity) => {
      await job.client.stop(runId, { now });
      activity.isShownByRun = true;
    });
  },
};
