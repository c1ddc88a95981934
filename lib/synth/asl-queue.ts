// The states in which a run sleeps until it is woken, which adds next to nothing to its history however long that takes.
import { type Asl, expression, input, merged, type Renderer, type Template } from "./asl-parts.ts";
import { invocationOf, invokeIn, waitsForLimits } from "./asl-tasks.ts";
import { QUEUED, READY } from "./error-names.ts";
import type { State, TaskState } from "./flow.ts";
import { ASLEEP_COMMENT, ASLEEP_SECONDS, type Invocation, type SavedPosition, type StateData } from "./protocol.ts";
import { type Retrier, SERVICE_RETRIERS } from "./retriers.ts";

type States = Readonly<Record<string, Asl>>;

// The sweep makes up for a lost wake-up. This is for when a deploy has taken that away, and adds four events a day.
const DAILY: Retrier = {
  ErrorEquals: ["States.Timeout"],
  MaxAttempts: 366,
  IntervalSeconds: 1,
  BackoffRate: 1,
  MaxDelaySeconds: 1,
};

function asleep(renderer: Renderer, payload: Template<Invocation>, Output: unknown, Next: string): Asl {
  const Payload = { ...payload, token: expression("$states.context.Task.Token") };
  return {
    Type: "Task",
    Comment: ASLEEP_COMMENT,
    Resource: `${invokeIn(renderer.partition)}.waitForTaskToken`,
    Arguments: { FunctionName: renderer.functionArn(), Payload },
    TimeoutSeconds: ASLEEP_SECONDS,
    Output,
    Retry: [DAILY, ...SERVICE_RETRIERS],
    Catch: [{ ErrorEquals: [READY], Output, Next }],
    Next,
  };
}

function sentTo(Next: string, Output: unknown, state: Asl): Asl {
  return { ...state, Catch: [{ ErrorEquals: [QUEUED], Output, Next }, ...((state.Catch as Asl[]) ?? [])] };
}

/** Adds the wait for a place to a job's states, if it has a `concurrency`. The first state may be repeated, so it leads back there. */
export function withQueue(renderer: Renderer, graph: Asl): Asl {
  const { plan, names, newName } = renderer;
  if (!plan.job.concurrency) return graph;
  const [states, first, name] = [graph.States as States, names.get(plan.start) as string, newName("Queued")];
  const queued = asleep(renderer, invocationOf(renderer, plan.start as TaskState), {}, first);
  return { ...graph, States: { ...states, [first]: sentTo(name, {}, states[first] as Asl), [name]: queued } };
}

/** A redrive may go on in any Task, and needs a place there. */
function mayQueue({ plan, type }: Renderer, state: State): state is TaskState {
  if (
    state.type !== "task" ||
    type === "express" ||
    state.ops.some(({ kind }) => kind === "open" || kind === "duplicate")
  )
    return false;
  return plan.job.concurrency !== undefined || waitsForLimits(state);
}

/** Adds one wait to a graph for all its Tasks that may have to sleep midway, and the Choice that leads back to each. */
export function withLine(renderer: Renderer, members: readonly State[], states: States): States {
  const { plan, names, newName } = renderer;
  const tasks = members.filter((state) => mayQueue(renderer, state));
  if (tasks.length === 0) return states;
  const [wait, back] = [newName("In line"), newName("Back from the line")];
  const position = merged<SavedPosition>(input("position"), { replay: "true" });
  const again = expression(merged<StateData>("$states.input", { position }));
  const [task, state] = ["$states.input.task", expression("$states.input.state")];
  const named = tasks.map((one) => [names.get(one) as string, plan.taskStates.indexOf(one)] as const);
  const payload = { ...invocationOf(renderer, tasks[0] as TaskState), task: expression(task), state, inLine: true };
  const Choices = named.map(([Next, index]) => ({ Condition: expression(`${task} = ${index}`), Output: state, Next }));
  return {
    ...states,
    ...Object.fromEntries(
      named.map(([name, index]) => [name, sentTo(wait, { task: index, state: again }, states[name] as Asl)]),
    ),
    [wait]: asleep(renderer, payload, expression("$states.input"), back),
    [back]: { Type: "Choice", Choices, Default: wait },
  };
}
