import type { Retrier } from "./definition.ts";
import type { StatesError } from "./errors.ts";

/** Whether a retrier or catcher with these `ErrorEquals` handles the failure. */
export function matches(errorEquals: readonly string[], { error, matchesWildcards }: StatesError): boolean {
  if (error === "States.Runtime") return false;
  const isWildcard = (name: string): boolean =>
    name === "States.ALL" || (name === "States.TaskFailed" && error !== "States.Timeout");
  return errorEquals.some((name) => name === error || (matchesWildcards && isWildcard(name)));
}

/** How long a retrier that has made `retries` retries waits before the next. */
export function retryDelayMs(retrier: Retrier, retries: number): number {
  const { IntervalSeconds = 1, BackoffRate = 2, MaxDelaySeconds = Infinity, JitterStrategy } = retrier;
  const seconds = Math.min(IntervalSeconds * BackoffRate ** retries, MaxDelaySeconds);
  return Math.round(seconds * 1000 * (JitterStrategy === "FULL" ? Math.random() : 1));
}
