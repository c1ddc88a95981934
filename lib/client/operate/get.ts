// The whole input and output of a run, a step or an item.
import { decodeText } from "../../store/encoding.ts";
import { LazyValue } from "../../store/lazy-value.ts";
import type { RunStatus } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import type { StepDetail, StepStatus } from "../detail.ts";
import { type RunError, runErrorOf } from "../outcome.ts";
import { failureOf, requireRun, storeOf } from "../records.ts";
import { Refusal } from "../refusal.ts";
import { failedItems } from "../show/listed.ts";
import { withoutErrorFields } from "../show/previews.ts";
import { findingsOf } from "../show/reading.ts";
import { type FoundInput, findInput, type InputOptions } from "./input.ts";
import { itemStates } from "./items.ts";
import { type Located, locate } from "./locate.ts";

/** Whose values to get. */
export interface GetOptions extends InputOptions {
  /** A step's key, such as `load#2`, or its name. @default the run itself */
  readonly step?: string;
}

/** A stored value. */
export interface WholeValue {
  /** As it is stored, but for the fields of errors. */
  readonly json: string;
  /** Decoded each time that it is asked for, which runs the codecs that it went through. */
  readonly value: unknown;
}

/** What went into a run, a step or an item, and what came out. */
export interface Values {
  readonly runId: string;
  /** The step's key. */
  readonly step?: string;
  readonly item?: readonly number[];
  readonly status: StepStatus | RunStatus;
  readonly attempts?: number;
  readonly error?: RunError;
  /** Set on a step that undoes another, or releases a resource. */
  readonly role?: StepDetail["role"];
  /** Set if its saga has begun again since this call. `item` is then what the indices were, if the list no longer has the item. */
  readonly isForEarlierAttempt?: true;
  /** Absent if it depends on work that has not finished. */
  readonly input?: WholeValue;
  /** Set if the step has not been called, or its input was made by code that has changed: `input` is what it would get now. */
  readonly inputIsRecomputed?: true;
  readonly output?: WholeValue;
}

/** A value for a caller. */
export async function wholeValue({ storage }: Target, lazy: LazyValue): Promise<WholeValue> {
  const json = withoutErrorFields(await lazy.text());
  const get = (): unknown => decodeText(json, storage.codecs);
  return Object.defineProperty({ json }, "value", { get }) as WholeValue;
}

function stateOf({ facts, indices, entry, earlier }: Located): Pick<Values, "status" | "attempts" | "error"> {
  if (entry && earlier === "former") {
    const { done, failure, calls } = entry;
    const status = done ? "SUCCEEDED" : failure ? "FAILED" : "UNFINISHED";
    return { status, attempts: calls, ...(failure && { error: runErrorOf(failure) }) };
  }
  const instance = facts.list?.instances.find(({ outer }) => outer.join() === indices.slice(0, -1).join());
  if (instance) return itemStates(facts, failedItems(facts))(instance)(indices.at(-1) as number);
  const { status, attempts, error } = findingsOf(facts);
  return { status, attempts, ...(error && { error }) };
}

/** The values of a step that has been found. */
export async function valuesAt(target: Target, located: Located, input: FoundInput | undefined): Promise<Values> {
  const { reading, facts, indices, entry, earlier } = located;
  return {
    runId: reading.record.runId,
    step: facts.key,
    ...(indices.length > 0 && { item: indices }),
    ...stateOf(located),
    ...(facts.undoing && { role: facts.undoing.role }),
    ...(earlier && { isForEarlierAttempt: true }),
    ...(input && { input: await wholeValue(target, input.value) }),
    ...(input?.isRecomputed && { inputIsRecomputed: true }),
    ...(entry?.value && { output: await wholeValue(target, LazyValue.ofRef(reading.run.store, entry.value)) }),
  };
}

async function valuesOfRun(target: Target, runId: string): Promise<Values> {
  const record = await requireRun(target, runId);
  const [store, output, failure] = [storeOf(target, record), record.ending?.output, await failureOf(target, record)];
  return {
    runId,
    status: record.status,
    ...(failure && { error: runErrorOf(failure) }),
    input: await wholeValue(target, LazyValue.ofRef(store, record.input)),
    ...(output && { output: await wholeValue(target, LazyValue.ofRef(store, output)) }),
  };
}

/** The values of a run, or of one of its steps. */
export async function getValues(target: Target, runId: string, options: GetOptions): Promise<Values> {
  if (options.step !== undefined) {
    const located = await locate(target, runId, options.step, options);
    return valuesAt(target, located, await findInput(target, located, options));
  }
  if (options.item !== undefined) throw new Refusal("InvalidInput", "An item belongs to a step. Name the step too.");
  if (options.recompute) throw new Refusal("InvalidInput", "Only a step's input can be recomputed. Name the step too.");
  return valuesOfRun(target, runId);
}
