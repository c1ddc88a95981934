// One step of a run, or one item of it, with its whole input and output.

import { count } from "../../../client/count.ts";
import type { RunDetail, StepDetail, Values } from "../../../client/index.ts";
import { type Content, html } from "../../../client/report/html.ts";
import { callsTable, effortOf, stepNotes } from "../../../client/report/steps.ts";
import { takesReply } from "../../../client/report/waits.ts";
import { badge, errorBlock, section } from "../../../client/report/words.ts";
import { EARLIER_CALL } from "../../../client/story.ts";
import { describeIndices } from "../../../client/units.ts";
import { UsageError } from "../../../pipeline/errors.ts";
import { commandLine, indexFlags, stepOperand } from "../../output/command-line.ts";
import { stepLabel, titleOf } from "../../output/format.ts";
import { configOf } from "../configs.ts";
import { type PageJob, urlOf } from "../page-job.ts";
import { itemOf, runIdOf, textOf } from "../params.ts";
import { itemsOf } from "./items.ts";
import { logLines } from "./logs.ts";
import { button, copyable, heading, notice } from "./parts.ts";
import { problem } from "./problem.ts";
import { runCrumb, shownRun } from "./run-header.ts";
import { jsonBlock } from "./value.ts";
import { type JobView, type Link, REFRESH_MS } from "./view.ts";

const LOG_LINES = 50;

/** The stored values that an address names. */
export async function valuesAt(job: PageJob, params: URLSearchParams): Promise<Values> {
  const runId = runIdOf(params);
  return job.client.get(runId, {
    step: textOf(params, "step"),
    item: itemOf(params),
    config: await configOf(job, runId),
  });
}

/** An input and an output, side by side. */
export function bothValues(job: PageJob, values: Values): Content {
  const { runId, step, item, inputIsRecomputed } = values;
  const block = (title: string, side: "input" | "output"): Content => {
    const href = urlOf(job, "value", { run: runId, step, item: item?.join("."), side });
    return values[side] && jsonBlock(title, values[side].json, href);
  };
  return [
    values.isForEarlierAttempt && notice("idle", EARLIER_CALL),
    inputIsRecomputed &&
      notice("warn", "The input that it had is not stored. This is what the code as it is now would give it."),
    html`<div class="values whole">${block("Input", "input")}${block("Output", "output")}</div>`,
  ];
}

function reproduction(
  { project }: PageJob,
  { steps }: RunDetail,
  step: StepDetail,
  { runId, item, input }: Values,
): Content {
  if (!project || step.kind !== "stage" || !input) return undefined;
  const line = commandLine(project, "invoke", [runId, stepOperand(steps, step)], indexFlags(item, step.units));
  return copyable(html`Call it here, on this input <small>with today's code; its side effects are real</small>`, line);
}

function actions(job: PageJob, run: RunDetail, step: StepDetail, item: string | undefined): Content {
  const { runId, endedAt } = run;
  if (!job.project || step.kind === "removed" || step.kind === "inline") return undefined;
  if (!endedAt)
    return takesReply(step) && button(["Reply", urlOf(job, "reply", { run: runId, step: step.name, item })], true);
  if (step.status === "FAILED") return button(["Resume", urlOf(job, "resume", { run: runId })], true);
  return [
    step.attempts > 0 && button(["Rerun from here", urlOf(job, "resume", { run: runId, from: step.name })]),
    Boolean(step.items?.handled) && button(["Repair", urlOf(job, "repair", { run: runId })], true),
  ];
}

/** A step, an item of it, or with neither, the run's own input and output. */
export const stepView: JobView = async (job, params) => {
  const [run, config] = await shownRun(job, params);
  const { runId } = run;
  const [key, item] = [textOf(params, "step"), itemOf(params)];
  const above: Link[] = [runCrumb(job, runId)];
  const refreshMs = run.endedAt ? undefined : job.place ? REFRESH_MS.quiet : REFRESH_MS.live;
  if (key === undefined) {
    const title = "Input and output";
    return { title, above, body: [heading(title), bothValues(job, await valuesAt(job, params))], refreshMs };
  }
  const step = run.steps.find((each) => each.key === key) ?? run.steps.find(({ name }) => name === key);
  if (!step) throw new UsageError(`Run "${runId}" has no step "${key}". Its overview lists those that it has.`);
  const title =
    item && step.units ? `${titleOf(step)}, ${describeIndices(item, step.units)}` : stepLabel(titleOf(step), item);
  const top = (status: Values["status"], about: readonly string[]): Content =>
    heading(
      html`${title} ${badge(status)} <small>${about.filter(Boolean).join(" · ")}</small>`,
      actions(job, run, step, item?.join(".")),
    );
  const about = [stepNotes(step), effortOf(step)];
  if (step.items && !item) {
    return {
      title,
      above,
      body: [top(step.status, about), await itemsOf(job, runId, step, params, config)],
      refreshMs,
    };
  }

  const [values, logs] = await Promise.all([
    valuesAt(job, params),
    // The values are worth having without the lines, which need rights of their own.
    step.kind !== "inline" && logLines(job, { run: runId, step: key, item }, { most: LOG_LINES }).catch(problem),
  ]);
  if (item && step.items) above.push([titleOf(step), urlOf(job, "step", { run: runId, step: key })]);
  const body = [
    top(values.status, item ? [values.attempts ? count(values.attempts, "call") : ""] : about),
    values.error && errorBlock(values.error),
    bothValues(job, values),
    reproduction(job, run, step, values),
    !item && section("Calls", html`<div class="card padded">${callsTable(step)}</div>`),
    logs && section("Logs", logs),
  ];
  return { title, above, body, refreshMs };
};
