import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Context } from "./context.ts";
import { requireNumber, requireOptions, UsageError } from "./errors.ts";
import { checkedLimits, type Limit } from "./limit.ts";
import { needsOption } from "./needs.ts";
import type { Codec, NamedNode, StageRole } from "./node.ts";
import { Pipeline } from "./pipeline.ts";
import { checkedResources } from "./resources.ts";
import { type CallSite, callSite } from "./source.ts";
import { type AnyStep, functionOf, type Known, type OutputOf } from "./step.ts";
import { requireSchema } from "./validate.ts";

/** Checks, encoding and resources for one stage. */
export interface StageOptions<Raw, In, Out, Encoded = unknown> {
  /** Any Standard Schema (Zod, Valibot, ...). The stage receives what the schema returns. */
  readonly input?: StandardSchemaV1<Raw, In>;
  /** Any Standard Schema. The next step receives what the schema returns. */
  readonly output?: StandardSchemaV1<unknown, Out>;
  /** For an output that the default encoding refuses, such as a class instance. */
  readonly codec?: Codec<Known<Out>, Encoded>;
  /** The memory of the stage's Lambda, from 128 to 10,240. @default 1,024 */
  readonly memoryMb?: number;
  /** The timeout of the stage's Lambda, up to 900,000. It is rounded up to whole seconds. @default 300,000 */
  readonly timeoutMs?: number;
  /** Globs, from the job's package, of files that the stage reads and that bundling cannot find. @default none */
  readonly files?: readonly string[];
  /** Each call waits until all of these have room for it. @default none */
  readonly limits?: readonly Limit[];
  /** The name or names that the step had before, so that a resume finds the work it has finished. */
  readonly renamedFrom?: string | readonly string[];
}

/** The steps whose results a stage needs, by the names under which it gets them. */
export type NeededSteps = Readonly<Record<string, AnyStep>>;

// The condition makes the compiler print the record itself.
type Results<Steps extends NeededSteps> = Steps extends unknown
  ? { readonly [K in keyof Steps]: OutputOf<Steps[K]> }
  : never;

interface Needing<Steps> {
  /** Earlier steps, whose results the stage gets as its third argument. @default none */
  readonly needs?: Steps;
}

/** Makes a stage: a function with a name, which runs in its own Lambda and has its own checkpoints. */
export interface StageFactory {
  /** With an input schema, the stage takes what the schema takes. */
  <
    Raw,
    In,
    Returned,
    C = unknown,
    Out = Awaited<Returned>,
    Encoded = unknown,
    Steps extends NeededSteps = Record<never, never>,
  >(
    name: string,
    fn: (input: Known<In>, context: Context<C>, needs: Results<Known<Steps>>) => Returned,
    options: StageOptions<Raw, In, Out, Encoded> & Needing<Steps> & { readonly input: object },
  ): Pipeline<Known<Raw>, Known<Out>, Known<C>>;
  /** Written inside `pipe`, a stage takes its input type from the step before it. */
  <
    In = unknown,
    Returned = unknown,
    C = unknown,
    Out = Awaited<Returned>,
    Encoded = unknown,
    Steps extends NeededSteps = Record<never, never>,
  >(
    name: string,
    fn: (input: In, context: Context<C>, needs: Results<Known<Steps>>) => Returned,
    options?: StageOptions<Known<In>, Known<In>, Out, Encoded> & Needing<Steps>,
  ): Pipeline<In, Known<Out>, Known<C>>;
}

const MAX_NAME_LENGTH = 200;

