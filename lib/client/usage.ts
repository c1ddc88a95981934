import type { HistoryEvent } from "@aws-sdk/client-sfn";
import { pool } from "../pipeline/eventually.ts";
import { ServiceFault } from "../store/fault.ts";
import { isExpress } from "../store/owner.ts";
import { gbSecondsIn } from "./compute.ts";
import type { Target } from "./deployment.ts";
import { type Counts, priceUsage, type Usage, zeroCounts } from "./prices.ts";
import { awaitTurnToReadHistory } from "./quota.ts";

/** What one execution and its children used. A figure that could not be counted is null. */
export type ExecutionUsage = { readonly [Figure in keyof Usage]: number | null } & {
  /** A sentence for each thing that the figures do not cover, or cover only roughly. */
  readonly leftOut: readonly string[];
};

const NEVER_COUNTED = "Storage, logs and whatever stages and tasks call are not counted.";
const LOCAL_TIME = "Lambda time is approximate: it is that of the machine that ran the job, priced as arm64.";
const TASK_TIME = "Lambda time is approximate: it is that of the Tasks in the history, priced as arm64.";
const NOT_IN_HISTORY = "DynamoDB, S3 and EventBridge requests are not in an execution's history.";
/** What `leftOut` says of every execution that could be counted. */
export const USUAL_CAVEATS: readonly string[] = [NEVER_COUNTED, LOCAL_TIME, TASK_TIME];
const NO_HISTORY = "Step Functions has no history of this execution. It keeps one for 90 days.";
const HISTORIES_AT_ONCE = 8;
const IN_HISTORY: readonly (keyof Usage)[] = [
  "transitions",
  "executions",
  "historyEvents",
  "largestHistory",
  "expressRequests",
  "expressGbSeconds",
  "invocations",
  "lambdaGbSeconds",
  "usd",
];
// Each begins one attempt at a state that can be retried. A retry is billed like a state.
const ATTEMPT = /^(Task|LambdaFunction|Activity)Scheduled$|^(Parallel|Map)StateStarted$/;
const ENTERED_WITHOUT_ATTEMPTS = /^(Choice|Wait|Pass|Succeed|Fail)StateEntered$/;

function only(figures: readonly (keyof Usage)[], counts: Counts, ...reasons: string[]): ExecutionUsage {
  const all = Object.entries(priceUsage(counts));
  const known = all.map(([figure, count]) => [figure, figures.includes(figure as keyof Usage) ? count : null]);
  return { ...Object.fromEntries(known), leftOut: [...reasons, NEVER_COUNTED] };
}

function uncounted(reason: string): ExecutionUsage {
  return only([], zeroCounts(), reason);
}

function addHistory(counts: Counts, events: readonly HistoryEvent[]): void {
  counts.executions++;
  counts.historyEvents += events.length;
  counts.largestHistory = Math.max(counts.largestHistory, events.length);
  for (const { type = "", taskStartedEventDetails, taskFailedEventDetails } of events) {
    if (type === "ExecutionStarted") counts.transitions += 2;
    if (type === "ExecutionRedriven" || ATTEMPT.test(type) || ENTERED_WITHOUT_ATTEMPTS.test(type)) counts.transitions++;
    if (type === "LambdaFunctionStarted" || taskStartedEventDetails?.resourceType === "lambda") counts.invocations++;
    if (taskFailedEventDetails?.error === "Lambda.TooManyRequestsException") counts.invocations--;
  }
}

/** Adds an execution and its children. False if it has no history; why any children are left out goes into `gaps`. */
async function addExecution(target: Target, arn: string, counts: Counts, gaps: Set<string>): Promise<boolean> {
  const { childrenOf, historyOf } = await import("./history.ts");
  await awaitTurnToReadHistory(target);
  const events = await historyOf(target.clients, arn);
  if (!events) return false;
  addHistory(counts, events);
  counts.lambdaGbSeconds += gbSecondsIn(target, events);
  const leaveOut = (cause: string): unknown =>
    gaps.add(`Some or all of the work in lists and long loops is not counted. ${cause}`);
  // A redrive names the same children again.
  for (const mapRunArn of new Set(events.flatMap((event) => event.mapRunStartedEventDetails?.mapRunArn ?? []))) {
    try {
      const children = await childrenOf(target.clients, mapRunArn);
      // Starting a child is a transition of its parent.
      counts.transitions += children.length;
      const found = await pool(children.length, HISTORIES_AT_ONCE, (at) =>
        addExecution(target, children[at] as string, counts, gaps),
      );
      if (found.includes(false)) leaveOut("Step Functions no longer has its histories.");
    } catch (error) {
      if (!(error instanceof ServiceFault)) throw error;
      leaveOut(error.message);
      break;
    }
  }
  return true;
}

/** Counts what an execution has used so far. */
export async function usageOf(target: Target, executionArn: string): Promise<ExecutionUsage> {
  if (target.usage) return { ...(await target.usage(executionArn)), leftOut: [LOCAL_TIME, NEVER_COUNTED] };
  if (isExpress(executionArn)) return uncounted("Step Functions keeps no history of an Express execution.");
  const [counts, gaps] = [zeroCounts(), new Set<string>()];
  try {
    if (!(await addExecution(target, executionArn, counts, gaps))) return uncounted(NO_HISTORY);
    return only(IN_HISTORY, counts, ...gaps, NOT_IN_HISTORY, TASK_TIME);
  } catch (error) {
    // A bill that cannot be read must not hide the outcome that it is printed with.
    if (error instanceof ServiceFault) return uncounted(error.message);
    throw error;
  }
}
