import { count } from "../../../client/count.ts";
import { type BackfillOptions, Refusal, type SlotResult } from "../../../client/index.ts";
import { isRunningOrHeld, requireRun } from "../../../client/records.ts";
import { type Html, html } from "../../../client/report/html.ts";
import { time } from "../../../client/report/words.ts";
import { UsageError } from "../../../pipeline/errors.ts";
import type { Deployment } from "../../jobs/project.ts";
import type { RunResult } from "../activities.ts";
import { currentProject } from "../page-job.ts";
import { required, textOf } from "../params.ts";
import { notice, table } from "../views/parts.ts";
import { type Action, field } from "./action.ts";
import { clientOfMany } from "./many-runs.ts";

const MOST_ROWS = 100;
// Each run is watched with DescribeExecution every two seconds, and an account gets 15 of those a second.
const MOST_AT_ONCE = 10;

const WHY_NOT: Readonly<Partial<Record<SlotResult["status"], string>>> = {
  STOPPED: "It was stopped, and goes on only when it is resumed.",
  EXPIRED: "It has expired, and its id cannot run again.",
  WAITING: "Upstream jobs have not covered its window.",
  OVERLAPS: "Parts of its window succeeded under an earlier schedule.",
};

/** What these say of a run that the backfill has itself begun. */
const ENDED: Readonly<Partial<Record<SlotResult["status"], RunResult["status"]>>> = {
  SKIPPED: "SUCCEEDED",
  STOPPED: "STOPPED",
};

function optionsOf(params: URLSearchParams): BackfillOptions {
  const concurrency = Number(textOf(params, "concurrency") ?? 1);
  if (concurrency > MOST_AT_ONCE) {
    throw new UsageError(`The page backfills at most ${MOST_AT_ONCE} runs at once. \`stepline backfill\` can do more.`);
  }
  const [start, end] = [required(params, "start", "the first date"), required(params, "end", "the last date")];
  return { start, end, concurrency, rerun: params.has("rerun") };
}

function row({ runId, status, window }: SlotResult): Html {
  const [fate, why] =
    status === "PLANNED"
      ? [
          html`<span class="badge live">run</span>`,
          html`<span class="muted">From ${time(window.start)} to ${time(window.end)}</span>`,
        ]
      : [html`<span class="badge warn">left</span>`, WHY_NOT[status]];
  return html`<tr><th scope="row" class="id">${runId}<td>${fate}<td class="wraps">${why}`;
}

/** Follows no run twice, unless it is held. `before` gets each run's executions as first found. */
function takingUpOnce(
  { client: { target }, follow }: Deployment,
  before: Map<string, number | undefined>,
): Deployment["follow"] {
  return async (runId, run) => {
    const executions = (await target.runs.get(runId))?.executions;
    if (!before.has(runId)) before.set(runId, executions);
    const record = executions === before.get(runId) ? undefined : await requireRun(target, runId);
    if (!record || (await isRunningOrHeld(target, record))) return follow(runId, run);
    throw new Refusal("ResumeRefused", "It has been tried since this backfill began, and is left as it is.");
  };
}

/** Runs the scheduled times of a range of dates. */
export const backfill: Action = {
  title: "Backfill",
  fields: (_job, params) => [
    field(
      "First date",
      html`<input type="date" name="start" value="${textOf(params, "start")}" required>`,
      "in the job's time zone",
    ),
    field("Last date", html`<input type="date" name="end" value="${textOf(params, "end")}" required>`, "included"),
    field("Runs at once", html`<input type="number" name="concurrency" value="1" min="1" max="${MOST_AT_ONCE}">`),
    html`<label><input type="checkbox" name="rerun"> Run again the times that have succeeded</label>`,
  ],
  isFilled: (params) => params.has("start") && params.has("end"),

  async review(job, params) {
    currentProject(job);
    const options = optionsOf(params);
    const { planned, skipped, failed } = await job.client.backfill({ ...options, dryRun: true });
    const slots = [...failed, ...planned];
    const shown = [
      notice(
        planned.length > 0 ? "good" : "idle",
        `${count(planned.length, "run")} will start or go on, oldest first. ${count(skipped)} had already succeeded.`,
      ),
      slots.length > 0 && table("plan", html`<th>Time<th>Will be<th>`, slots.slice(0, MOST_ROWS).map(row)),
      slots.length > MOST_ROWS && html`<p class="muted">And ${count(slots.length - MOST_ROWS)} more.</p>`,
    ];
    const { start, end, concurrency, rerun } = options;
    const values = { start, end, concurrency, rerun: rerun ? "on" : undefined, total: planned.length };
    return { shown, confirm: planned.length > 0 ? [`Backfill ${count(planned.length, "run")}`, values] : undefined };
  },

  async perform(job, params, activities) {
    const options = optionsOf(params);
    const total = Number(required(params, "total", "the number of runs that the review found"));
    const title = `Backfill ${options.start} to ${options.end}`;
    const before = new Map<string, number | undefined>();
    const begun = activities.begin(job, title, { total }, (activity) => async (deployment, signal) => {
      const { results } = activity;
      const onProgress = ({ runId, status, error }: SlotResult): void => {
        const isLeft = (status === "SKIPPED" || status in WHY_NOT) && !(activity.begun.has(runId) && status in ENDED);
        if (signal.aborted || results.has(runId) || isLeft) return;
        results.set(runId, { runId, status: ENDED[status] ?? (status as RunResult["status"]), error });
      };
      const client = clientOfMany(activity, { ...deployment, follow: takingUpOnce(deployment, before) });
      await client.backfill({ ...options, signal, onProgress });
    });
    begun.howToGoOn = () => `To go on, backfill the same dates again${options.rerun ? ", as a rerun" : ""}.`;
    return begun;
  },
};
