// Step Functions routes an error by its name alone, and Catch cannot say "all but". So the Lambda, which has the tree
// and the error itself, decides who handles it, and throws a name that only that scope's Retry or Catch lists.
import { delayAfter, type RetryPolicy } from "../pipeline/retry.ts";
import type { Site, SiteOf } from "../pipeline/site.ts";

/** A passing fault of our own store. */
export const TRANSIENT = "Stepline.Transient";

/** A call that an earlier execution made may still be running. */
export const STILL_RUNNING = "Stepline.StillRunning";

/** The run has succeeded, or another execution owns it. */
export const DUPLICATE = "Stepline.Duplicate";

/** The run has no place yet, or a Task has long had none of a limit. It is to sleep until it is woken. */
export const QUEUED = "Stepline.Queued";

/** The start of the names with which a Task asks for a pause, when it waits for a limit. */
export const LIMIT_WAIT = "Stepline.Limit.";

/** What a state was about to wait for is there already. */
export const READY = "Stepline.Ready";

/** A branch of a relay has failed, which ends those beside it. */
export const BRANCH_FAILED = "Stepline.BranchFailed";

/** The run was asked to stop, or its time is up, and it is to wind down. */
export const STOPPED = "Stepline.Stopped";
export const TIMED_OUT = "Stepline.TimedOut";

/** The run is to undo the sagas that its resume has abandoned, and then to begin. */
export const UNDO_FIRST = "Stepline.UndoFirst";

/** The run winds down once its tasks have ended. */
export const FROZEN = "Stepline.Frozen";

/** The account or the function has no concurrency to spare. */
export const THROTTLED = "Lambda.TooManyRequestsException";

/** Other errors of the Lambda service, which are nobody's failure and are retried outside the user's budget. */
export const SERVICE_ERRORS: readonly string[] = [
  "Lambda.ServiceException",
  "Lambda.AWSLambdaException",
  "Lambda.SdkClientException",
  "Lambda.ClientExecutionTimeoutException",
  "Lambda.ResourceNotReadyException",
  "Lambda.ResourceConflictException",
  "Lambda.EC2ThrottledException",
  "Lambda.ENINotReadyException",
  "Lambda.EFSMountTimeoutException",
  "Lambda.CodeArtifactUserPendingException",
];

/** How Lambda reports that a function ran out of time. */
export const LAMBDA_TIMEOUT = "Sandbox.Timedout";

/** How Lambda reports that a function died. */
export const CRASH_ERRORS: readonly string[] = [
  LAMBDA_TIMEOUT,
  "Lambda.Unknown",
  "Runtime.ExitError",
  "Runtime.NodeJsExit",
  "Runtime.OutOfMemory",
  "Runtime.UnhandledPromiseRejection",
];

/** The name that sends an error to a fallback scope. */
export function catchName(scope: Site): string {
  return `Stepline.Catch.${scope.id}`;
}

/** The name that makes Step Functions try a scope again after a policy's nth failure. */
export function retryName(scope: SiteOf<"retry">, policy: number, failures: number): string {
  // A retrier's delays are whole seconds, so backing off from a rounded-up 100 ms would overshoot tenfold.
  const pace = delayAfter(scope.policies[policy] as RetryPolicy, failures) > 1000 ? ".slow" : "";
  return `Stepline.Retry.${scope.id}.${policy}${pace}`;
}

/** An unhandled error's own name, unless a Retry or Catch might mistake it for one of ours or AWS's. */
export function unhandledName(name: string): string {
  return (/^(Stepline|States|Lambda|Sandbox|Runtime)\./.test(name) ? `Stage.${name}` : name).slice(0, 256);
}
