// Giving a run what it waits for: a reply, or a signal.

import { count } from "../../../client/count.ts";
import { requireRun, storedRunOf } from "../../../client/records.ts";
import { refuse } from "../../../client/refusal.ts";
import { requireReplyItem } from "../../../client/reply-item.ts";
import { type Content, html } from "../../../client/report/html.ts";
import { takesReply } from "../../../client/report/waits.ts";
import { STATUSES } from "../../../client/report/words.ts";
import { countWaiting } from "../../../client/sharing/signal.ts";
import { signalSteps } from "../../../client/sharing/waits.ts";
import { inListOrder } from "../../../client/show/listed.ts";
import { waitsOf } from "../../../client/waiting.ts";
import { UsageError } from "../../../pipeline/errors.ts";
import { namedSteps } from "../../../pipeline/job.ts";
import type { NamedNode } from "../../../pipeline/node.ts";
import { checkOutput } from "../../../pipeline/semantics.ts";
import type { NamedSite } from "../../../pipeline/site.ts";
import { SignalBox } from "../../../store/signals.ts";
import { prepareStateFolder } from "../../jobs/local-job.ts";
import { requireStep } from "../../jobs/project.ts";
import { stepLabel } from "../../output/format.ts";
import { configOf } from "../configs.ts";
import { currentProject, namesOf, type PageJob, urlOf } from "../page-job.ts";
import { itemOf, jsonOf, required, runIdOf, textOf } from "../params.ts";
import { hidden, notice } from "../views/parts.ts";
import { shownRun } from "../views/run-header.ts";
import { jsonBlock } from "../views/value.ts";
import { type Action, field, jsonField, select } from "./action.ts";

/** The step that a form names and the value for it, which has passed the step's schema. */
async function answerOf(
  job: PageJob,
  params: URLSearchParams,
  kind: "callback" | "waitFor",
): Promise<[name: string, value: unknown]> {
  const project = currentProject(job);
  const name = required(params, "step", "the step to answer");
  requireStep(project, name, kind);
  const value = jsonOf(params, "value", "The value");
  if (value === undefined && kind === "callback") throw new UsageError("Give the value, as JSON.");
  const step = namedSteps(project.job.pipeline.node).get(name) as NamedSite;
  await Promise.resolve()
    .then(() => checkOutput(step, value))
    .catch(refuse);
  return [name, value];
}

/** The Item field, which offers the first few that wait, and holds the first unless the address names one. */
async function itemField({ client: { target } }: PageJob, params: URLSearchParams, name?: string): Promise<Content> {
  const waits = await waitsOf(target, await requireRun(target, runIdOf(params)));
  const items = waits
    .flatMap((wait) => (wait.kind === "reply" && wait.name === name && wait.item ? [wait.item] : []))
    .sort(inListOrder)
    .map((item) => item.join("."));
  const options = items.map((item) => html`<option value="${item}">`);
  return field(
    "Item",
    html`<input name="item" list="waiting" autocomplete="off" value="${textOf(params, "item") ?? items[0]}"><datalist id="waiting">${options}</datalist>`,
    items.length > 0 ? `those that wait at ${name} include ${items.join(", ")}` : "in a list, such as 3 or 3.0",
  );
}

/** Answers a callback that is waiting. */
export const reply: Action = {
  title: "Reply",
  async fields(job, params) {
    const names = namesOf(job, "callback");
    const chosen = textOf(params, "step") ?? names[0];
    return [
      hidden({ run: runIdOf(params) }),
      field("Callback", select("step", names, chosen)),
      await itemField(job, params, chosen),
      jsonField("Reply", "value", "JSON"),
    ];
  },
  isFilled: () => false,

  async review(job, params) {
    const [[name, value], [run], item] = [
      await answerOf(job, params, "callback"),
      await shownRun(job, params),
      itemOf(params),
    ];
    const { runId } = run;
    const record = await requireRun(job.client.target, runId);
    await requireReplyItem(record, await storedRunOf(job.client.target, record), name, item ?? []);
    const step = run.endedAt ? undefined : run.steps.find((each) => each.name === name && takesReply(each));
    if (step?.items && !item && (step.units?.includes("item") ?? true))
      throw new UsageError(`"${name}" is in a list. Give the item to answer.`);
    const asked = step && (await job.client.get(runId, { step: step.key, item, config: await configOf(job, runId) }));
    const label = stepLabel(name, asked?.item ?? item);
    if (asked?.status !== "WAITING") {
      return {
        shown: notice("idle", `Nothing: ${label} is not waiting for a reply. The run is ${STATUSES[run.status].word}.`),
      };
    }
    const shown: Content = [
      html`<p>The reply becomes the output of <b>${label}</b>, and the run goes on. It cannot be taken back.</p>`,
      html`<div class="values">${asked.input && jsonBlock("It was asked", asked.input.json)}${jsonBlock("Reply", JSON.stringify(value))}</div>`,
    ];
    return {
      shown,
      confirm: [
        "Send the reply",
        { run: runId, step: name, item: asked.item?.join("."), value: JSON.stringify(value) },
      ],
    };
  },

  async perform(job, params) {
    const [runId, [name, value]] = [runIdOf(params), await answerOf(job, params, "callback")];
    await job.client.reply(runId, name, value, { item: itemOf(params) });
    return urlOf(job, "run", { run: runId });
  },
};

/** Sends a signal to the runs that wait for it, now or later. */
export const signal: Action = {
  title: "Signal",
  fields: (job, params) => [
    hidden({ run: textOf(params, "run") }),
    field("Step", select("step", namesOf(job, "waitFor"), textOf(params, "step"))),
    field(
      "Key",
      html`<input name="key" value="${textOf(params, "key")}" required>`,
      "what its key function gives, or else the run id",
    ),
    jsonField("Value", "value", "JSON; empty for none"),
  ],
  isFilled: () => false,

  async review(job, params) {
    const [[name, value], key] = [await answerOf(job, params, "waitFor"), required(params, "key", "the signal's key")];
    const { target } = job.client;
    const { formerNames } = signalSteps(target.job).get(name) as NamedNode;
    const address = { name, formerNames, key };
    if (await new SignalBox(target.storage, address).get(target.now()))
      return { shown: notice("idle", "Nothing: a signal with this key was sent before, and that one stands.") };
    const waiting = await countWaiting(target, address);
    const shown = [
      html`<p>${waiting > 0 ? `It ends the wait of ${count(waiting, "run")}` : "Nothing waits"} for <b>${name}</b> with the key <code>${key}</code> now.
For 14 days it also stands for any run that comes to wait for it. It cannot be taken back.</p>`,
      value !== undefined && jsonBlock("Value", JSON.stringify(value)),
    ];
    return {
      shown,
      confirm: ["Send the signal", { run: textOf(params, "run"), step: name, key, value: JSON.stringify(value) }],
    };
  },

  async perform(job, params) {
    const [[name, value], key] = [await answerOf(job, params, "waitFor"), required(params, "key", "the signal's key")];
    if (!job.place) await prepareStateFolder(currentProject(job));
    const { first } = await job.client.signal(name, key, value);
    if (!first) throw new UsageError("A signal with this key was sent meanwhile, and that one stands.");
    const run = textOf(params, "run");
    return run === undefined ? urlOf(job) : urlOf(job, "run", { run });
  },
};
