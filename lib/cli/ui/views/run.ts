// One run at a glance.
import type { RunDetail, StepDetail } from "../../../client/index.ts";
import { diagram, type StepLink } from "../../../client/report/diagram.ts";
import { type Content, type Html, html } from "../../../client/report/html.ts";
import { EXPIRED, resumes, runFacts, runFailure, runNotes } from "../../../client/report/run.ts";
import { effortOf, stepNotes } from "../../../client/report/steps.ts";
import { timeline } from "../../../client/report/timeline.ts";
import { describeReply, takesReply } from "../../../client/report/waits.ts";
import { badge, NO_VALUE, section, valueBlock } from "../../../client/report/words.ts";
import { planFor } from "../../../client/show/reading.ts";
import { suspectOf } from "../../../client/suspect.ts";
import { describeWait } from "../../../client/waiting.ts";
import { titleOf } from "../../output/format.ts";
import { type PageJob, type Query, urlOf } from "../page-job.ts";
import { button, errorLine, notice, table } from "./parts.ts";
import { runHeader, shownRun } from "./run-header.ts";
import { type JobView, refreshFor } from "./view.ts";

/** The address of the call that failed a run, or of the run if no call did. */
export function failureUrl(job: PageJob, run: RunDetail): string {
  const { step, item } = suspectOf(run) ?? {};
  return urlOf(job, step ? "step" : "run", { run: run.runId, step: step?.key, item: item?.join(".") });
}

function failure(job: PageJob, run: RunDetail): Content {
  const href = failureUrl(job, run);
  const hasCall = href !== urlOf(job, "run", { run: run.runId });
  return (
    run.error &&
    html`<div class="failure">${hasCall && button(["See its input and logs", href])}${runFailure(run)}</div>`
  );
}

function waits(job: PageJob, { runId, endedAt, steps, waitingFor = [] }: RunDetail): Content {
  const waiting = (words: string, [text, action, query]: readonly [string?, string?, Query?] = []): Html =>
    notice("live", [
      html`<span>Waiting for ${words}.</span>`,
      text && job.project && button([text, urlOf(job, action, { run: runId, ...query })], true),
    ]);
  return [
    !endedAt &&
      steps.filter(takesReply).map((step) => waiting(describeReply(step), ["Reply", "reply", { step: step.name }])),
    waitingFor.map((wait) =>
      waiting(
        describeWait(wait),
        wait.kind === "signal" ? ["Signal", "signal", { step: wait.name, key: wait.key }] : [],
      ),
    ),
  ];
}

function stepRow(step: StepDetail, linkTo: StepLink): Html {
  const { status, error, output, items } = step;
  const [notes, shown] = [stepNotes(step), output?.text !== NO_VALUE && output?.text];
  const result =
    error && !items && status !== "UNDONE"
      ? errorLine({ ...error, stage: "" })
      : html`<span class="line">${notes}${notes && shown && " · "}<code>${shown}</code></span>`;
  return html`<tr><th scope="row"><a href="${linkTo(step)}" data-row>${titleOf(step)}</a><td>${badge(status)}<td class="number muted">${effortOf(step)}<td class="wide">${result}`;
}

async function work(job: PageJob, run: RunDetail, config: unknown): Promise<Content> {
  const { runId, steps } = run;
  const linkTo: StepLink = ({ key }) => urlOf(job, "step", { run: runId, step: key });
  const drawing = job.project && (await diagram(planFor(job.project.job, { config }).root, steps, linkTo));
  const whole = html`<small><a href="${urlOf(job, "step", { run: runId })}">Show both whole</a></small>`;
  return [
    resumes(run),
    drawing && html`<section class="card diagram" aria-label="Pipeline">${drawing}</section>`,
    section(
      "Steps",
      table(
        "steps",
        html`<th>Step<th>Status<th class="number">Calls<th>Result`,
        steps.map((step) => stepRow(step, linkTo)),
      ),
    ),
    section("Timeline", html`<div class="card padded">${timeline(run, linkTo)}</div>`),
    section(
      html`Input and output ${whole}`,
      html`<div class="values">${valueBlock("Input", run.input)}${valueBlock("Output", run.output)}</div>`,
    ),
  ];
}

/** A run's failure or waits, its diagram, its steps and its timeline. */
export const runView: JobView = async (job, params) => {
  const [run, config] = await shownRun(job, params);
  return {
    title: run.runId,
    body: [
      runHeader(job, run, "run"),
      runFacts(run),
      failure(job, run),
      runNotes(run).map((text) => notice(run.cleanup?.hasBegun ? "warn" : "idle", text)),
      waits(job, run),
      run.expired ? EXPIRED : run.executionCount > 0 && (await work(job, run, config)),
    ],
    refreshMs: refreshFor([run]),
  };
};
