// The state in which a run waits for a place. The first state may be repeated, so the wait just leads back to it.
import { type Asl, expression, type Renderer } from "./asl-parts.ts";
import { QUEUED, READY } from "./error-names.ts";

const TITLE = "Queued";

/** Adds the wait to a job's graph, if the job has a `concurrency`. */
export function withQueue({ plan, names }: Renderer, graph: Asl): Asl {
  if (!plan.job.concurrency) return graph;
  const states = graph.States as Readonly<Record<string, Asl>>;
  const first = names.get(plan.start) as string;
  const { Type, Resource, Arguments, Retry, Catch } = states[first] as Asl;
  const { FunctionName, Payload } = Arguments as Asl;
  const taken = new Set(names.values());
  let name = TITLE;
  for (let number = 2; taken.has(name); number++) name = `${TITLE} (${number})`;
  const queued = {
    Type,
    Resource: `${Resource}.waitForTaskToken`,
    Arguments: { FunctionName, Payload: { ...(Payload as Asl), token: expression("$states.context.Task.Token") } },
    // It has no timeout, which would add to the history for as long as the run waits. The sweep makes up for a lost wake-up.
    Retry,
    Catch: [{ ErrorEquals: [READY], Output: {}, Next: first }],
    Next: first,
  };
  const catchers = [{ ErrorEquals: [QUEUED], Output: {}, Next: name }, ...(Catch as Asl[])];
  return { ...graph, States: { ...states, [first]: { ...states[first], Catch: catchers }, [name]: queued } };
}
