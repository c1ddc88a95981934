import { Refusal } from "../../../client/index.ts";
import { html } from "../../../client/report/html.ts";
import { describePendingStop } from "../../../client/story.ts";
import type { Activity } from "../activities.ts";
import { urlOf } from "../page-job.ts";
import { button, heading, notice } from "./parts.ts";
import { cleanupLabel, runCrumb } from "./run-header.ts";
import type { View } from "./view.ts";

/** Whether a stop has ended with a failed undo. That is thrown as a refusal, but stages have run. */
export function isFailedUndo(error: unknown): error is Refusal {
  return error instanceof Refusal && error.code === "UndoFailed";
}

/** What became of such a stop. */
export function failedStopView({ job, runId, title, error }: Activity): View | undefined {
  if (runId === undefined || !isFailedUndo(error)) return undefined;
  const to = (view: string): string => urlOf(job, view, { run: runId });
  return {
    title,
    above: [runCrumb(job, runId)],
    body: [
      heading(title, [button(["See the run", to("run")]), button([cleanupLabel(true), to("stop")], true)]),
      html`<div class="notice bad problem" role="alert"><b>The stop has not finished</b><p>${error.message}</p></div>`,
      notice("warn", `${describePendingStop()} Once the cause is mended, finish the stop instead.`),
    ],
    hidesActivities: true,
  };
}
