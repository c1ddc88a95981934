// Calls today's code of one stage on a stored input, in this process. Nothing is stored.
import { type Context, createLog, type LogFunction } from "../../pipeline/context.ts";
import { declaredResources, STAGE_RESOURCES } from "../../pipeline/resources.ts";
import { blame, withSchemas } from "../../pipeline/semantics.ts";
import type { SiteOf } from "../../pipeline/site.ts";
import { storedContext } from "../../resume/context.ts";
import { claimForCodec } from "../../store/encoding.ts";
import { toFailure } from "../../store/failure.ts";
import { LazyValue } from "../../store/lazy-value.ts";
import type { Target } from "../deployment.ts";
import { type RunError, runErrorOf } from "../outcome.ts";
import { Refusal } from "../refusal.ts";
import { keyOfCall, needsOfCall } from "./call-context.ts";
import { type Values, valuesAt, type WholeValue, wholeValue } from "./get.ts";
import { findInput, type InputOptions } from "./input.ts";
import { type Located, locate } from "./locate.ts";

/** How to call a stage. */
export interface InvokeOptions extends InputOptions {
  /** @default the run's own */
  readonly config?: unknown;
  /** Given what the stage logs through its context. @default it is dropped */
  readonly onLog?: (level: string, ...line: Parameters<LogFunction>) => void;
  /** The context's signal. @default it never aborts */
  readonly signal?: AbortSignal;
}

/** How a call went. */
export interface Invocation {
  /** What the run has stored about the step, with the input that was used. */
  readonly stored: Values;
  readonly status: "SUCCEEDED" | "FAILED";
  readonly output?: WholeValue;
  readonly error?: RunError;
  readonly ms: number;
  /** The stage's timeout, if the call took longer. It is not cut off here, since it may stand at a breakpoint. */
  readonly exceededTimeoutMs?: number;
}

/** A call that needs nothing more from the store. */
export interface PreparedCall extends Pick<Invocation, "stored"> {
  invoke(): Promise<Invocation>;
}

function stageOf({ facts: { site, name, kind } }: Located, dryRun: string): SiteOf<"stage"> {
  if (site?.kind === "stage") return site;
  const why = kind === "removed" ? "is no longer in the code" : "is not a stage";
  // The check of a resume runs maps and tests, but no tap.
  const isChecked = site && ["map", "choice", "either"].includes(site.kind);
  const remedy = isChecked ? ` To run it on the stored results, use:\n  ${dryRun}` : "";
  throw new Refusal("InvalidInput", `"${name}" ${why}, so there is nothing to call.${remedy}`);
}

/** The context that the stage's last call had, or that its first would have. */
async function contextAt(
  target: Target,
  located: Located,
  site: SiteOf<"stage">,
  { onLog, signal }: InvokeOptions,
): Promise<Context> {
  const { reading, entry } = located;
  return {
    ...storedContext(reading.record, site, await keyOfCall(target, located), signal),
    attempt: entry?.calls || 1,
    ...(onLog && { log: createLog(onLog), metric: (name, value) => onLog("INFO", "metric", { [name]: value }) }),
  };
}

/** Loads all that it takes to call a stage as a run did, with the schemas that it has now. `dryRun` is how the caller checks a resume. */
export async function prepareCall(
  target: Target,
  runId: string,
  step: string,
  options: InvokeOptions,
  dryRun = `plan({ runIds: [${JSON.stringify(runId)}] })`,
): Promise<PreparedCall> {
  const located = await locate(target, runId, step, options);
  const site = stageOf(located, dryRun);
  const input = await findInput(target, located, options);
  if (!input)
    throw new Refusal("InvalidInput", `"${site.name}" has no input in run "${runId}", which has not come to it.`);
  const stored = await valuesAt(target, located, input);
  const [given, context] = [
    await (await input.value.stored()).value(),
    await contextAt(target, located, site, options),
  ];
  const needs = await needsOfCall(located, site);
  const call = withSchemas(site, (value) => site.fn(value, context, needs));
  async function invoke(): Promise<Invocation> {
    const since = performance.now();
    const timing = (): Pick<Invocation, "ms" | "exceededTimeoutMs"> => {
      const [ms, { timeoutMs = STAGE_RESOURCES.timeoutMs }] = [performance.now() - since, declaredResources(site)];
      return { ms: Math.round(ms), ...(ms > timeoutMs && { exceededTimeoutMs: timeoutMs }) };
    };
    try {
      const value = await call(given, context);
      if (site.codec) claimForCodec(value, site.name);
      const output = await wholeValue(target, LazyValue.ofValue(located.reading.run.store, value));
      return { stored, status: "SUCCEEDED", output, ...timing() };
    } catch (thrown) {
      return {
        stored,
        status: "FAILED",
        error: runErrorOf(toFailure(blame(site, thrown, located.indices))),
        ...timing(),
      };
    }
  }
  return { stored, invoke };
}
