import type { Context } from "./context.ts";
import type { Node } from "./node.ts";
import type { Pipeline } from "./pipeline.ts";
import { type AnyStep, functionOf, nodesOf, type Step } from "./step.ts";

/** Adds a test of the values that are `Left` after the earlier tests. A type guard narrows both sides. */
export interface If<In, Left, Out, Needs> {
  <Matched extends Left, C = unknown>(
    test: (value: Left, context: Context<C>) => value is Matched,
  ): IfTest<In, Matched, Exclude<Left, Matched>, Out, Needs & C>;
  <C = unknown>(
    test: (value: Left, context: Context<C>) => boolean | Promise<boolean>,
  ): IfTest<In, Left, Left, Out, Needs & C>;
}

/** A test that still needs its branch. */
export interface IfTest<In, Matched, Left, Out, Needs> {
  /** The pipeline for values that pass the test. */
  do<Next, C>(branch: Step<Matched, Next, C>): IfBranches<In, Left, Out | Next, Needs & C>;
}

/** Some branches of an `if`, which is a pipeline once it has its `else`. */
export interface IfBranches<In, Left, Out, Needs> {
  /** Another test, for values that failed the earlier ones. */
  readonly elseIf: If<In, Left, Out, Needs>;
  /** The pipeline for values that pass no test. */
  else<Next, C>(branch: Step<Left, Next, C>): Pipeline<In, Out | Next, Needs & C>;
}

/** A test of config that still needs its branch. */
export interface IfConfigTest<Config, In, Out, Needs> {
  /** The pipeline for config that passes the test. */
  do<I, Next, C>(branch: Step<I, Next, C>): IfConfigBranches<Config, In & I, Out | Next, Needs & C>;
}

/** Some branches of an `ifConfig`, which is a pipeline once it has its `else`. */
export interface IfConfigBranches<Config, In, Out, Needs> {
  /** Another test, for config that failed the earlier ones. */
  elseIfConfig(test: (config: Config) => boolean): IfConfigTest<Config, In, Out, Needs>;
  /** The pipeline for config that passes no test. */
  else<I, Next, C>(branch: Step<I, Next, C>): Pipeline<In & I, Out | Next, Needs & C>;
}

/** The untyped builder behind `if` and `ifConfig`. `finish` turns the completed node into a pipeline. */
export function branches(
  kind: "choice" | "ifConfig",
  finish: (node: Node) => unknown,
  tests: readonly unknown[] = [],
  steps: readonly AnyStep[] = [],
): (test: unknown) => unknown {
  const [combinator, another] = kind === "choice" ? ["if", "elseIf"] : ["ifConfig", "elseIfConfig"];
  return (test) => {
    const allTests = Object.freeze([...tests, functionOf(combinator, test)]);
    return {
      do: (step: AnyStep) => ({
        [another]: branches(kind, finish, allTests, [...steps, step]),
        else: (last: AnyStep) =>
          finish({ kind, tests: allTests, children: nodesOf(combinator, [...steps, step, last]) } as Node),
      }),
    };
  };
}
