// Renders Task states: their payloads, and where their errors go.

import { UsageError } from "../pipeline/errors.ts";
import { listsAround, type Site } from "../pipeline/site.ts";
import { isOutwaited } from "../pipeline/undoing.ts";
import { catchersOf } from "./asl-catch.ts";
import {
  type Asl,
  expression,
  input,
  inside,
  kept,
  listed,
  merged,
  REDRIVES,
  type Renderer,
  type Template,
} from "./asl-parts.ts";
import { CRASH_ERRORS, catchName, DUPLICATE, READY, STOPPED, THROTTLED } from "./error-names.ts";
import {
  handlersOf,
  mayBeUndone,
  type ParallelState,
  type State,
  type SuppliedState,
  standsAlone,
  type TaskState,
} from "./flow.ts";
import { notOnExpress } from "./limits.ts";
import type {
  Caught,
  Errand,
  Invocation,
  Lane,
  LaneData,
  SavedPosition,
  Settings,
  Start,
  StateData,
} from "./protocol.ts";
import { WATCH_COMMENT } from "./protocol.ts";
import {
  CRASH_RETRIER,
  ERRAND_RETRIERS,
  FROZEN_RETRIER,
  LANE_RETRIERS,
  LIMIT_RETRIERS,
  type Retrier,
  retriersOf,
  SERVICE_RETRIERS,
  wholeSeconds,
} from "./retriers.ts";

/** The resource of a Task that invokes a Lambda. */
export const invokeIn = (partition = "aws"): string => `arn:${partition}:states:::lambda:invoke`;

/** The variable in which our state waits while a supplied state runs. */
export function variableOf({ plan }: Renderer, state: SuppliedState): string {
  // An undo step has states in each saga around it, and an inner scope may not assign an outer one's variable.
  return `stepline${plan.states.indexOf(state)}`;
}

/** A Task state that fills a `task` with an existing Lambda function. */
export function lambdaTask(functionArn: string, partition?: string): Asl {
  return {
    Type: "Task",
    Resource: invokeIn(partition),
    Arguments: { FunctionName: functionArn, Payload: expression("$states.input") },
    Output: expression("$states.result.Payload"),
    Retry: SERVICE_RETRIERS,
  };
}

/** The catchers that lead to fallbacks. */
export function catches({ names }: Renderer, { catchers }: TaskState | ParallelState): Asl[] {
  // The Lambda stores what the handler needs, so the input only has to say which run and item this is.
  return catchers.map(({ scope, target }) => ({
    ErrorEquals: [catchName(scope)],
    Output: expression("$states.input"),
    Next: names.get(target),
  }));
}

function rescues(
  { names }: Renderer,
  rescue: State | undefined,
  errors: readonly string[],
  source: string,
  task?: number,
): Asl[] {
  const caught = { crash: "$states.errorOutput", entered: "$states.context.State.EnteredTime", asOf: REDRIVES };
  const Output = expression(
    merged<Caught>(source, task === undefined ? caught : { ...caught, crashedIn: String(task) }),
  );
  return rescue ? catchersOf(errors, { Output, Next: names.get(rescue) }) : [];
}

/** Ends an errand whose Lambda did not answer. */
function crashedErrand(): Template<StateData> {
  const errand = merged<Errand>(inside<SavedPosition>(input("position"), "errand"), { crash: "$states.errorOutput" });
  return { value: { value: null }, position: { errand: expression(errand) } };
}

function yields({ names }: Renderer, { ops, yieldsTo }: TaskState): Asl[] {
  const lane: Template<LaneData> = { lane: expression(merged<Lane>(input("lane"), { throttled: "true" })) };
  const Output = ops[0]?.kind === "lane" ? lane : crashedErrand();
  return yieldsTo ? [{ ErrorEquals: [THROTTLED], Output, Next: names.get(yieldsTo) }] : [];
}

function rescuesOfTask(renderer: Renderer, state: TaskState): Asl[] {
  const { names, plan } = renderer;
  const { ops, rescue } = state;
  const [op] = ops;
  const Next = names.get(rescue as State);
  if (op?.kind === "open") return [{ ErrorEquals: [DUPLICATE], Output: {}, Next }];
  if (op?.kind === "watch") {
    const toFreeze = { ErrorEquals: ["States.Timeout", STOPPED], Output: expression("$states.input"), Next };
    return [plan.freezes ? toFreeze : { ErrorEquals: ["States.Timeout"], Next }];
  }
  if (op?.kind === "errand") return [{ ErrorEquals: CRASH_ERRORS, Output: crashedErrand(), Next }];
  if (op?.kind === "send") {
    const caught = handlersOf(op.site).length > 0 ? ["States.ALL"] : ["States.Timeout", READY];
    return rescues(renderer, rescue, caught, "$states.input");
  }
  const task = op && standsAlone(op) ? plan.taskStates.indexOf(state) : undefined;
  return rescues(renderer, rescue, CRASH_ERRORS, "$states.input", task);
}

/** What a state retries, when it waits out a throttle by itself. */
function patienceOf(site: Site | undefined): readonly Retrier[] {
  return site && listsAround(site).length > 0 ? ERRAND_RETRIERS : SERVICE_RETRIERS;
}

