import { vertexId } from "../../pipeline/diagram/index.ts";
import { shorten } from "../../pipeline/error-summary.ts";
import { count } from "../count.ts";
import type { ItemCounts, StepDetail } from "../detail.ts";
import { countsOf } from "../item-counts.ts";
import { describeEarlier, describeUndone } from "../story.ts";
import { type Html, html } from "./html.ts";
import { badge, duration, errorBlock, time, valueBlock } from "./words.ts";

const LONGEST_CAUSE = 200;
const KINDS: Record<StepDetail["kind"], string | undefined> = {
  stage: undefined,
  inline: undefined,
  callback: "callback",
  waitFor: "signal",
  task: "task",
  removed: "no longer in the code",
};

/** The id of a step's section. */
export function anchorOf({ key }: StepDetail): string {
  return `step-${vertexId(key)}`;
}

function describeItems(items: ItemCounts): string {
  const counts = countsOf(items)
    .map(({ word, number }) => `${count(number)} ${word}`)
    .join(", ");
  const retries = items.retries > 0 ? `; ${count(items.retries, "call")} made again` : "";
  const cutShort = items.cutShort > 0 ? `; ${count(items.cutShort, "call")} cut short` : "";
  const unread = items.unreadRounds ? `; ${count(items.unreadRounds, "more round")} not counted` : "";
  return (
    count(items.total, items.areRounds ? "round" : "item") + (counts && `: ${counts}`) + retries + cutShort + unread
  );
}

/** The heading of a column of a step's indices, such as "Item" or "Round.item". */
export function headingOf({ units = ["item"] }: StepDetail): string {
  return units.join(".").replace(/^./, (letter) => letter.toUpperCase());
}

/** Each recorded call of a step. */
export function callsTable({ timeline, items }: StepDetail): Html {
  const rows = timeline.map(({ execution, startedAt, ms, calls, failedCalls, error, open }) => {
    const outcome = items
      ? `${count(calls, "call")}, ${count(failedCalls)} failed`
      : (error ?? (open ? "none" : "returned"));
    return html`<tr><td>${execution}<td class="tight">${time(startedAt)}<td class="tight">${duration(ms)}<td>${outcome}`;
  });
  if (rows.length === 0) return html`<p class="muted">No call is on record.</p>`;
  return html`<table><tr><th class="tight">Execution<th>Started<th>Took<th>Outcome${rows}</table>`;
}

/** What there is to say of a step besides its name and status. */
export function stepNotes(step: StepDetail): string {
  const { key, kind, items, role, needs } = step;
  const undone = describeUndone(step);
  const use = key.slice(key.lastIndexOf("#") + 1);
  const notes = [
    kind !== "inline" && use !== "1" && `use ${use}`,
    KINDS[kind],
    role && `${role} step`,
    needs && `needs ${needs.join(", ")}`,
    items && describeItems(items),
    describeEarlier(step),
    undone && `undone ${shorten(undone, LONGEST_CAUSE)}`,
  ];
  return notes.filter(Boolean).join(" · ");
}

/** How often a step was called, and for how long. */
export function effortOf({ attempts, durationMs }: StepDetail): string {
  return attempts > 0 ? `${count(attempts, "call")} · ${duration(durationMs)}` : "";
}

/** One step, with its values and calls. It starts open if it failed. */
export function stepSection(step: StepDetail): Html {
  const { name, status, input, output, error, items } = step;
  // The errors of items have a section of their own.
  const ownError = items?.failed ? undefined : error;
  return html`<details class="step" ${ownError && status === "FAILED" && "open"}>
<summary>${badge(status)}<span><b>${name}</b> <small>${stepNotes(step)}</small></span><span class="tally">${effortOf(step)}</span></summary>
<div id="${anchorOf(step)}">${ownError && errorBlock(ownError)}
<div class="values">${valueBlock("Input", input)}${valueBlock(status === "VOIDED" ? "Voided output" : "Output", output)}</div>
${callsTable(step)}</div></details>`;
}
