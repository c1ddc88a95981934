import type { LogLine, LogsPage } from "../../../client/index.ts";
import { START_DROPPED } from "../../../client/log-events.ts";
import { type Content, type Html, html } from "../../../client/report/html.ts";
import { duration } from "../../../client/report/words.ts";
import { shorten } from "../../../pipeline/error-summary.ts";
import { stepLabel, useLabel } from "../../output/format.ts";
import { type PageJob, urlOf } from "../page-job.ts";
import { itemOf, textOf } from "../params.ts";
import { empty, hidden, notice, pager, table } from "./parts.ts";
import { runCrumb, runHeader, shownRun } from "./run-header.ts";
import { type JobView, REFRESH_MS } from "./view.ts";

const PAGE = 500;
// A browser takes seconds to lay out megabytes of text.
const LENGTHS = { text: 1000, page: 200_000 };
const FILTERED = { limit: 2000, mostReads: 5 };
const TONES: Readonly<Record<string, string>> = { ERROR: "bad", WARN: "warn" };

/** Whose lines to show. */
export interface LogScope {
  readonly run: string;
  readonly step?: string;
  readonly item?: number[];
}

function row({ time, level, message, stage, step, item, event, fields }: LogLine): Html {
  // The other fields of the runtime's own lines repeat their message.
  const said = event
    ? typeof fields.ms === "number" && `in ${duration(fields.ms)}`
    : Object.keys(fields).length > 0 && shorten(JSON.stringify(fields), LENGTHS.text);
  const more = said && html` <span class="muted">${said}</span>`;
  return html`<tr class="${TONES[level] ?? (event && "own")}"><td><time title="${time.toISOString()}">${time.toISOString().slice(11, 23)}</time>
<td class="level">${level.toLowerCase()}<td>${stage && stepLabel(step ? useLabel(step) : stage, item)}<td class="wide">${shorten(message, LENGTHS.text)}${more}</td>`;
}

function lengthOf(lines: readonly LogLine[]): number {
  return lines.reduce((sum, { message, fields }) => sum + message.length + JSON.stringify(fields).length, 0);
}

/** A page's worth of lines. The log is read for the whole run, so those of one step may lie some way into it. */
async function read({ client }: PageJob, { run, step, item }: LogScope, from: string | undefined): Promise<LogsPage> {
  const isFiltered = step !== undefined || item !== undefined;
  const lines: LogLine[] = [];
  let startIsDropped: true | undefined;
  for (let after = from, reads = 1; ; reads++) {
    const page = await client.logLines(run, { step, item, after, limit: isFiltered ? FILTERED.limit : PAGE });
    startIsDropped ??= page.startIsDropped;
    lines.push(...page.lines);
    const isFull = lines.length >= PAGE || lengthOf(lines) >= LENGTHS.page;
    if (!page.more || isFull || reads === FILTERED.mostReads) return { ...page, lines, startIsDropped };
    after = page.next;
  }
}

/** Some log lines, or at most the first few, with links to the others. */
export async function logLines(
  job: PageJob,
  scope: LogScope,
  { after, most = Infinity }: { after?: string; most?: number },
): Promise<Content> {
  const { lines, next, more, startIsDropped } = await read(job, scope, after);
  const to = (cursor?: string): string => urlOf(job, "logs", { ...scope, item: scope.item?.join("."), after: cursor });
  const none = more
    ? empty("No lines so far", "The log goes on.")
    : empty("No log lines", "Nothing has been logged here, or it is no longer kept.");
  return [
    startIsDropped && notice("warn", START_DROPPED),
    lines.length > 0 ? table("logs", html`<th>Time<th>Level<th>Step<th>Message`, lines.slice(0, most).map(row)) : none,
    pager(
      after && ["First lines", to()],
      lines.length > most ? ["All lines", to()] : more && ["Later lines", to(next)],
    ),
  ];
}

/** A run's log, oldest first, for all steps or one. */
export const logsView: JobView = async (job, params) => {
  const [run] = await shownRun(job, params);
  const { runId, steps, endedAt } = run;
  const scope = { run: runId, step: textOf(params, "step"), item: itemOf(params) };
  const options = steps.map(
    ({ key, name }) =>
      html`<option value="${key}" ${key === scope.step && "selected"}>${key.endsWith("#1") ? name : key}`,
  );
  const filter = html`<div class="filters" data-follows><form action="${urlOf(job, "logs")}">${hidden({ run: runId })}
<label>Step <select name="step"><option value="">all${options}</select></label>
<label>Item <input name="item" size="6" value="${scope.item?.join(".")}"></label><button>Filter</button></form></div>`;
  return {
    title: "Logs",
    above: [runCrumb(job, runId)],
    body: [runHeader(job, run, "logs"), filter, await logLines(job, scope, { after: textOf(params, "after") })],
    // A search of CloudWatch Logs is slow and has a small quota.
    refreshMs: endedAt ? undefined : job.place ? REFRESH_MS.quiet : REFRESH_MS.live,
  };
};