/** What every named step has, checked. `known` are the options that it takes. */
export function named(
  name: string,
  source: CallSite,
  options: StageOptions<unknown, unknown, unknown>,
  known: readonly string[],
): Omit<NamedNode, "kind"> {
  if (typeof name !== "string" || !name.trim() || name.length > MAX_NAME_LENGTH || /[\p{Cc}\p{Cs}]/u.test(name)) {
    const got = typeof name === "string" ? JSON.stringify(name) : typeof name;
    throw new UsageError(
      `A step's first argument is its name, 1 to ${MAX_NAME_LENGTH} characters on one line: got ${got}.`,
    );
  }
  requireOptions(`"${name}"`, options, known);
  const { input, output, codec, renamedFrom = [] } = options;
  const formerNames = [renamedFrom].flat();
  if (!formerNames.every((former) => typeof former === "string" && former && former !== name)) {
    throw new UsageError(`renamedFrom of "${name}" must be the name that it had before, or a list of such names.`);
  }
  requireSchema(`The input option of "${name}"`, input);
  requireSchema(`The output option of "${name}"`, output);
  if (codec !== undefined && (typeof codec?.encode !== "function" || typeof codec.decode !== "function")) {
    throw new UsageError(`The codec of "${name}" needs two functions, encode and decode.`);
  }
  return { name, formerNames, source, input, output, codec };
}

function filesOf(name: string, { files }: { readonly files?: unknown }): { files?: readonly string[] } {
  if (files === undefined) return {};
  if (Array.isArray(files) && files.every((glob) => typeof glob === "string" && glob)) return { files };
  throw new UsageError(`The files of "${name}" must be a list of paths or globs, such as ["templates/**"].`);
}

function stageFactory(role: StageRole): StageFactory {
  return (name: string, fn: unknown, options: object = {}): Pipeline<unknown, never> =>
    new Pipeline({
      kind: "stage",
      role,
      ...named(name, callSite(), options, [
        "input",
        "output",
        "codec",
        "renamedFrom",
        "memoryMb",
        "timeoutMs",
        "files",
        "limits",
        "needs",
      ]),
      resources: checkedResources(`stage "${name}"`, options),
      ...filesOf(name, options),
      ...checkedLimits(name, options),
      ...needsOption(name, options),
      fn: functionOf(`Stage "${name}"`, fn),
    });
}

/**
 * Makes a stage from a name and a function, sync or async. Its work is known by the name: see `renamedFrom`.
 * `stage.extract`, `stage.transform` and `stage.load` do the same, with a role that diagrams show.
 */
export const stage: StageFactory & Readonly<Record<Exclude<StageRole, "stage">, StageFactory>> =
  /* @__PURE__ */ Object.assign(stageFactory("stage"), {
    extract: stageFactory("extract"),
    transform: stageFactory("transform"),
    load: stageFactory("load"),
  });

/** The context of a callback's `send`, with the token that a reply must carry. */
export interface CallbackContext<Config = unknown> extends Context<Config> {
  readonly token: string;
}

/** How long a callback waits, and what it accepts. */
export interface CallbackOptions<Reply> extends Pick<StageOptions<unknown, unknown, Reply>, "renamedFrom"> {
  /** After this long without a reply, the step fails with `CallbackTimeout`. */
  readonly timeoutMs: number;
  /** A Standard Schema for the reply. The client refuses an invalid reply, and the step goes on waiting. */
  readonly output?: StandardSchemaV1<unknown, Reply>;
}

/** Calls `send` with a token, then waits for a reply, holding no Lambda. The reply is the output. */
export function callback<In = unknown, Reply = unknown, C = unknown>(
  name: string,
  send: (input: In, context: CallbackContext<C>) => unknown,
  options: CallbackOptions<Reply>,
): Pipeline<In, Reply, C> {
  requireNumber(`timeoutMs of callback "${name}"`, options?.timeoutMs, 1, "number");
  return new Pipeline({
    kind: "callback",
    ...named(name, callSite(), options, ["timeoutMs", "output", "renamedFrom"]),
    fn: functionOf(`Callback "${name}"`, send),
    timeoutMs: options.timeoutMs,
  });
}

/** A typed placeholder. The CDK app fills it with any Step Functions task or Lambda, and a local run with a function. */
export function task<In = unknown, Out = unknown>(
  name: string,
  options: Pick<StageOptions<In, In, Out>, "input" | "output" | "renamedFrom"> = {},
): Pipeline<In, Out> {
  return new Pipeline({ kind: "task", ...named(name, callSite(), options, ["input", "output", "renamedFrom"]) });
}
