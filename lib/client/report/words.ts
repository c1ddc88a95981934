// How statuses, numbers, times and values read on the page.

import { UNITS } from "../../pipeline/diagram/labels.ts";
import { causeLines, labelOf } from "../../pipeline/error-summary.ts";
import { framesIn } from "../../pipeline/source.ts";
import { encode } from "../../store/encoding.ts";
import { count } from "../count.ts";
import type { Preview, ShownStatus, StepStatus } from "../detail.ts";
import type { RunError } from "../outcome.ts";
import { type Content, type Html, html } from "./html.ts";

/** Each status has a sign and a word, so that none is told by colour alone. The tone is a CSS class. */
export const STATUSES: Readonly<Record<StepStatus | ShownStatus, { sign: string; word: string; tone: string }>> = {
  SUCCEEDED: { sign: "✓", word: "succeeded", tone: "good" },
  FAILED: { sign: "✕", word: "failed", tone: "bad" },
  TIMED_OUT: { sign: "✕", word: "timed out", tone: "bad" },
  HANDLED: { sign: "↷", word: "handled", tone: "warn" },
  UNFINISHED: { sign: "◐", word: "unfinished", tone: "warn" },
  STOPPED: { sign: "■", word: "stopped", tone: "warn" },
  RUNNING: { sign: "►", word: "running", tone: "live" },
  QUEUED: { sign: "≡", word: "queued", tone: "live" },
  WAITING: { sign: "…", word: "waiting", tone: "live" },
  UNDONE: { sign: "↶", word: "undone", tone: "warn" },
  NOT_NEEDED: { sign: "–", word: "not needed", tone: "idle" },
  VOIDED: { sign: "⊘", word: "voided", tone: "idle" },
  NOT_REACHED: { sign: "○", word: "not reached", tone: "idle" },
};

/** A status as a label. */
export function badge(status: StepStatus | ShownStatus): Html {
  const { sign, word, tone } = STATUSES[status];
  return html`<span class="badge ${tone}"><span aria-hidden="true">${sign}</span> ${word}</span>`;
}

/** A measured duration, to about three figures. */
export function duration(ms: number): string {
  const unit = UNITS.find(([, size]) => ms >= size);
  return unit ? `${Number((ms / unit[1]).toFixed(1))} ${unit[0]}` : `${Math.round(ms)} ms`;
}

/** A time to the second. */
export function time(date: Date): string {
  return `${date.toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** How `undefined` is stored. */
export const NO_VALUE: string = JSON.stringify(encode(undefined));

/** A value under a heading. */
export function valueBlock(title: string, preview: Preview | undefined): Html | undefined {
  if (!preview) return undefined;
  const { text, truncated, bytes } = preview;
  const note = truncated && (bytes === undefined ? "its start" : `the start of ${count(bytes, "byte")}`);
  return html`<div class="value"><h4>${title} <small>${note}</small></h4><pre tabindex="0">${text === NO_VALUE ? html`<span class="muted">none</span>` : text}${truncated && "…"}</pre></div>`;
}

// The frames of packages name the file that they are bundled in, or else their own.
const IN_PACKAGE = /[\\/]task[\\/]dependencies\.js$|(?:^|[\\/])node_modules[\\/]/;

/** The frames in the user's files, or all of them if none is. */
function shownFrames(stack: string | undefined): string {
  const all = stack?.match(/^\s+at .*/gm) ?? [];
  const own = all.filter((frame) => framesIn(frame).some(({ file }) => !IN_PACKAGE.test(file)));
  if (own.length === 0 || own.length === all.length) return all.join("\n");
  return [...own, `    and ${count(all.length - own.length, "frame")} outside your files`].join("\n");
}

/** An error with its causes and the frames of the user's code. */
export function errorBlock(error: RunError): Html {
  const causes = causeLines(error).map((line) => `\n${line}`);
  const frames = shownFrames(error.stack);
  return html`<pre class="error" tabindex="0"><b>${labelOf(error)}</b>: ${error.message}${causes.join("")}${frames && html`<span class="frames">\n${frames}</span>`}</pre>`;
}

/** A part of a page, under a heading. */
export function section(title: Content, content: Content): Html {
  return html`<section><h2>${title}</h2>${content}</section>\n`;
}

/** A name and its value. One with no value is left out. */
export type Fact = readonly [name: string, value: Content];

/** Some facts, side by side. */
export function facts(all: readonly Fact[]): Html {
  return html`<dl>${all.map(([name, value]) => value && html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}
