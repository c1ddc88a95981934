import { kindOf, UsageError } from "./errors.ts";
import type { Node } from "./node.ts";

/** Anything that can be a step of a pipeline: it takes `In`, gives `Out`, and needs config of type `Needs`. */
export interface Step<in In, out Out, in Needs = unknown> {
  /** The tree, as plain data. */
  readonly node: Node;
  /** Carries the types; it does not exist at run time. */
  readonly "~types": (input: In, config: Needs) => Out;
}

/** `NoInfer`, except that it leaves no trace in tooltips, compiler errors and diagrams. */
export type Known<Type> = [Type][Type extends unknown ? 0 : never];

/** A step of any types. */
export type AnyStep = Step<never, unknown, never>;

/** What a step takes; for a union of steps, what all of them take. */
export type InputOf<S extends AnyStep> = S["~types"] extends (input: infer In, config: never) => unknown ? In : never;

/** What a step gives. */
export type OutputOf<S extends AnyStep> = ReturnType<S["~types"]>;

/** The config that a step needs; for a union of steps, what all of them need. */
export type NeedsOf<S extends AnyStep> = S["~types"] extends (input: never, config: infer C) => unknown ? C : never;

function remedyFor(notAStep: unknown): string {
  if (typeof notAStep === "function") return " Wrap the function in stage(name, fn), or use .map(fn).";
  if (Array.isArray(notAStep)) return " Spread it: (...steps).";
  return isUnfinishedIf(notAStep) ? " Finish the branches with .do(pipeline) and .else(pipeline)." : "";
}

function isUnfinishedIf(value: unknown): boolean {
  return ["do", "else"].some((method) => typeof Object(value)[method] === "function");
}

/** Whether the sole argument of `all` is a record of steps, rather than one step or a mistake. */
export function isRecordOfSteps(value: unknown): value is Readonly<Record<string, AnyStep>> {
  return kindOf(value) === "object" && !(value as AnyStep).node?.kind && !isUnfinishedIf(value);
}

/** The trees of some steps, refusing anything that is not a step. */
export function nodesOf(combinator: string, steps: readonly AnyStep[]): readonly Node[] {
  if (steps.length === 0) throw new UsageError(`${combinator} needs at least one pipeline.`);
  return Object.freeze(
    steps.map((step) => {
      if (step?.node?.kind) return step.node;
      throw new UsageError(`${combinator} takes stages and pipelines, but got ${kindOf(step)}.${remedyFor(step)}`);
    }),
  );
}

/** Refuses anything but a function, and erases its types. */
export function functionOf<Erased>(combinator: string, fn: unknown): Erased {
  if (typeof fn !== "function") throw new UsageError(`${combinator} needs a function, but got ${kindOf(fn)}.`);
  return fn as Erased;
}
