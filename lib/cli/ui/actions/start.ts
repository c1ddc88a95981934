import type { StartOptions } from "../../../client/index.ts";
import { html } from "../../../client/report/html.ts";
import { facts, STATUSES, time } from "../../../client/report/words.ts";
import { parseDate } from "../../arguments/options.ts";
import { newRunId, requireStartable } from "../../jobs/start-run.ts";
import { currentProject, type PageJob } from "../page-job.ts";
import { jsonOf, textOf } from "../params.ts";
import { notice, runLink } from "../views/parts.ts";
import { jsonBlock } from "../views/value.ts";
import { type Action, field, jsonField } from "./action.ts";
import { beginRun } from "./one-run.ts";

async function startOf(job: PageJob, params: URLSearchParams): Promise<[unknown, StartOptions & { runId: string }]> {
  const [input, runId, date] = [
    jsonOf(params, "input", "The input"),
    textOf(params, "id") ?? newRunId(),
    textOf(params, "date"),
  ];
  await requireStartable(currentProject(job).job, runId, input);
  return [input, { runId, processingDate: date === undefined ? undefined : parseDate(date) }];
}

/** Starts a new run. */
export const start: Action = {
  title: "Start a run",
  fields: () => [
    jsonField("Input", "input", "JSON; empty for none"),
    field("Run id", html`<input name="id" placeholder="a new one">`),
    field("Processing date", html`<input name="date" placeholder="now">`, "such as 2026-03-31T06:00Z"),
  ],
  isFilled: () => false,

  async review(job, params) {
    const [input, { runId, processingDate }] = await startOf(job, params);
    const record = await job.client.target.runs.get(runId);
    if (record) {
      const { word } = STATUSES[record.status];
      return {
        shown: notice(
          "warn",
          html`<span>Run ${runLink(job, runId)} exists (${word}). Go on with it from its own view, or give another id.</span>`,
        ),
      };
    }
    const shown = [
      html`<p>A new run of <b>${job.name}</b> starts, and calls its stages.</p>`,
      facts([
        ["Run id", runId],
        ["Processing date", processingDate ? time(processingDate) : "now"],
        ["Input", input === undefined && "none"],
      ]),
      input !== undefined && jsonBlock("Input", JSON.stringify(input)),
    ];
    return {
      shown,
      confirm: ["Start the run", { id: runId, input: textOf(params, "input"), date: textOf(params, "date") }],
    };
  },

  async perform(job, params, activities) {
    const [input, options] = await startOf(job, params);
    return beginRun(activities, job, `Start ${options.runId}`, options.runId, (client) => client.start(input, options));
  },
};
