import { LRUCache } from "lru-cache";

/** How often the page may ask whether executions are still running. */
export interface Budget {
  readonly perSecond: number;
  /** How long an answer is believed. */
  readonly believedMs: number;
}

/** An account may call DescribeExecution 15 times a second, and resumes need their share. */
export const STACK_BUDGET: Budget = { perSecond: 3, believedMs: 30_000 };

/** The embedded cloud has no rates, but the client paces itself as if it had. */
export const LOCAL_BUDGET: Budget = { perSecond: 40, believedMs: 5000 };

const MOST_REMEMBERED = 10_000;

/**
 * Makes a `takesAsRunning` that lets few questions through to Step Functions, however many runs and tabs are open. A run
 * records its own end, so all that comes late is the news of an execution that died.
 */
export function describeBudget({ perSecond, believedMs }: Budget): (executionArn: string) => boolean {
  const asked = new LRUCache<string, true>({ max: MOST_REMEMBERED, ttl: believedMs });
  let recent: number[] = [];
  return (executionArn) => {
    const now = performance.now();
    recent = recent.filter((time) => now - time < 1000);
    if (asked.has(executionArn) || recent.length >= perSecond) return true;
    recent.push(now);
    asked.set(executionArn, true);
    return false;
  };
}
