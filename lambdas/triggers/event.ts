import type { Target } from "../../lib/client/deployment.ts";
import { Refusal } from "../../lib/client/refusal.ts";
import { startExecution, startRequest } from "../../lib/client/start.ts";
import type { EventPath, EventTrigger } from "../../lib/client/trigger.ts";
import { kindOf } from "../../lib/pipeline/errors.ts";
import { formatPath } from "../../lib/pipeline/validate.ts";
import { runIdProblem } from "../../lib/store/envelope.ts";
import { writeLog } from "../shared/log.ts";

/** The part of an event at a path. `use` says what it is for. */
export function fieldOf(event: unknown, path: EventPath, use: string): unknown {
  let value = event;
  for (const key of path) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) {
      throw new Refusal("InvalidInput", `The event has no ${formatPath(path)}, which is to be the ${use}.`);
    }
    value = (value as Record<string | number, unknown>)[key];
  }
  return value;
}

function runIdOf(event: unknown, path: EventPath): string {
  const value = fieldOf(event, path, "run id");
  // Two larger numbers can be read as the same one, and the second event would be dropped as a duplicate.
  const usable = typeof value === "string" || Number.isSafeInteger(value);
  const problem = usable
    ? runIdProblem(String(value))
    : `It must be a string or a whole number below 2^53, but it is of type ${kindOf(value)}.`;
  if (problem) throw new Refusal("InvalidInput", `The event's ${formatPath(path)} cannot be a run id. ${problem}`);
  return String(value);
}

/** Starts the run that an event asks for. The machine's first state drops a duplicate. */
export async function startForEvent(target: Target, trigger: EventTrigger, event: unknown): Promise<void> {
  const scope = { job: target.job.name, run: "" };
  const fields = { rule: trigger.rule, eventId: (event as { id?: unknown } | null)?.id };
  try {
    scope.run = runIdOf(event, trigger.runId);
    const request = await startRequest(target, fieldOf(event, trigger.input, "input"), { runId: scope.run });
    const { executionArn } = await startExecution(target, { ...request, triggered: true });
    writeLog(scope, "INFO", `Rule "${trigger.rule}" started an execution.`, { ...fields, executionArn });
  } catch (cause) {
    const message = `Rule "${trigger.rule}" could not start job "${scope.job}". ${(cause as Error).message}`;
    writeLog(scope, "ERROR", message, fields);
    throw Object.assign(new Error(message), { name: "TriggerFailed" });
  }
}
