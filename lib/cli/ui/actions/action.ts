// Every action is a form, a review of what it would do, and a button that does just what was reviewed.
import { type Content, type Html, html } from "../../../client/report/html.ts";
import type { Activities, Activity } from "../activities.ts";
import { type PageJob, type Query, urlOf } from "../page-job.ts";
import { textOf } from "../params.ts";
import { heading, hidden, notice } from "../views/parts.ts";
import { runCrumb } from "../views/run-header.ts";
import type { View } from "../views/view.ts";

/** What an action would do. */
export interface Review {
  readonly shown: Content;
  /** The words on the button, and what `perform` then gets. Absent if there is nothing that it could do. */
  readonly confirm?: readonly [words: string, values: Query];
}

/** Something that changes runs. */
export interface Action {
  readonly title: string;
  /** The form's controls, filled in from the address. @default it has none */
  fields?(job: PageJob, params: URLSearchParams): Content | Promise<Content>;
  /** Whether the address says enough for a review. @default it does */
  isFilled?(params: URLSearchParams): boolean;
  /** Changes nothing. */
  review(job: PageJob, params: URLSearchParams): Promise<Review>;
  /** Gives the address to go on to, or the activity that it has begun. */
  perform(job: PageJob, params: URLSearchParams, activities: Activities): Promise<string | Activity>;
}

/** A control with its label. */
export function field(label: string, control: Content, hint?: string): Html {
  return html`<label class="field"><span>${label} <small>${hint}</small></span>${control}</label>`;
}

/** A choice of one name. */
export function select(name: string, names: readonly string[], chosen: string | undefined, none?: string): Html {
  const options = names.map((each) => html`<option value="${each}" ${each === chosen && "selected"}>${each}`);
  return html`<select name="${name}">${none && html`<option value="">${none}`}${options}</select>`;
}

/** A place to write JSON. */
export function jsonField(label: string, name: string, hint: string): Html {
  return field(label, html`<textarea name="${name}" rows="6" spellcheck="false"></textarea>`, hint);
}

/** The frame that a review comes into. */
export function reviewFrame(content: Content, src?: string): Html {
  return html`<turbo-frame id="review" target="_top" aria-live="polite" ${src && html`src="${src}"`}>${content}</turbo-frame>`;
}

/** An action's form. Its review follows in a request of its own, since checking many runs takes a while. */
export async function actionView(name: string, action: Action, job: PageJob, params: URLSearchParams): Promise<View> {
  const { title, fields, isFilled } = action;
  const runId = textOf(params, "run");
  const reviewUrl = urlOf(job, `${name}/review`);
  const unreviewed = html`<p class="muted">Press Review to see what this would do. Nothing is done until you confirm it.</p>`;
  const form =
    fields &&
    html`<form class="fields card padded" method="post" action="${reviewUrl}" data-turbo-frame="review">
${await fields(job, params)}<div><button>Review</button></div></form><template id="unreviewed">${unreviewed}</template>`;
  const review =
    (isFilled?.(params) ?? true)
      ? reviewFrame(html`<p class="muted">Checking…</p>`, `${reviewUrl}?${params}`)
      : reviewFrame(unreviewed);
  return {
    title,
    above: runId === undefined ? [] : [runCrumb(job, runId)],
    body: [
      heading(html`${title} <small class="id">${runId}</small>`),
      html`<div class="action">${form}<section><h2>What this will do</h2>${review}</section></div>`,
    ],
  };
}

/** Why a page that only reads does nothing. */
export const READ_ONLY = "This page only reads. To change runs in a stack, start `stepline ui` with --write.";

/** A review, with the button that confirms it. */
export function reviewOf(name: string, job: PageJob, { shown, confirm }: Review, isWritable: boolean): Content {
  if (!confirm) return shown;
  if (!isWritable) return [shown, notice("idle", READ_ONLY)];
  const [words, values] = confirm;
  return html`${shown}<form class="confirm" method="post" action="${urlOf(job, name)}" data-turbo-frame="_top">${hidden(values)}
<button class="primary" id="confirm">${words}</button><small>${job.place ? `In ${job.place}.` : "On this machine."}</small></form>`;
}
