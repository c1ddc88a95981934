// Step Functions limits each kind of read for the whole account, and resumes need their share.
import { setTimeout } from "node:timers/promises";
import type { AwsClients } from "../store/aws.ts";
import type { Target } from "./deployment.ts";

/** Makes a wait that lets `burst` through at once, and then one in `everyMs`. Jobs that share AWS clients share it. */
export function quota(burst: number, everyMs: number): (target: Target) => Promise<void> {
  const dueAts = new WeakMap<AwsClients, number>();
  return async (target) => {
    const [{ clients }, now] = [target, target.now()];
    const dueAt = Math.max(dueAts.get(clients) ?? 0, now - burst * everyMs) + everyMs;
    dueAts.set(clients, dueAt);
    if (dueAt > now) await setTimeout(dueAt - now);
  };
}

/** An account may call DescribeExecution 300 times at once and then 15 times a second. */
export const awaitTurnToDescribe: (target: Target) => Promise<void> = quota(100, 100);

/** An account may call GetExecutionHistory 400 times at once and then 20 times a second. */
export const awaitTurnToReadHistory: (target: Target) => Promise<void> = quota(200, 70);
