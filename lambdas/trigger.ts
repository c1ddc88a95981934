// The handler of the functions that a job's EventBridge rules invoke.

import { type Target, targetOf } from "../lib/client/deployment.ts";
import type { StatusEvent } from "../lib/client/status-event.ts";
import { TRIGGER_VARIABLE, type Trigger, type TriggerSettings } from "../lib/client/trigger.ts";
import type { Job } from "../lib/pipeline/job.ts";
import { lambdaClients } from "../lib/store/aws.ts";
import type { HandlerOptions } from "../lib/store/embedding.ts";
import { onEnding } from "./triggers/ending.ts";
import { startForEvent } from "./triggers/event.ts";
import { onSweep } from "./triggers/queue.ts";
import { signalForEvent } from "./triggers/signal.ts";
import { onTick } from "./triggers/tick.ts";

function handle(target: Target, trigger: Trigger, event: unknown): Promise<void> {
  switch (trigger.kind) {
    case "event":
      return startForEvent(target, trigger, event);
    case "signal":
      return signalForEvent(target, trigger, event);
    case "ending":
      return onEnding(target, (event as StatusEvent).detail);
    case "sweep":
      return onSweep(target);
    case "tick":
      return onTick(target, event as { time?: string });
  }
}

/** Makes the handler of a trigger function. Lambda retries an event that it throws on, then dead-letters it. */
export function createTriggerHandler(
  job: Job,
  { clients = lambdaClients() }: Pick<HandlerOptions, "clients"> = {},
): (event: unknown) => Promise<void> {
  const { trigger, deployment }: TriggerSettings = JSON.parse(process.env[TRIGGER_VARIABLE] as string);
  const target = targetOf(job, { ...deployment, clients });
  return (event) => handle(target, trigger, event);
}
