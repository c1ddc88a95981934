import { LRUCache } from "lru-cache";

// An account may call DescribeExecution 15 times a second, and resumes need their share.
const MOST_PER_SECOND = 3;
const BELIEVED_MS = 30_000;
const MOST_REMEMBERED = 10_000;

/**
 * Makes a `takesAsRunning` that lets few questions through to Step Functions, however many runs and tabs are open. A run
 * records its own end, so all that comes late is the news of an execution that died.
 */
export function describeBudget(): (executionArn: string) => boolean {
  const asked = new LRUCache<string, true>({ max: MOST_REMEMBERED, ttl: BELIEVED_MS });
  let recent: number[] = [];
  return (executionArn) => {
    const now = performance.now();
    recent = recent.filter((time) => now - time < 1000);
    if (asked.has(executionArn) || recent.length >= MOST_PER_SECOND) return true;
    recent.push(now);
    asked.set(executionArn, true);
    return false;
  };
}
