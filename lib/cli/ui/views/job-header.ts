import { type Content, html } from "../../../client/report/html.ts";
import { namesOf, type PageJob, urlOf } from "../page-job.ts";
import { button, choices, heading, notice } from "./parts.ts";
import type { Link } from "./view.ts";

/** The top of a job's views: its name, its actions and its tabs. */
export function jobHeader(job: PageJob, current: "" | "failures" | "calendar"): Content {
  const { schedule } = job.client.target.job;
  const tabs: Link[] = [
    ["Runs", urlOf(job)],
    ["Failures", urlOf(job, "failures")],
  ];
  if (schedule) tabs.push(["Calendar", urlOf(job, "calendar")]);
  const actions = [
    namesOf(job, "waitFor").length > 0 && button(["Signal", urlOf(job, "signal")]),
    schedule && job.project && button(["Backfill", urlOf(job, "backfill")]),
    job.project && button(["Start a run", urlOf(job, "start")]),
  ];
  const about = schedule && html`<small><code>${schedule.cron}</code> · ${schedule.timeZone ?? "UTC"}</small>`;
  const hint =
    !job.project &&
    notice(
      "idle",
      html`<span>To draw, start or resume its runs, give this job's file to <code>stepline ui</code>.</span>`,
    );
  return [heading(html`${job.name} ${about}`, actions), choices("tabs", "Job", tabs, urlOf(job, current)), hint];
}
