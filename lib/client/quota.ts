// Step Functions limits each kind of read for the whole account, and resumes need their share.
import { setTimeout } from "node:timers/promises";
import type { Target } from "./deployment.ts";

/** Makes a wait that lets each client through `burst` times at once, and then once in `everyMs`. */
export function quota(burst: number, everyMs: number): (target: Target) => Promise<void> {
  const dueAts = new WeakMap<Target, number>();
  return async (target) => {
    const now = Date.now();
    const dueAt = Math.max(dueAts.get(target) ?? 0, now - burst * everyMs) + everyMs;
    dueAts.set(target, dueAt);
    if (dueAt > now) await setTimeout(dueAt - now);
  };
}

/** An account may call DescribeExecution 300 times at once and then 15 times a second. */
export const awaitTurnToDescribe: (target: Target) => Promise<void> = quota(100, 100);
