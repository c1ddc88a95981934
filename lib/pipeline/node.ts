import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Context } from "./context.ts";
import type { StageError } from "./errors.ts";
import type { Limit } from "./limit.ts";
import type { RetryPolicy } from "./retry.ts";
import type { CallSite } from "./source.ts";

/** A user's function, with its types erased. Only a stage has needs. */
export type UserFunction = (input: unknown, context: Context, needs?: Readonly<Record<string, unknown>>) => unknown;

/** What a stage is for. Only diagrams and listings tell the roles apart. */
export type StageRole = "stage" | "extract" | "transform" | "load";

/** Turns a value that the default encoding refuses, such as a class instance, into one that it accepts, and back. */
export interface Codec<Value = unknown, Encoded = unknown> {
  encode(value: Value): Encoded;
  decode(encoded: Encoded): Value;
}

/** A step's input and output types, as TypeScript prints them. */
export interface StepTypes {
  readonly in: string;
  readonly out: string;
}

/** What a Lambda function is given. */
export interface Resources {
  readonly memoryMb: number;
  readonly timeoutMs: number;
}

/** How many of a list's items may fail: a number of them, or a share of the whole list. */
export type Tolerance =
  { readonly count: number; readonly percent?: undefined } | { readonly percent: number; readonly count?: undefined };

interface Named {
  readonly name: string;
  /** The names under which runs may have stored its work. */
  readonly formerNames: readonly string[];
  readonly source: CallSite;
  readonly input?: StandardSchemaV1;
  readonly output?: StandardSchemaV1;
  readonly codec?: Codec;
  /** Filled by `withTypes`. */
  readonly types?: StepTypes;
}

interface Parent {
  readonly children: readonly Node[];
}

/** A step with a name, which keys its checkpoints. */
export type NamedNode =
  | (Named & {
      readonly kind: "stage";
      readonly role: StageRole;
      readonly fn: UserFunction;
      readonly resources: Partial<Resources>;
      readonly files?: readonly string[];
      readonly limits?: readonly Limit[];
      readonly needs?: Readonly<Record<string, Node>>;
    })
  // With `signal` it is a `waitFor`, whose function gives the key of its signal.
  | (Named & {
      readonly kind: "callback";
      readonly fn: UserFunction;
      readonly timeoutMs: number;
      readonly signal?: true;
    })
  | (Named & { readonly kind: "task" });

/** A pipeline as frozen plain data. It knows nothing of running, drawing or deploying. */
export type Node =
  | NamedNode
  | { readonly kind: "constant"; readonly value: unknown }
  | { readonly kind: "map"; readonly fn: UserFunction }
  | { readonly kind: "tap"; readonly fn: UserFunction }
  // With `at` it is a `sleepUntil`.
  | { readonly kind: "sleep"; readonly ms: number; readonly at?: UserFunction }
  | { readonly kind: "runInput" }
  | { readonly kind: "previous" }
  | (Parent & { readonly kind: "chain" })
  | (Parent & { readonly kind: "sequence" })
  // `split` gives each child its own element of the input; `keys` makes the output a record.
  | (Parent & {
      readonly kind: "fanout";
      readonly parallel: boolean;
      readonly split: boolean;
      readonly keys?: readonly string[];
    })
  | (Parent & {
      readonly kind: "each";
      readonly concurrency: number;
      readonly ahead: number;
      readonly perLambda?: number;
      readonly keyOf?: (item: unknown) => unknown;
      readonly tolerate?: Tolerance;
    })
  // One child per test, then the child for "else".
  | (Parent & { readonly kind: "choice"; readonly tests: readonly UserFunction[] })
  | (Parent & { readonly kind: "ifConfig"; readonly tests: readonly ((config: unknown) => boolean)[] })
  | (Parent & { readonly kind: "either" })
  | (Parent & { readonly kind: "provide"; readonly config: unknown })
  // The primary, then the alternative.
  | (Parent & { readonly kind: "fallback" })
  | (Parent & {
      readonly kind: "recover";
      readonly handler: (error: StageError, context: Context, input: unknown) => unknown;
    })
  // A `loop` has one child and a test. A `paginate` has a fetch and a body.
  | (Parent & { readonly kind: "loop"; readonly maxRounds: number; readonly until?: UserFunction })
  // A resource's children acquire, use and release it. An implicit saga lies around work that can cut other sagas off.
  | (Parent & { readonly kind: "saga"; readonly role: "saga" | "resource" | "implicit" })
  // A step, then what undoes it.
  | (Parent & { readonly kind: "undo" })
  | (Parent & { readonly kind: "retry"; readonly policies: readonly RetryPolicy[] })
  | (Parent & {
      readonly kind: "poll";
      readonly until: UserFunction;
      readonly everyMs: number;
      readonly timeoutMs: number;
    });

/** Every node under `root`, itself included, in execution order. `descend` can leave a node's children out. */
export function walk<N extends Node>(root: N, descend: (node: N) => boolean = () => true): N[] {
  // A loop, because a chain built one `pipe` at a time is as deep as it is long.
  const found: N[] = [];
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    found.push(node);
    if (!("children" in node) || !descend(node)) continue;
    for (const child of node.children.toReversed()) pending.push(child as N);
  }
  return found;
}
