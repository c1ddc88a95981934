import type { RunDetail } from "../../../client/index.ts";
import { type Content, html } from "../../../client/report/html.ts";
import { badge } from "../../../client/report/words.ts";
import { awaitsCleanup } from "../../../client/story.ts";
import { configOfSteps } from "../configs.ts";
import { type PageJob, urlOf } from "../page-job.ts";
import { roundOf, runIdOf } from "../params.ts";
import { button, choices, heading } from "./parts.ts";
import { isResumable } from "./runs.ts";
import type { Link } from "./view.ts";

/** The run that an address names, and the config that it is read with. */
export async function shownRun(job: PageJob, params: URLSearchParams): Promise<[RunDetail, config: unknown]> {
  const runId = runIdOf(params);
  const config = await configOfSteps(job, runId);
  const shown = await job.client.show(runId, { config, round: roundOf(params) });
  // The views tell of replies by step, however many items wait.
  const run = { ...shown, waitingFor: shown.waitingFor?.filter(({ kind }) => kind !== "reply") };
  // With no code to compare them with, all steps read as removed from it.
  return [job.project ? run : { ...run, steps: run.steps.map((step) => ({ ...step, kind: "stage" })) }, config];
}

/** The link back to a run. */
export function runCrumb(job: PageJob, runId: string): Link {
  return [runId, urlOf(job, "run", { run: runId })];
}

/** The words on the button that stops a run which has ended. */
export function cleanupLabel(isStopPending: boolean | undefined): string {
  return isStopPending ? "Finish the stop" : "Undo and stop";
}

function actions(job: PageJob, run: RunDetail): Content {
  const to = (action: string): string => urlOf(job, action, { run: run.runId });
  if (!run.endedAt) return run.executionCount > 0 && button(["Stop", to("stop")]);
  const isStopPending = run.cleanup?.isStopPending;
  const finishing = awaitsCleanup(run) && button([cleanupLabel(isStopPending), to("stop")], isStopPending);
  if (run.expired || !job.project) return job.place !== undefined && finishing;
  return [
    finishing,
    run.steps.some(({ items }) => items?.handled) && button(["Repair", to("repair")]),
    isResumable(run) ? button(["Resume", to("resume")], !isStopPending) : button(["Rerun from a stage", to("resume")]),
  ];
}

/** The top of a run's views: its id and status, its actions and its tabs. */
export function runHeader(job: PageJob, run: RunDetail, current: "run" | "logs" | "bill"): Content {
  const to = (view: string): string => urlOf(job, view, { run: run.runId });
  const tabs: Link[] = [
    ["Overview", to("run")],
    ["Logs", to("logs")],
    ["Bill", to("bill")],
  ];
  return [
    heading(html`<span class="id">${run.runId}</span> ${badge(run.status)}`, actions(job, run)),
    run.executionCount > 0 && choices("tabs", "Run", tabs, to(current)),
  ];
}
