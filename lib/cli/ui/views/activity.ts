// How the work that the page was given is going.

import { count } from "../../../client/count.ts";
import { type Content, html } from "../../../client/report/html.ts";
import { badge } from "../../../client/report/words.ts";
import type { Activity, RunResult } from "../activities.ts";
import { urlOf } from "../page-job.ts";
import { isFailedUndo } from "./failed-stop.ts";
import { button, errorLine, heading, hidden, notice, runLink, table } from "./parts.ts";
import { problem } from "./problem.ts";
import type { View } from "./view.ts";

const REFRESH_MS = 500;
const MOST_ROWS = 200;

/** The address of an activity's view. */
export function activityUrl({ job, number }: Activity): string {
  return urlOf(job, "activity", { number });
}

const unsuccessful = ({ results }: Activity): RunResult[] =>
  [...results.values()].filter(({ status }) => status !== "SUCCEEDED");

function standing(activity: Activity): [tone: "good" | "warn" | "bad" | "live", words: string] {
  const { isWaiting, hasEnded, error, signal, results, total } = activity;
  if (error) return ["bad", isFailedUndo(error) ? "The stop has not finished." : "It could not be done."];
  if (isWaiting) return ["warn", "A stepline command is using the state folder. This goes on when that has ended."];
  if (total === undefined) return hasEnded ? ["warn", "Cancelled."] : ["live", "Under way…"];
  const others = unsuccessful(activity).length;
  const words = `${count(results.size - others)} of ${count(total)} succeeded${others > 0 ? `, ${count(others)} did not` : ""}.`;
  if (!hasEnded) return ["live", words];
  return signal.aborted ? ["warn", `Cancelled. ${words}`] : [others > 0 ? "bad" : "good", `Done. ${words}`];
}

function ender({ job, number, hasEnded, isWaiting, total, signal }: Activity): Content {
  if (signal.aborted && !hasEnded) return undefined;
  // The request for one run cannot be called back once it has been made.
  if (!hasEnded && !isWaiting && total === undefined) return undefined;
  const words = hasEnded ? "Dismiss" : total === undefined ? "Cancel" : "Start no more";
  return html`<form method="post" action="${urlOf(job, "activity")}">${hidden({ number })}<button>${words}</button></form>`;
}

/** A line for each activity that has something to say which its run's own view does not. */
export function activityStrip(activities: readonly Activity[]): Content {
  const shown = activities.filter(({ isDismissed, isShownByRun, error }) => !isDismissed && (!isShownByRun || error));
  return shown.map((activity) => {
    const [tone, words] = standing(activity);
    return notice(
      tone,
      html`<span><a href="${activityUrl(activity)}"><b>${activity.title}</b></a> in ${activity.job.name}. ${words}</span>${ender(activity)}`,
    );
  });
}

function results(activity: Activity): Content {
  const succeeded = [...activity.results.values()].filter(({ status }) => status === "SUCCEEDED");
  const rows = [...unsuccessful(activity), ...succeeded.reverse()]
    .slice(0, MOST_ROWS)
    .map(({ runId, status, error, message }) => {
      const label = status === "REFUSED" ? html`<span class="badge bad">refused</span>` : badge(status);
      return html`<tr><th scope="row">${runLink(activity.job, runId, true)}<td>${label}<td class="wide">${message ?? (error && errorLine(error))}`;
    });
  return rows.length > 0 && table("results", html`<th>Run<th>Status<th>`, rows);
}

/** An activity's progress, and what became of each run: first those that did not succeed, then the latest. */
export function activityView(activity: Activity): View {
  const { job, title, total, hasEnded, error } = activity;
  const [tone, words] = standing(activity);
  const progress =
    total !== undefined &&
    html`<progress class="${tone}" max="${total}" value="${activity.results.size}" aria-label="Runs done"></progress>`;
  return {
    title,
    body: [
      heading(title, hasEnded ? button(["Back to the runs", urlOf(job)]) : ender(activity)),
      error ? problem(error) : html`<div role="status">${notice(tone, words)}</div>`,
      progress,
      results(activity),
    ],
    refreshMs: hasEnded ? undefined : REFRESH_MS,
    hidesActivities: true,
  };
}
