// The combinators that clean up after themselves.
import { UsageError } from "./errors.ts";
import { Pipeline } from "./pipeline.ts";
import { type AnyStep, type Known, nodesOf, type Step } from "./step.ts";

/** When an error leaves the pipeline, or the run is stopped, runs the `undo` of each step that has started, last first. */
export function saga<In, Out, Needs>(body: Step<In, Out, Needs>): Pipeline<In, Out, Needs>;
export function saga(body: AnyStep, ...more: unknown[]): AnyStep {
  // Nothing checks the types of a job that the command line runs, and the other steps would be dropped.
  if (more.length > 0) throw new UsageError("saga takes one pipeline. Chain its steps: saga(a.pipe(b, c)).");
  return new Pipeline({ kind: "saga", role: "saga", children: nodesOf("saga", [body]) });
}

/** Gives what `acquire` makes to `body`, and to `release` however the body ends. The output is the body's. */
export function withResource<In, Resource, Out, N1, N2, N3>(
  acquire: Step<In, Resource, N1>,
  body: Step<Known<Resource>, Out, N2>,
  release: Step<Known<Resource>, unknown, N3>,
): Pipeline<In, Out, N1 & N2 & N3> {
  return new Pipeline({ kind: "saga", role: "resource", children: nodesOf("withResource", [acquire, body, release]) });
}
