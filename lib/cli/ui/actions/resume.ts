// Resuming and repairing one run.

import { count } from "../../../client/count.ts";
import type { ResumePreview, ResumeProblem, StepPreview } from "../../../client/index.ts";
import { resumeRequest } from "../../../client/operate/many.ts";
import { requireRun } from "../../../client/records.ts";
import { type Content, type Html, html } from "../../../client/report/html.ts";
import { describePendingStop } from "../../../client/story.ts";
import { resumeConfig } from "../../operate/run-config.ts";
import { useLabel } from "../../output/format.ts";
import { countItems, describeRepeats } from "../../output/resume-words.ts";
import { currentProject, namesOf, type PageJob, urlOf } from "../page-job.ts";
import { runIdOf, textsOf } from "../params.ts";
import { button, hidden, notice, table } from "../views/parts.ts";
import { type Action, field, select } from "./action.ts";
import { beginRun, continueRun } from "./one-run.ts";

const FATES: Readonly<Record<StepPreview["action"], Html>> = {
  reuse: html`<span class="badge good">reused</span>`,
  run: html`<span class="badge live">run</span>`,
  refuse: html`<span class="badge bad">refused</span>`,
  skip: html`<span class="badge idle">skipped</span>`,
};

/** Says, for a stack, that the check is not of the deployed code. */
export function checkedCode({ place, project }: PageJob): Content {
  return (
    place &&
    html`<p class="muted">This checks the code in ${project?.file}. The stack checks again, on what is deployed.</p>`
  );
}

function stepRow(step: StepPreview): Html {
  const { key, action, reason, items } = step;
  const counts =
    items && items.reused + items.run > 0 && ` ${countItems(step, items.run)} to run, ${count(items.reused)} reused.`;
  return html`<tr><th scope="row">${useLabel(key)}<td>${FATES[action]}<td class="wraps">${action === "refuse" ? "See above." : [reason, counts]}`;
}

/** The stages to run again from, and the steps to go on past, that an address names. */
export function requestOf(params: URLSearchParams): { from: string[]; accept: string[] } {
  return { from: textsOf(params, "from"), accept: textsOf(params, "accept") };
}

/** The review that is being shown. */
type Address = readonly [job: PageJob, action: string, params: URLSearchParams];

/** Why the `subject` would be refused, with links to the same review with each remedy added. */
export function waysForward(subject: string, problem: ResumeProblem, [job, action, params]: Address): Html {
  const { message, step, from } = problem;
  const adding = (name: string, value: string): string =>
    `${urlOf(job, action)}?${new URLSearchParams([...params, [name, value]])}`;
  const again = from !== undefined && button([`Run again from ${from}`, adding("from", from)]);
  return notice(
    "bad",
    html`<span><b>${subject} would be refused.</b> ${message}</span><span class="actions">${again}${button(["Go on as edited", adding("accept", step)])}</span>`,
  );
}

function verdictOf(
  { verdict, status, problems, waitsFor, failsWith }: ResumePreview,
  isRepair: boolean,
  address: Address,
): Content {
  if (failsWith) return notice("warn", `It would go on, and then fail: ${failsWith}`);
  if (verdict === "resume") {
    return (
      waitsFor.length > 0 &&
      notice("warn", `It first waits for an earlier execution's call of ${waitsFor.join(", ")} to end.`)
    );
  }
  if (verdict === "nothing") {
    const succeeded = isRepair ? "has no failed item to repair" : "has succeeded. Choose a stage to run again from";
    return notice("idle", `Nothing: the run ${status === "RUNNING" ? "is running" : succeeded}.`);
  }
  return problems.map((problem) => waysForward("It", problem, address));
}

function continuing(name: "resume" | "repair", title: string): Action {
  const isRepair = name === "repair";
  return {
    title,

    fields(job, params) {
      const { from, accept } = requestOf(params);
      const stages = (from.length > 0 ? from : [undefined]).map((chosen) =>
        select("from", namesOf(job), chosen, "only what has not finished"),
      );
      const accepted = accept.map(
        (step) =>
          html`<label><input type="checkbox" name="accept" value="${step}" checked> Go on as edited past ${step}</label>`,
      );
      return [
        hidden({ run: runIdOf(params) }),
        field("Run again from", stages, "this stage and all after it"),
        accepted,
      ];
    },

    async review(job, params) {
      const [runId, request] = [runIdOf(params), requestOf(params)];
      const config = await resumeConfig(currentProject(job), job.client, runId);
      const preview = await job.client[name](runId, { ...request, config, dryRun: true });
      const repeats = describeRepeats(preview);
      const shown = [
        isRepair &&
          html`<p>Items whose failure was tolerated or handled are tried again, and what depends on them is rerun.</p>`,
        preview.isStopPending &&
          notice("warn", [
            html`<span>${describePendingStop()}</span>`,
            button(["Finish the stop instead", urlOf(job, "stop", { run: runId })]),
          ]),
        verdictOf(preview, isRepair, [job, name, params]),
        repeats && notice("warn", repeats),
        preview.verdict !== "nothing" && table("plan", html`<th>Step<th>Will be<th>Why`, preview.steps.map(stepRow)),
        checkedCode(job),
      ];
      return {
        shown,
        confirm: preview.verdict === "resume" ? [`${title} the run`, { run: runId, ...request }] : undefined,
      };
    },

    async perform(job, params, activities) {
      const [runId, { from, accept }] = [runIdOf(params), requestOf(params)];
      await requireRun(job.client.target, runId);
      const request = { runId, ...resumeRequest({ from, accept, repair: isRepair }) };
      return beginRun(activities, job, `${title} ${runId}`, runId, (client) => continueRun(client, request));
    },
  };
}

/** Continues a run on the code as it is now. */
export const resume: Action = continuing("resume", "Resume");

/** Tries again the items of a run whose failure was tolerated or handled. */
export const repair: Action = continuing("repair", "Repair");
