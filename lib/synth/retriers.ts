import { delayAfter, type RetryPolicy } from "../pipeline/retry.ts";
import type { SiteOf } from "../pipeline/site.ts";
import {
  CRASH_ERRORS,
  FROZEN,
  LIMIT_WAIT,
  retryName,
  SERVICE_ERRORS,
  STILL_RUNNING,
  THROTTLED,
  TRANSIENT,
} from "./error-names.ts";

/** An entry of a state's `Retry`. */
export interface Retrier {
  readonly ErrorEquals: readonly string[];
  readonly MaxAttempts: number;
  readonly IntervalSeconds: number;
  readonly BackoffRate: number;
  readonly MaxDelaySeconds: number;
  readonly JitterStrategy?: "FULL";
}

const MOST_RETRIES = 99_999_999;
const LONGEST_DELAY_SECONDS = 31_622_400;

const PATIENTLY = { IntervalSeconds: 1, BackoffRate: 2, MaxDelaySeconds: 60, JitterStrategy: "FULL" } as const;

/** Rides out service faults for a quarter of an hour, and throttling for six hours. */
export const SERVICE_RETRIERS: readonly Retrier[] = [
  { ErrorEquals: [THROTTLED, STILL_RUNNING], MaxAttempts: 700, ...PATIENTLY },
  { ErrorEquals: [...SERVICE_ERRORS, TRANSIENT], MaxAttempts: 30, ...PATIENTLY },
];

/** For a Task that runs none of the user's code, and whose failure would end the work beside it. */
export const CRASH_RETRIER: Retrier = { ErrorEquals: CRASH_ERRORS, MaxAttempts: 5, ...PATIENTLY };

/** Holds a state until the watch cuts it off. To fail would cut off the tasks beside it. */
export const FROZEN_RETRIER: Retrier = {
  ErrorEquals: [FROZEN],
  MaxAttempts: 1,
  IntervalSeconds: LONGEST_DELAY_SECONDS,
  BackoffRate: 1,
  MaxDelaySeconds: LONGEST_DELAY_SECONDS,
};

/** For the Tasks of lanes, which are too many to each wait out a throttle. Their list does it for all of them. */
export const LANE_RETRIERS: readonly Retrier[] = [
  { ErrorEquals: [THROTTLED], MaxAttempts: 2, ...PATIENTLY },
  { ErrorEquals: [STILL_RUNNING], MaxAttempts: 700, ...PATIENTLY },
  SERVICE_RETRIERS[1] as Retrier,
];

/** For the Tasks of errands that cannot be given up. Forty of them wait six hours within one history, at a cent an hour. */
export const ERRAND_RETRIERS: readonly Retrier[] = [
  { ErrorEquals: [THROTTLED], MaxAttempts: 56, ...PATIENTLY, MaxDelaySeconds: 960 },
  SERVICE_RETRIERS[1] as Retrier,
];

// A Retry's delays are fixed, so the Lambda chooses among these. The jitter keeps waiters from coming back together.
const LIMIT_WAIT_SECONDS = [2, 5, 15, 60, 240, 960, 3840, 15_360, 61_440, 245_760, 983_040] as const;

/** The name that makes Step Functions try a stage again within about this time, when it waits for a limit. */
export function limitWaitName(ms: number): string {
  return `${LIMIT_WAIT}${LIMIT_WAIT_SECONDS.findLast((seconds) => seconds * 1000 <= ms) ?? LIMIT_WAIT_SECONDS[0]}`;
}

/** For the Task of a stage that has limits. */
export const LIMIT_RETRIERS: readonly Retrier[] = /* @__PURE__ */ LIMIT_WAIT_SECONDS.map((seconds) => ({
  ErrorEquals: [limitWaitName(seconds * 1000)],
  MaxAttempts: MOST_RETRIES,
  IntervalSeconds: seconds,
  BackoffRate: 1,
  MaxDelaySeconds: seconds,
  JitterStrategy: "FULL",
}));

/** A time as Step Functions takes it: whole seconds, at least one. */
export function wholeSeconds(ms: number): number {
  return Math.min(Math.max(1, Math.ceil(ms / 1000)), LONGEST_DELAY_SECONDS);
}

/** How many of a policy's first retries wait a second or less. */
function quickRetries(policy: RetryPolicy, retries: number): number {
  if (delayAfter(policy, retries) <= 1000) return retries;
  let count = 0;
  while (delayAfter(policy, count + 1) <= 1000) count++;
  return count;
}

/** The retriers that do the waiting for a `withRetry`. Their counts are upper bounds: the Lambda decides. */
export function retriersOf(scope: SiteOf<"retry">): Retrier[] {
  return scope.policies.flatMap((policy, index) => {
    const retries = Math.min(policy.maxAttempts - 1, MOST_RETRIES);
    const quick = quickRetries(policy, retries);
    const covering = (first: number, last: number): Retrier => ({
      ErrorEquals: [retryName(scope, index, first)],
      MaxAttempts: last - first + 1,
      IntervalSeconds: wholeSeconds(delayAfter(policy, first)),
      BackoffRate: policy.backoffFactor,
      MaxDelaySeconds: wholeSeconds(delayAfter(policy, last)),
      ...(policy.jitter && { JitterStrategy: "FULL" }),
    });
    return [covering(1, quick), covering(quick + 1, retries)].filter(({ MaxAttempts }) => MaxAttempts > 0);
  });
}
