// What a page says of a run as a whole.

import { describeAcceptance } from "../acceptance.ts";
import { count } from "../count.ts";
import type { RunDetail } from "../detail.ts";
import { describeLoop, describePrevious, describeUndoing } from "../story.ts";
import { describeIndices } from "../units.ts";
import { type Content, type Html, html } from "./html.ts";
import { duration, errorBlock, type Fact, facts, section, time } from "./words.ts";

/** Stands in for the work of a run whose retention has passed. */
export const EXPIRED: Html = html`<p>This run has expired: its values and checkpoints are no longer kept.</p>`;

/** A run's dates and counts, after any `others`. */
export function runFacts(run: RunDetail, ...others: Fact[]): Html {
  const { startedAt, endedAt, sleepingUntil, expiresAt } = run;
  return facts([
    ...others,
    ["Started", time(startedAt)],
    ["Ended", endedAt && `${time(endedAt)}, after ${duration(endedAt.getTime() - startedAt.getTime())}`],
    ["Sleeping until", sleepingUntil && time(sleepingUntil)],
    ["Processing date", time(run.processingDate)],
    ["Previous output", describePrevious(run)],
    ["Executions", count(run.executionCount)],
    [run.expired ? "Expired" : "Expires", expiresAt && time(expiresAt)],
  ]);
}

/** Where and why a run failed, if it did. */
export function runFailure({ error, steps }: RunDetail): Content {
  if (!error) return undefined;
  const { stage, item } = error;
  const units = steps.find((step) => step.name === stage && step.units?.length === item?.length)?.units;
  return [stage && html`<h3>Failed in ${stage}${item && `, ${describeIndices(item, units)}`}</h3>`, errorBlock(error)];
}

/** How far the run is with undoing, and which rounds of its long loops are counted. */
export function runNotes(run: RunDetail): string[] {
  return [describeUndoing(run) ?? [], (run.longLoops ?? []).map(describeLoop)].flat();
}

/** The resume that was refused, and the edits that resumes went past. */
export function resumes({ refusal, cleanup, accepted = [] }: RunDetail): Content {
  const keepsStop = cleanup?.isStopPending || refusal?.unlessStopped;
  const problems = refusal?.problems.map(({ message, step, from }) => {
    const again = !keepsStop && from !== undefined && html`<code>--from ${from}</code> runs that work again, and `;
    return html`<li>${message} ${again}<code>${keepsStop && "--unless-stopped "}--accept ${step}</code> goes on as edited.`;
  });
  const acceptances = accepted.map((acceptance) => html`<li>${describeAcceptance(acceptance)}`);
  return [
    refusal &&
      section(
        "Refused resume",
        html`<p>At ${time(refusal.at)}, the code did not fit the run's finished work, and nothing was called.</p><ol>${problems}</ol>`,
      ),
    accepted.length > 0 && section("Accepted edits", html`<ul>${acceptances}</ul>`),
  ];
}
