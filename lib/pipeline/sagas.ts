// The combinators that clean up after themselves.
import { Pipeline } from "./pipeline.ts";
import { type Known, nodesOf, type Step } from "./step.ts";

/** When an error leaves the pipeline, or the run is stopped, runs the `undo` of each step that has started, last first. */
export function saga<In, Out, Needs>(body: Step<In, Out, Needs>): Pipeline<In, Out, Needs> {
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
