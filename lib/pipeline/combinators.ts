import { branches, type IfConfigTest } from "./branches.ts";
import type { Context } from "./context.ts";
import type { Either } from "./either.ts";
import { requireNumber, requireOptions } from "./errors.ts";
import { Pipeline } from "./pipeline.ts";
import {
  type AnyStep,
  functionOf,
  type InputOf,
  isRecordOfSteps,
  type Known,
  type NeedsOf,
  nodesOf,
  type OutputOf,
  type Step,
} from "./step.ts";

// The condition makes the compiler print the record itself, instead of this alias applied to whole pipelines.
type Outputs<Steps> = Steps extends unknown
  ? { -readonly [K in keyof Steps]: Steps[K] extends AnyStep ? OutputOf<Steps[K]> : never }
  : never;
type Inputs<Steps> = { readonly [K in keyof Steps]: Steps[K] extends AnyStep ? InputOf<Steps[K]> : never };

/** Gives every pipeline the same input, and collects their outputs in a tuple or a record. */
export interface All {
  <Steps extends readonly AnyStep[]>(
    ...steps: Steps
  ): Pipeline<InputOf<Steps[number]>, Outputs<Steps>, NeedsOf<Steps[number]>>;
  <Steps extends Readonly<Record<string, AnyStep>>>(
    steps: Steps,
  ): Pipeline<InputOf<Steps[keyof Steps]>, Outputs<Steps>, NeedsOf<Steps[keyof Steps]>>;
}

/** Gives each pipeline its own element of a tuple, and collects their outputs in a tuple. */
export type Pair = <Steps extends readonly AnyStep[]>(
  ...steps: Steps
) => Pipeline<Inputs<Steps>, Outputs<Steps>, NeedsOf<Steps[number]>>;

function fanout(name: string, parallel: boolean, split: boolean): (...args: AnyStep[]) => AnyStep {
  return (...args) => {
    const [first] = args;
    const isRecord = !split && args.length === 1 && isRecordOfSteps(first);
    const children = nodesOf(name, isRecord ? Object.values(first) : args);
    return new Pipeline({ kind: "fanout", parallel, split, keys: isRecord ? Object.keys(first) : undefined, children });
  };
}

/** Same input to each pipeline; a tuple or record out. In process they run one by one; deployed, in a Parallel. */
export const all = /* @__PURE__ */ fanout("all", false, false) as All;

/** Like `all`, but the pipelines run at once in process too. */
export const allPar = /* @__PURE__ */ fanout("allPar", true, false) as All;

/** `[A, B]` in, one element to each pipeline; a tuple out. */
export const pair = /* @__PURE__ */ fanout("pair", false, true) as Pair;

/** Like `pair`, but the pipelines run at once in process too. */
export const pairPar = /* @__PURE__ */ fanout("pairPar", true, true) as Pair;

type Last<Steps extends readonly AnyStep[]> = Steps extends readonly [...unknown[], infer S extends AnyStep]
  ? S
  : Steps[number];

/** Runs pipelines in order on the same input, and gives the last one's output. */
export function sequence<Steps extends readonly AnyStep[]>(
  ...steps: Steps
): Pipeline<InputOf<Steps[number]>, OutputOf<Last<Steps>>, NeedsOf<Steps[number]>> {
  return new Pipeline({ kind: "sequence", children: nodesOf("sequence", steps) });
}

/** Ignores its input and gives a value. */
export function constant<Value>(value: Value): Pipeline<unknown, Value> {
  return new Pipeline({ kind: "constant", value });
}

/** Gives its input unchanged, with no Lambda of its own: to carry a value past a fan-out, or to start with `.map`. */
export function pass<Value = unknown>(): Pipeline<Value, Value> {
  return new Pipeline({
    kind: "map",
    fn: function unchanged(value) {
      return value;
    },
  });
}

/** Unwraps a value made by `left` or `right`, and sends it to the pipeline for that side. */
export function either<L, R, A, B, NeedsLeft, NeedsRight>(
  onLeft: Step<L, A, NeedsLeft>,
  onRight: Step<R, B, NeedsRight>,
): Pipeline<Either<L, R>, A | B, NeedsLeft & NeedsRight> {
  return new Pipeline({ kind: "either", children: nodesOf("either", [onLeft, onRight]) });
}

/** Chooses a pipeline by config, before any data flows. Only the chosen branch is deployed. */
export function ifConfig<Config>(test: (config: Config) => boolean): IfConfigTest<Config, unknown, never, Config> {
  return branches("ifConfig", (node) => new Pipeline(node))(test) as IfConfigTest<Config, unknown, never, Config>;
}

/** Waits, holding no Lambda, and passes its input on. */
export function sleep<Value = unknown>(ms: number): Pipeline<Value, Value> {
  requireNumber("sleep: the time in milliseconds", ms, 0, "number");
  return new Pipeline({ kind: "sleep", ms });
}

/** Waits until a time that follows from its input, holding no Lambda, and passes its input on. A past time is no wait. */
export function sleepUntil<Value = unknown, C = unknown>(
  time: (input: Value, context: Context<C>) => Date,
): Pipeline<Value, Value, Known<C>> {
  return new Pipeline({ kind: "sleep", ms: 0, at: functionOf("sleepUntil", time) });
}

/** Gives the run's input, as the job's schema returned it. It can be a step, or one of a stage's `needs`. */
export function runInput<Input>(): Pipeline<unknown, Input> {
  return new Pipeline({ kind: "runInput" });
}

/** Gives the output of the succeeded run with the latest processing date before this run's, if there is one. */
export function previous<Output>(): Pipeline<unknown, Output | undefined> {
  return new Pipeline({ kind: "previous" });
}

/** What a `poll` waits for, and how patiently. */
export interface PollOptions<Out, Config = unknown> {
  /** Whether this output is the last. It must be pure. */
  readonly until: (output: Out, context: Context<Config>) => boolean | Promise<boolean>;
  /** The pause between calls. */
  readonly everyMs: number;
  /** When the next call would start later than this after the first, the poll fails with `PollTimeout`. */
  readonly timeoutMs: number;
}

/** Calls a stage or pipeline on the same input until its output passes a test, holding no Lambda in between. */
export function poll<In, Out, Needs, C = unknown>(
  check: Step<In, Out, Needs>,
  options: PollOptions<Known<Out>, C>,
): Pipeline<In, Out, Needs & C> {
  requireOptions("poll", options, ["until", "everyMs", "timeoutMs"]);
  const { until, everyMs, timeoutMs } = options;
  requireNumber("poll: everyMs", everyMs, 1, "number");
  requireNumber("poll: timeoutMs", timeoutMs, 1, "number");
  const children = nodesOf("poll", [check]);
  return new Pipeline({ kind: "poll", until: functionOf("poll: until", until), everyMs, timeoutMs, children });
}
