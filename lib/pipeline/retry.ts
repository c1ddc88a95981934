import { type ErrorClass, type ErrorData, requireNumber, requireOptions, StageError, UsageError } from "./errors.ts";
import { YEAR_MS } from "./year.ts";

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
  /** The wait that an error asks for, as with Retry-After. Anything but a number under a year leaves it to the backoff. @default none */
  // biome-ignore lint/suspicious/noExplicitAny: it gets whatever was thrown, with all its fields.
  readonly retryAfterMs?: (error: Error & Record<string, any>) => number | null | undefined;
}

/** Checked options, with the defaults filled in. */
export type RetryPolicy = RetryOptions &
  Required<Pick<RetryOptions, "maxAttempts" | "initialDelayMs" | "backoffFactor">>;

const OPTIONS = [
  "maxAttempts",
  "initialDelayMs",
  "backoffFactor",
  "maxDelayMs",
  "jitter",
  "on",
  "deadlineMs",
  "retryAfterMs",
];

/** Checks the options of one policy and fills in the defaults. */
export function retryPolicy(options: RetryOptions): RetryPolicy {
  requireOptions("withRetry", options, OPTIONS);
  const { maxAttempts = 3, initialDelayMs = 100, backoffFactor = 2, maxDelayMs, deadlineMs, on } = options;
  requireNumber("withRetry: maxAttempts, which counts calls,", maxAttempts, 1, "whole number");
  requireNumber("withRetry: initialDelayMs", initialDelayMs, 0, "number");
  requireNumber("withRetry: backoffFactor", backoffFactor, 1, "number");
  requireNumber("withRetry: maxDelayMs", maxDelayMs ?? 0, 0, "number");
  requireNumber("withRetry: deadlineMs", deadlineMs ?? 0, 0, "number");
  if (!["undefined", "function"].includes(typeof options.retryAfterMs)) {
    throw new UsageError(
      "withRetry: retryAfterMs is a function from the error to a wait. A fixed wait is initialDelayMs.",
    );
  }
  const isMatcher = (entry: unknown): boolean =>
    typeof entry === "string" || (typeof entry === "function" && entry.prototype !== undefined);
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

/** One use of a `withRetry` in a tree. */
export interface RetryScope {
  readonly id: number;
  readonly policies: readonly RetryPolicy[];
}

function isNamedIn({ name, classes }: ErrorData, matcher: ErrorClass | string): boolean {
  return typeof matcher === "string" ? name === matcher || classes.includes(matcher) : classes.includes(matcher.name);
}

function takesByName({ on }: RetryPolicy, data: ErrorData): boolean {
  return on?.some((matcher) => isNamedIn(data, matcher)) ?? true;
}

function takesThrown({ on }: RetryPolicy, data: ErrorData, thrown: unknown): boolean {
  const matches = (matcher: ErrorClass | string): boolean =>
    typeof matcher === "string" ? isNamedIn(data, matcher) : thrown instanceof matcher;
  return on?.some(matches) ?? true;
}

/**
 * Another Lambda knows an error's classes only by name, and two libraries may each have a `TimeoutError`. So while the
 * thrown object is at hand, this notes the right answer for each policy around it that the names would get wrong.
 */
export function misleadingNames(
  scopes: readonly RetryScope[],
  data: ErrorData,
  thrown: unknown,
): ErrorData["verdicts"] {
  const verdicts = scopes.flatMap(({ id, policies }) =>
    policies.flatMap((policy, index) => {
      const takes = takesThrown(policy, data, thrown);
      return takes === takesByName(policy, data) ? [] : [[`${id}.${index}`, takes] as const];
    }),
  );
  return verdicts.length > 0 ? Object.fromEntries(verdicts) : undefined;
}

function askedDelay({ retryAfterMs }: RetryPolicy, thrown: unknown): number | undefined {
  try {
    const ms = retryAfterMs?.(thrown as Error);
    // Longer than a run can last, it is a date that was taken for a wait.
    return typeof ms === "number" && ms < YEAR_MS ? Math.max(0, ms) : undefined;
  } catch {
    // It is written for one kind of error, such as one with a response, and must not hide another.
    return undefined;
  }
}

/** The waits that an error asks of the policies around it. Another Lambda would not have the fields that say so. */
export function askedDelays(scopes: readonly RetryScope[], data: ErrorData, thrown: unknown): ErrorData["delays"] {
  const delays = scopes.flatMap(({ id, policies }) =>
    policies.flatMap((policy, index) => {
      const ms = policy.retryAfterMs && takesThrown(policy, data, thrown) ? askedDelay(policy, thrown) : undefined;
      return ms === undefined ? [] : [[`${id}.${index}`, ms] as const];
    }),
  );
  return delays.length > 0 ? Object.fromEntries(delays) : undefined;
}

function policyFor({ id, policies }: RetryScope, error: StageError): number {
  const data = StageError.dataOf(error);
  const thrown = StageError.thrownOf(error);
  return policies.findIndex((policy, index) =>
    thrown === undefined
      ? (data.verdicts?.[`${id}.${index}`] ?? takesByName(policy, data))
      : takesThrown(policy, data, thrown),
  );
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
  scope: RetryScope,
  failuresBefore: readonly number[],
  error: StageError,
  elapsedMs: number,
): NextAttempt | undefined {
  const { policies } = scope;
  const index = policyFor(scope, error);
  const policy = policies[index];
  if (!policy) return undefined;
  const count = (failuresBefore[index] ?? 0) + 1;
  const noted = StageError.dataOf(error).delays?.[`${scope.id}.${index}`];
  // The error of a task or of a crash was never thrown in a Lambda of ours.
  const asked = noted ?? (StageError.thrownOf(error) === undefined ? askedDelay(policy, error) : undefined);
  const delayMs = asked ?? delayAfter(policy, count) * (policy.jitter ? Math.random() : 1);
  if (count >= policy.maxAttempts || isPastDeadline(policy, elapsedMs + delayMs)) return undefined;
  return { policy: index, delayMs, failures: policies.map((_, i) => (i === index ? count : (failuresBefore[i] ?? 0))) };
}

/** Whether it is too late for another attempt. */
export function isPastDeadline(policy: RetryPolicy | undefined, elapsedMs: number): boolean {
  return elapsedMs > (policy?.deadlineMs ?? Infinity);
}

/** Whether a scope has a deadline or a timeout. */
export function keepsTime(scope: { readonly kind: string; readonly policies?: readonly RetryPolicy[] }): boolean {
  return scope.kind === "poll" || (scope.policies ?? []).some(({ deadlineMs }) => deadlineMs !== undefined);
}
