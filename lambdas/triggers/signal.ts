import type { Target } from "../../lib/client/deployment.ts";
import { sendSignal } from "../../lib/client/sharing/signal.ts";
import type { SignalTrigger } from "../../lib/client/trigger.ts";
import { writeLog } from "../shared/log.ts";
import { fieldOf } from "./event.ts";

/** Sends the signal that an event stands for. One that is refused ends in the dead-letter queue. */
export async function signalForEvent(target: Target, trigger: SignalTrigger, event: unknown): Promise<void> {
  const { rule, step } = trigger;
  const scope = { job: target.job.name, run: "", stage: step };
  const fields = { rule, eventId: (event as { id?: unknown } | null)?.id };
  try {
    const found = fieldOf(event, trigger.key, "signal's key");
    // Larger numbers can be read as one another, and are refused as not being strings.
    const key = (Number.isSafeInteger(found) ? String(found) : found) as string;
    const { first } = await sendSignal(target, step, key, fieldOf(event, trigger.value, "signal's value"));
    const outcome = first ? "sent a signal" : "dropped a signal, since one with its key stands";
    writeLog(scope, "INFO", `Rule "${rule}" ${outcome}.`, { ...fields, key });
  } catch (error) {
    writeLog(scope, "ERROR", `Rule "${rule}" could not send a signal. ${(error as Error).message}`, fields);
    throw error;
  }
}
