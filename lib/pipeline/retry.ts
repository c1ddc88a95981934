import { type ErrorClass, requireNumber, requireOptions, StageError, UsageError } from "./errors.ts";

/** When and how often `withRetry` tries again. */
export interface RetryOptions {
  /** Calls in all, the first one included. @default 3 */
  readonly maxAttempts?: number;
  /** @default 100 */
  readonly initialDelayMs?: number;
  /** What each delay is multiplied by. @default 2 */
  readonly backoffFactor?: number;
  /** @default no cap */
  readonly maxDelayMs?: number;
  /** Wait a random time between zero and the delay. @default false */
  readonly jitter?: boolean;
  /** Error classes (subclasses match) or names. @default every error */
  readonly on?: readonly (ErrorClass | string)[];
  /** No attempt starts later than this after the first; none is interrupted. @default no deadline */
  readonly deadlineMs?: number;
}

/** Checked options, with the defaults filled in. */
export type RetryPolicy = RetryOptions &
  Required<Pick<RetryOptions, "maxAttempts" | "initialDelayMs" | "backoffFactor">>;

const OPTIONS = ["maxAttempts", "initialDelayMs", "backoffFactor", "maxDelayMs", "jitter", "on", "deadlineMs"];

/** Checks the options of one policy and fills in the defaults. */
export function retryPolicy(options: RetryOptions): RetryPolicy {
  requireOptions("withRetry", options, OPTIONS);
  const { maxAttempts = 3, initialDelayMs = 100, backoffFactor = 2, maxDelayMs, deadlineMs, on } = options;
  requireNumber("withRetry: maxAttempts, which counts calls,", maxAttempts, 1, "whole number");
  requireNumber("withRetry: initialDelayMs", initialDelayMs, 0, "number");
  requireNumber("withRetry: backoffFactor", backoffFactor, 1, "number");
  requireNumber("withRetry: maxDelayMs", maxDelayMs ?? 0, 0, "number");
  requireNumber("withRetry: deadlineMs", deadlineMs ?? 0, 0, "number");
  const isMatcher = (entry: unknown): boolean => typeof entry === "string" || typeof entry === "function";
  if (on !== undefined && !(Array.isArray(on) && on.length > 0 && on.every(isMatcher))) {
    throw new UsageError("withRetry: `on` must list error classes or names. Leave it out to retry every error.");
  }
  return Object.freeze({ ...options, maxAttempts, initialDelayMs, backoffFactor });
}

/** The delay after a policy's nth failure, before jitter. */
export function delayAfter(policy: RetryPolicy, failures: number): number {
  if (policy.initialDelayMs === 0) return 0;
  return Math.min(policy.initialDelayMs * policy.backoffFactor ** (failures - 1), policy.maxDelayMs ?? Infinity);
}

function matches(matcher: ErrorClass | string, error: StageError): boolean {
  if (typeof matcher === "string") return error.name === matcher || StageError.dataOf(error).classes.includes(matcher);
  const thrown = StageError.thrownOf(error);
  return thrown === undefined ? error.is(matcher) : thrown instanceof matcher;
}

/** A decision to try again. */
export interface NextAttempt {
  /** The index of the policy that decided. */
  readonly policy: number;
  readonly delayMs: number;
  /** The failures so far under each policy, this one included. */
  readonly failures: readonly number[];
}

/** Decides whether to try again after an error. The first matching policy decides, with its own count. */
export function nextAttempt(
  policies: readonly RetryPolicy[],
  failuresBefore: readonly number[],
  error: StageError,
  elapsedMs: number,
): NextAttempt | undefined {
  const index = policies.findIndex(({ on }) => on?.some((matcher) => matches(matcher, error)) ?? true);
  const policy = policies[index];
  if (!policy) return undefined;
  const count = (failuresBefore[index] ?? 0) + 1;
  const delayMs = delayAfter(policy, count) * (policy.jitter ? Math.random() : 1);
  if (count >= policy.maxAttempts || isPastDeadline(policy, elapsedMs + delayMs)) return undefined;
  return { policy: index, delayMs, failures: policies.map((_, i) => (i === index ? count : (failuresBefore[i] ?? 0))) };
}

/** Whether it is too late for another attempt. */
export function isPastDeadline(policy: RetryPolicy | undefined, elapsedMs: number): boolean {
  return elapsedMs > (policy?.deadlineMs ?? Infinity);
}
