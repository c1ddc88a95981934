import type { Job } from "../../pipeline/job.ts";
import type { RunDetail } from "../detail.ts";
import { planFor, type ShowOptions } from "../show/index.ts";
import type { ExecutionUsage } from "../usage.ts";
import { bill } from "./bill.ts";
import { diagram, type StepLink } from "./diagram.ts";
import { failedItems } from "./failures.ts";
import { type Content, type Html, html, raw } from "./html.ts";
import { EXPIRED, resumes, runFacts, runFailure, runNotes } from "./run.ts";
import { anchorOf, stepSection } from "./steps.ts";
import { REPORT_STYLE, STYLE } from "./style.ts";
import { timeline } from "./timeline.ts";
import { badge, STATUSES, section, valueBlock } from "./words.ts";

/** What a report takes besides the run. */
export interface ReportOptions extends ShowOptions {
  /** The usage of each of `run.executions`, in the same order. @default the page has no bill */
  readonly usage?: readonly ExecutionUsage[];
}

const linkTo: StepLink = (step) => `#${anchorOf(step)}`;

function header(run: RunDetail): Html {
  return html`<header><h1>${run.job} ${badge(run.status)}</h1>
${runFacts(run, ["Run", run.runId])}${runFailure(run)}${runNotes(run).map((text) => html`<p>${text}</p>`)}
<div class="values">${valueBlock("Input", run.input)}${valueBlock("Output", run.output)}</div></header>`;
}

async function work(job: Job, run: RunDetail, options: ReportOptions): Promise<Content> {
  if (run.expired) return EXPIRED;
  const failures = failedItems(run.steps);
  return [
    resumes(run),
    section("Pipeline", await diagram(planFor(job, options).root, run.steps, linkTo)),
    section("Timeline", timeline(run, linkTo)),
    section("Steps", run.steps.map(stepSection)),
    failures.length > 0 && section("Failed items", failures),
  ];
}

/** The whole page. Its policy forbids scripts and requests, as a second line behind the escaping. */
export async function reportPage(job: Job, run: RunDetail, options: ReportOptions): Promise<string> {
  return String(html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${run.job} ${run.runId}: ${STATUSES[run.status].word}</title>
<style>${raw(STYLE + REPORT_STYLE)}</style></head>
<body>${header(run)}
<main>${await work(job, run, options)}${options.usage && section("Bill", bill(options.usage))}</main></body></html>
`);
}
