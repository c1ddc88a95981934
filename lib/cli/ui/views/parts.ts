// Small pieces that several views have.
import type { RunError, RunSummary } from "../../../client/index.ts";
import { plainMessage } from "../../../client/plain-message.ts";
import { type Content, type Html, html } from "../../../client/report/html.ts";
import { duration, STATUSES, time } from "../../../client/report/words.ts";
import { shorten } from "../../../pipeline/error-summary.ts";
import { type PageJob, type Query, urlOf } from "../page-job.ts";
import type { Link } from "./view.ts";

const LONGEST_LINE = 300;

/** How long ago a time was or how soon it comes, with the time itself on hover. */
export function relative(date: Date): Html {
  const ms = Date.now() - date.getTime();
  const span = duration(Math.max(1000, Math.abs(ms))).replace(/\.\d/, "");
  return html`<time datetime="${date.toISOString()}" title="${time(date)}">${ms < 0 ? `in ${span}` : `${span} ago`}</time>`;
}

/** How long a run took, or has taken so far. */
export function msOf({ startedAt, endedAt = new Date() }: RunSummary): number {
  return Math.max(0, endedAt.getTime() - startedAt.getTime());
}

/** An error on one line. */
export function errorLine({ stage, name, message }: Pick<RunError, "name" | "message"> & { stage?: string }): Html {
  const text = shorten(plainMessage(message), LONGEST_LINE);
  return html`<span class="line" title="${text}">${stage && html`<b>${stage}</b> `}<span class="name">${name}</span> ${text}</span>`;
}

/** A link to a run. */
export function runLink(job: PageJob, runId: string, isRow = false): Html {
  return html`<a class="id" href="${urlOf(job, "run", { run: runId })}" ${isRow && "data-row"}>${runId}</a>`;
}

/** A status as a small square, which says its `label` to a pointer and a screen reader. */
export function square(status: keyof typeof STATUSES, label: string, href: string): Html {
  const { sign, word, tone } = STATUSES[status];
  return html`<a class="square ${tone}" href="${href}" tabindex="-1" title="${label}: ${word}" aria-label="${label}: ${word}">${sign}</a>`;
}

/** A link that looks like a button. */
export function button([text, href]: Link, isPrimary = false): Html {
  return html`<a class="button ${isPrimary && "primary"}" href="${href}">${text}</a>`;
}

/** Links of which one is the current. */
export function choices(kind: "tabs" | "chips", label: string, links: readonly Link[], current: string): Html {
  const all = links.map(
    ([text, href]) => html`<a href="${href}" ${href === current && "aria-current=page"}>${text}</a>`,
  );
  return html`<nav class="${kind}" aria-label="${label}">${all}</nav>`;
}

/** The title of a view, with what can be done there. */
export function heading(title: Content, actions?: Content): Html {
  return html`<div class="heading"><h1>${title}</h1><div class="actions">${actions}</div></div>`;
}

/** Says that there is nothing to list, and what to do about it. */
export function empty(headline: string, advice?: Content): Html {
  return html`<div class="empty"><b>${headline}</b><p>${advice}</p></div>`;
}

/** Something to know before going on. */
export function notice(tone: "good" | "warn" | "bad" | "live" | "idle", content: Content): Html {
  return html`<div class="notice ${tone}">${content}</div>`;
}

/** A table that scrolls sideways in a narrow window. */
export function table(kind: string, head: Content, rows: Content): Html {
  return html`<div class="card scrolls"><table class="${kind}"><thead><tr>${head}</thead><tbody>${rows}</tbody></table></div>`;
}

/** Links to other pages of a list, of which any may be missing. */
export function pager(...links: readonly (Link | undefined | false | "")[]): Content {
  return (
    links.some(Boolean) &&
    html`<nav class="pager" aria-label="Pages">${links.map((link) => link && button(link))}</nav>`
  );
}

/** Values that a form passes on unseen. */
export function hidden(query: Query): Html[] {
  return Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => html`<input type="hidden" name="${name}" value="${value}">`),
  );
}

/** Text under a heading, with a button that copies it. */
export function copyable(
  title: Content,
  text: Content,
  tools: Content = html`<button type="button" data-copies>Copy</button>`,
): Html {
  return html`<div class="value"><div class="tools"><h3>${title}</h3>${tools}</div><pre tabindex="0">${text}</pre></div>`;
}
