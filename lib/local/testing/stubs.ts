// Records the calls of a step's Lambda, and applies the test's script to them.
import { Contexts, firstFrame } from "../../pipeline/frame.ts";
import { blame } from "../../pipeline/semantics.ts";
import { type NamedSite, useOf } from "../../pipeline/site.ts";
import type { CallbackContext } from "../../pipeline/stage.ts";
import { type Codecs, claimForCodec, decode, decodeText, encode } from "../../store/encoding.ts";
import { toFailure } from "../../store/failure.ts";
import type { Plan } from "../../synth/index.ts";
import type { ProbeAnswer, ProbeCall } from "../bootstrap/messages.ts";
import { faults, functionError } from "../cloud/faults.ts";
import type { Proceed } from "../cloud/index.ts";
import type { StepScript } from "./script.ts";

/** A deployed job, as its stubs need it. */
export interface DeployedPlan {
  readonly plan: Plan;
  readonly codecs: Codecs;
}

async function replaced(
  script: StepScript,
  site: NamedSite,
  call: ProbeCall,
  input: unknown,
  codecs: Codecs,
): Promise<ProbeAnswer> {
  if (!script.replacement) return {};
  const { runId, attempt, idempotencyKey, token, windowStart } = call;
  const processingDate = new Date(call.processingDate);
  const window =
    windowStart === undefined ? undefined : { start: new Date(windowStart), end: new Date(processingDate) };
  const context = {
    ...new Contexts(site).next(firstFrame({ runId, processingDate, window }), false),
    attempt,
    idempotencyKey,
    token,
  };
  const needs = call.needs && decodeText(call.needs, codecs);
  const output = await script.replacement(input, context as CallbackContext, needs);
  if (site.codec) claimForCodec(output, site.name);
  return { result: encode(site.kind === "callback" ? null : output, codecs) };
}

/** Runs one invocation of a stage's or callback's Lambda. */
export async function invokeScripted(
  { plan, codecs }: DeployedPlan,
  script: StepScript,
  payload: unknown,
  proceed: Proceed,
): Promise<unknown> {
  const { isStubbed } = script;
  let timedOut = false;

  async function onCall(call: ProbeCall): Promise<ProbeAnswer> {
    const site = plan.sites[call.site] as NamedSite;
    const { runId, item, attempt, idempotencyKey, token } = call;
    const input = call.input === undefined ? undefined : decode(call.input, codecs);
    script.calls.push({ stage: site.name, use: useOf(site.key), input, runId, item, attempt, idempotencyKey, token });
    const { fault, afterEffect } = (isStubbed && script.takeFault(item)) || {};
    timedOut = fault === "timeout";
    try {
      if (typeof fault === "object") throw fault;
      if (fault && !afterEffect) return { die: "before" };
      return isStubbed ? { ...(await replaced(script, site, call, input, codecs)), die: fault && "after" } : {};
    } catch (error) {
      return { failure: toFailure(blame(site, error, item), true) };
    }
  }

  try {
    return await proceed(payload, { mode: isStubbed ? "stub" : "spy", onCall });
  } catch (error) {
    throw timedOut ? faults.timeout() : error;
  }
}

/** Runs one call of the function that fills a task. */
export async function callScriptedTask(
  script: StepScript,
  stage: string,
  input: unknown,
  proceed: Proceed,
): Promise<unknown> {
  script.calls.push({ stage, input });
  const { fault, afterEffect } = script.takeFault(undefined) ?? {};
  if (typeof fault === "object") throw functionError(fault.name, fault.message);
  const output = fault && !afterEffect ? undefined : await proceed();
  if (fault) throw fault === "timeout" ? faults.timeout() : faults.crash();
  return output;
}
