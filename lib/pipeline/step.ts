import { UsageError } from "./errors.ts";
import type { Node } from "./node.ts";

/** Anything that can be a step of a pipeline: it takes `In`, gives `Out`, and needs config of type `Needs`. */
export interface Step<in In, out Out, in Needs = unknown> {
  /** The tree, as plain data. */
  readonly node: Node;
  /** Carries the types; it does not exist at run time. */
  readonly "~types": (input: In, config: Needs) => Out;
}

/** A step of any types. */
export type AnyStep = Step<never, unknown, never>;

/** What a step takes; for a union of steps, what all of them take. */
export type InputOf<S extends AnyStep> = S["~types"] extends (input: infer In, config: never) => unknown ? In : never;

/** What a step gives. */
export type OutputOf<S extends AnyStep> = ReturnType<S["~types"]>;

/** The config that a step needs; for a union of steps, what all of them need. */
export type NeedsOf<S extends AnyStep> = S["~types"] extends (input: never, config: infer C) => unknown ? C : never;

/** The trees of some steps, refusing anything that is not a step. */
export function nodesOf(combinator: string, steps: readonly AnyStep[]): readonly Node[] {
  if (steps.length === 0) throw new UsageError(`${combinator} needs at least one pipeline.`);
  return Object.freeze(
    steps.map((step) => {
      if (step?.node?.kind) return step.node;
      const remedy = typeof step === "function" ? " Wrap the function in stage(name, fn), or use .map(fn)." : "";
      throw new UsageError(`${combinator} takes stages and pipelines, but got ${typeof step}.${remedy}`);
    }),
  );
}

/** Refuses anything but a function, and erases its types. */
export function functionOf<Erased>(combinator: string, fn: unknown): Erased {
  if (typeof fn !== "function") throw new UsageError(`${combinator} needs a function, but got ${typeof fn}.`);
  return fn as Erased;
}
