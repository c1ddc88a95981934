import { count } from "../count.ts";
import type { ExecutionDetail, RunDetail, Span, StepDetail } from "../detail.ts";
import type { StepLink } from "./diagram.ts";
import { type Html, html } from "./html.ts";
import { duration, time } from "./words.ts";

interface Scale {
  readonly start: number;
  readonly ms: number;
}

function bar({ startedAt, ms, calls, failedCalls, error, open }: Span, scale: Scale): Html {
  const percent = (part: number): string => ((100 * part) / scale.ms).toFixed(2);
  const outcome = failedCalls === calls ? "bad" : failedCalls > 0 ? "warn" : "good";
  const title = [time(startedAt), duration(ms), error].filter(Boolean).join(", ");
  const place = `left:${percent(startedAt.getTime() - scale.start)}%;width:${percent(ms)}%`;
  return html`<i class="bar ${open ? "live" : outcome}" style="${place}" title="${title}"></i>`;
}

function tally(spans: readonly Span[]): string {
  const sum = (of: (span: Span) => number): number => spans.reduce((total, span) => total + of(span), 0);
  const calls = sum((span) => span.calls);
  const failed = sum((span) => span.failedCalls);
  const parts = [
    count(calls, "call"),
    failed > 0 && `${count(failed)} failed`,
    spans.some(({ open }) => open) && "open",
  ];
  return `${parts.filter(Boolean).join(", ")} · ${duration(sum((span) => span.ms))}`;
}

function executionChart({ number, startedAt }: ExecutionDetail, steps: readonly StepDetail[], linkTo: StepLink): Html {
  const rows = steps
    .map((step) => ({ step, spans: step.timeline.filter(({ execution }) => execution === number) }))
    .filter(({ spans }) => spans.length > 0);
  const start = startedAt.getTime();
  const ends = rows.flatMap(({ spans }) => spans.map((span) => span.startedAt.getTime() + span.ms - start));
  const scale = { start, ms: ends.reduce((a, b) => Math.max(a, b), 1) };
  const heading = html`<h3>${number === 1 ? "First execution" : `Resume ${number - 1}`} <small>${time(startedAt)}</small></h3>`;
  if (rows.length === 0) return html`${heading}<p class="muted">No call of this execution is on record.</p>`;
  const lines = rows.map(
    ({ step, spans }) =>
      html`<a href="${linkTo(step)}">${step.name}</a><div class="track">${spans.map((span) => bar(span, scale))}</div><span class="tally">${tally(spans)}</span>`,
  );
  const ticks = [0, 0.5, 1].map((share) => html`<span>${duration(share * scale.ms)}</span>`);
  return html`${heading}<div class="chart">${lines}<span></span><div class="axis">${ticks}</div></div>`;
}

/** The calls of each execution. Each has a time scale of its own, since days may lie between two. */
export function timeline({ executions, steps }: RunDetail, linkTo: StepLink): Html {
  return html`${executions.map((execution) => executionChart(execution, steps, linkTo))}
<p class="muted">A solid bar returned, a striped one failed, and a hollow one has no outcome. In a list, one bar spans all of a step's calls.</p>`;
}
