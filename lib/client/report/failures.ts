import { causeLines, shorten } from "../../pipeline/error-summary.ts";
import { count } from "../count.ts";
import type { FailedItem, StepDetail } from "../detail.ts";
import { groupItems } from "../operate/kinds.ts";
import { plainMessage } from "../plain-message.ts";
import { type Html, html } from "./html.ts";
import { headingOf } from "./steps.ts";
import { badge, errorBlock } from "./words.ts";

// A browser lays out nothing inside a closed `details`, which keeps a long list quick without any script.
const ROWS_AT_ONCE = 200;
const OPEN_UP_TO = 20;
const LONGEST_MESSAGE = 300;

const indices = ({ item }: FailedItem): string => item.join(".");

function table(step: StepDetail, failures: readonly FailedItem[]): Html {
  const rows = failures.map((failure) => {
    const { attempts, input, error } = failure;
    return html`<tr><td>${indices(failure)}<td>${attempts}<td>${input?.text}${input?.truncated && "…"}<td>${shorten([plainMessage(error.message), ...causeLines(error)].join(" "), LONGEST_MESSAGE)}`;
  });
  return html`<table class="items"><tr><th>${headingOf(step)}<th>Calls<th>Input<th>Message${rows}</table>`;
}

function pages(step: StepDetail, failures: readonly FailedItem[]): Html[] {
  if (failures.length <= ROWS_AT_ONCE) return [table(step, failures)];
  return Array.from({ length: Math.ceil(failures.length / ROWS_AT_ONCE) }, (_, page) => {
    const part = failures.slice(page * ROWS_AT_ONCE, (page + 1) * ROWS_AT_ONCE);
    const range = `${indices(part[0] as FailedItem)} to ${indices(part.at(-1) as FailedItem)}`;
    return html`<details class="page"><summary>${step.items?.areRounds ? "Rounds" : "Items"} ${range}</summary>${table(step, part)}</details>`;
  });
}

function group(step: StepDetail, pattern: string, failures: readonly FailedItem[]): Html {
  const { handled, error } = failures[0] as FailedItem;
  return html`<details class="step" ${(!handled || failures.length <= OPEN_UP_TO) && "open"}>
<summary>${badge(handled ? "HANDLED" : "FAILED")}<span><b>${error.name}</b> in <b>${step.name}</b>${pattern && `: ${pattern}`}</span><span class="tally">${count(failures.length, step.units?.at(-1) ?? "item")}</span></summary>
<div>${errorBlock(error)}<div class="pages">${pages(step, failures)}</div></div></details>`;
}

/** Every failed item, grouped by step and by kind of error, with those that no fallback handled first. */
export function failedItems(steps: readonly StepDetail[]): Html[] {
  return steps
    .flatMap((step) => groupItems(step.items?.failures).map(([{ pattern }, failures]) => ({ step, pattern, failures })))
    .sort((a, b) => Number(a.failures[0].handled) - Number(b.failures[0].handled))
    .map(({ step, pattern, failures }) => group(step, pattern, failures));
}
