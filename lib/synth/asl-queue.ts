// The state in which a run waits for a place. The first state may be repeated, so the wait just leads back to it.
import { type Asl, expression, type Renderer } from "./asl-parts.ts";
import { QUEUED, READY } from "./error-names.ts";
import { ASLEEP_COMMENT } from "./protocol.ts";
import type { Retrier } from "./retriers.ts";

const TITLE = "Queued";

// The sweep makes up for a lost wake-up. This is for when a deploy has taken that away, and adds four events a day.
const DAILY = {
  TimeoutSeconds: 86_400,
  retrier: {
    ErrorEquals: ["States.Timeout"],
    MaxAttempts: 366,
    IntervalSeconds: 1,
    BackoffRate: 1,
    MaxDelaySeconds: 1,
  },
};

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
    Comment: ASLEEP_COMMENT,
    Resource: `${Resource}.waitForTaskToken`,
    Arguments: { FunctionName, Payload: { ...(Payload as Asl), token: expression("$states.context.Task.Token") } },
    TimeoutSeconds: DAILY.TimeoutSeconds,
    Retry: [DAILY.retrier, ...(Retry as Retrier[])],
    Catch: [{ ErrorEquals: [READY], Output: {}, Next: first }],
    Next: first,
  };
  const catchers = [{ ErrorEquals: [QUEUED], Output: {}, Next: name }, ...(Catch as Asl[])];
  return { ...graph, States: { ...states, [first]: { ...states[first], Catch: catchers }, [name]: queued } };
}