/** For each list, the least reserved concurrency of its stages. */
function reservedOf({ plan, reservedConcurrency }: Renderer): Settings["reserved"] {
  const bounds = [...plan.lists].map(([id, { stages }]) => [
    id,
    Math.min(...stages.map(({ name }) => reservedConcurrency?.(name) ?? Infinity)),
  ]);
  const bounded = bounds.filter(([, most]) => (most as number) > 0 && most !== Infinity);
  return bounded.length > 0 ? Object.fromEntries(bounded) : undefined;
}

function startOf(renderer: Renderer): Template<Start> {
  const { configJson, retentionSeconds, code } = renderer;
  const reserved = reservedOf(renderer);
  return {
    input: expression("$states.context.Execution.Input"),
    execution: expression("$states.context.Execution.Id"),
    name: expression("$states.context.Execution.Name"),
    config: configJson,
    ...(retentionSeconds && { retentionSeconds }),
    ...(code && { code }),
    ...(reserved && { reserved }),
  };
}

/** Whether a Task calls a stage that has limits, and so waits for them in its Retry. */
export function waitsForLimits({ step, ops }: TaskState): boolean {
  return step !== undefined && ops.some((op) => op.kind === "stage" && op.site.limits);
}

/** The payload of a Task, without a token. */
export function invocationOf(renderer: Renderer, state: TaskState): Template<Invocation> {
  const { plan } = renderer;
  const [op] = state.ops;
  const starts = op?.kind === "open" || op?.kind === "duplicate";
  return {
    task: plan.taskStates.indexOf(state),
    shape: plan.shape,
    retries: expression("$states.context.State.RetryCount"),
    redrives: expression(REDRIVES),
    ...(starts ? { start: startOf(renderer) } : { state: expression("$states.input") }),
  };
}

/** A Task that invokes one of the job's Lambdas. `result` is the path of the part of its result that goes on. */
export function renderTask(renderer: Renderer, state: TaskState, result: string): Asl {
  const { plan } = renderer;
  const [op] = state.ops;
  const watches = op?.kind === "watch" || op?.kind === "freeze";
  const Payload: Template<Invocation> = {
    ...invocationOf(renderer, state),
    ...((op?.kind === "send" || watches) && { token: expression("$states.context.Task.Token") }),
  };
  const services = state.yieldsTo ? LANE_RETRIERS : patienceOf(op?.site);
  return {
    Type: "Task",
    Resource: invokeIn(renderer.partition),
    Arguments: { FunctionName: renderer.functionArn(state.step), Payload },
    Output: expression(`$states.result.Payload${result}`),
    ...(op?.kind === "send" && {
      Resource: `${invokeIn(renderer.partition)}.waitForTaskToken`,
      TimeoutSeconds: wholeSeconds(op.site.timeoutMs),
      Output: { ...kept("$states.input"), reply: expression("$states.result") } satisfies Template<StateData>,
    }),
    ...(op?.kind === "watch" && {
      Comment: WATCH_COMMENT,
      Resource: `${invokeIn(renderer.partition)}.waitForTaskToken`,
      ...(plan.job.timeoutMs && { TimeoutSeconds: wholeSeconds(plan.job.timeoutMs) }),
      Output: {},
    }),
    ...(op?.kind === "freeze" && {
      Resource: `${invokeIn(renderer.partition)}.waitForTaskToken`,
      Output: expression("$states.input"),
    }),
    Retry: [
      ...(state.retry ? retriersOf(state.retry) : []),
      ...(waitsForLimits(state) ? LIMIT_RETRIERS : []),
      ...(watches ? [CRASH_RETRIER] : []),
      ...(plan.freezes && op && mayBeUndone(op) ? [FROZEN_RETRIER] : []),
      ...services,
    ],
    ...listed("Catch", [...catches(renderer, state), ...yields(renderer, state), ...rescuesOfTask(renderer, state)]),
  };
}

/** The state that fills a `task`. */
export function renderSupplied(renderer: Renderer, state: SuppliedState): Asl {
  const { site } = state;
  const supplied = renderer.tasks?.get(site.name);
  if (!supplied) {
    throw new UsageError(`Nothing fills task "${site.name}" of job "${renderer.plan.job.name}". Add it to \`tasks\`.`);
  }
  const waits = /\.(sync(:2)?|waitForTaskToken)$/.test(String(supplied.Resource));
  if (waits && renderer.type === "express") throw notOnExpress(site, "waits for a job or a token");
  const hasTimeout = supplied.TimeoutSeconds !== undefined || supplied.HeartbeatSeconds !== undefined;
  if (waits && !hasTimeout && renderer.plan.job.timeoutMs && isOutwaited(site)) {
    throw new UsageError(
      `Task "${site.name}" could hold job "${renderer.plan.job.name}" past its timeoutMs for ever, since a saga lets its ` +
        "tasks end before it undoes them. Give the task a taskTimeout or a heartbeatTimeout.",
    );
  }
  const { End: _end, Next: _next, Catch: _catch, Output = expression("$states.result"), ...rest } = supplied;
  const variable = `$${variableOf(renderer, state)}`;
  return {
    ...rest,
    ...(rest.Retry === SERVICE_RETRIERS && { Retry: patienceOf(site) }),
    Output: { ...kept(variable), reply: Output },
    ...listed("Catch", rescues(renderer, state.rescue, ["States.ALL"], variable)),
  };
}
