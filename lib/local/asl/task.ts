import { ASLEEP_COMMENT, WATCH_COMMENT } from "../../synth/protocol.ts";
import { INVOKE_WITH_TOKEN, type Json, type TaskState } from "./definition.ts";
import { limitedJson, StatesError } from "./errors.ts";
import { evaluate, evaluateAs } from "./expressions.ts";
import type { Answer } from "./tokens.ts";
import type { Visit } from "./visit.ts";

/** Makes one attempt at a Task, and returns its result. */
export async function runTask(state: TaskState, visit: Visit): Promise<Json> {
  const { tokens } = visit.strand.execution.services;
  if (state.Resource !== INVOKE_WITH_TOKEN) return invoke(state, visit);
  const callback = tokens.open();
  try {
    return await invoke(state, visit, callback);
  } finally {
    tokens.close(callback.token);
  }
}

async function invoke(
  state: TaskState,
  visit: Visit,
  callback?: { token: string; answer: Promise<Answer> },
): Promise<Json> {
  const { strand, name, progress } = visit;
  const { services, spec } = strand.execution;
  const bindings = visit.bindings(undefined, callback && { Task: { Token: callback.token } });
  const args = state.Arguments === undefined ? progress.data : await evaluate(state.Arguments, bindings, "Arguments");
  const timeoutInSeconds =
    state.TimeoutSeconds === undefined
      ? undefined
      : await evaluateAs("number", state.TimeoutSeconds, bindings, "TimeoutSeconds");

  const task = { resourceType: "lambda", resource: callback ? "invoke.waitForTaskToken" : "invoke" };
  const region = spec.arn.split(":")[3];
  strand.record("TaskScheduled", { ...task, region, parameters: limitedJson(args, name), timeoutInSeconds });
  strand.record("TaskStarted", task);

  const limit = limitWaiting(visit, timeoutInSeconds, {
    awaitsAnswer: callback !== undefined,
    isDeadline: state.Comment === WATCH_COMMENT || state.Comment === ASLEEP_COMMENT,
  });
  try {
    let result = await Promise.race([services.invoke(args, name), limit.reached]);
    if (callback) {
      strand.record("TaskSubmitted", { ...task, output: JSON.stringify(result) });
      const answer = await Promise.race([callback.answer, limit.reached]);
      if ("failure" in answer) throw answer.failure;
      result = answer.output;
    }
    // Recorded on AWS: States.ALL does catch this size error, though the guide says it catches none.
    strand.record("TaskSucceeded", { ...task, output: limitedJson(result, "lambda", { matchesWildcards: true }) });
    return result;
  } catch (failure) {
    if (failure instanceof StatesError) {
      const { error, cause } = failure;
      strand.record(error === "States.Timeout" ? "TaskTimedOut" : "TaskFailed", { ...task, error, cause });
    }
    throw failure;
  } finally {
    limit.cancel();
  }
}

/** `reached` rejects when the Task times out or is aborted. Neither stops the function. */
function limitWaiting(
  { strand }: Visit,
  seconds: number | undefined,
  timer: { readonly awaitsAnswer: boolean; readonly isDeadline: boolean },
): { reached: Promise<never>; cancel(): void } {
  const { signal, execution } = strand;
  let reject: (reason: unknown) => void;
  const reached = new Promise<never>((_resolve, rejectReached) => {
    reject = rejectReached;
  });
  const abort = (): void => reject(signal.reason);
  const timeOut = (): void => reject(new StatesError("States.Timeout"));
  signal.addEventListener("abort", abort);
  const cancelTimer =
    seconds === undefined ? undefined : execution.services.clock.after(seconds * 1000, timeOut, timer);
  return {
    reached,
    cancel(): void {
      signal.removeEventListener("abort", abort);
      cancelTimer?.();
    },
  };
}
