import type { HistoryEvent } from "@aws-sdk/client-sfn";
import { ServiceFault } from "../store/fault.ts";
import { isExpress } from "../store/owner.ts";
import type { Target } from "./deployment.ts";
import { type Counts, priceUsage, type Usage, zeroCounts } from "./prices.ts";

/** What one execution and its children used. A figure that could not be counted is null, and never estimated. */
export type ExecutionUsage = { readonly [Figure in keyof Usage]: number | null } & {
  /** A sentence for each thing that `usd` does not cover. */
  readonly leftOut: readonly string[];
};

const NEVER_COUNTED = "Lambda compute time, storage, logs and whatever stages and tasks call are not counted.";
const NOT_IN_HISTORY = "DynamoDB, S3 and EventBridge requests are not in an execution's history.";
const IN_HISTORY: readonly (keyof Usage)[] = [
  "transitions",
  "executions",
  "historyEvents",
  "largestHistory",
  "expressRequests",
  "expressGbSeconds",
  "invocations",
  "usd",
];
// Each begins one attempt at a state that can be retried. A retry is billed like a state.
const ATTEMPT = /^(Task|LambdaFunction|Activity)Scheduled$|^(Parallel|Map)StateStarted$/;
const ENTERED_WITHOUT_ATTEMPTS = /^(Choice|Wait|Pass|Succeed|Fail)StateEntered$/;

function only(figures: readonly (keyof Usage)[], counts: Counts, reason: string): ExecutionUsage {
  const all = Object.entries(priceUsage(counts));
  const known = all.map(([figure, count]) => [figure, figures.includes(figure as keyof Usage) ? count : null]);
  return { ...Object.fromEntries(known), leftOut: [reason, NEVER_COUNTED] };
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

async function countHistories({ clients }: Target, executionArn: string): Promise<ExecutionUsage> {
  const { childrenOf, historyOf } = await import("./history.ts");
  const counts = zeroCounts();
  // A set grows while it is walked, and a redrive names the same children again.
  const executions = new Set([executionArn]);
  for (const arn of executions) {
    const events = await historyOf(clients, arn);
    if (!events) return uncounted("Step Functions has no history of this execution. It keeps one for 90 days.");
    addHistory(counts, events);
    for (const { mapRunStartedEventDetails: started } of events) {
      for (const child of started?.mapRunArn ? await childrenOf(clients, started.mapRunArn) : []) executions.add(child);
    }
  }
  // Starting a child is a transition of its parent.
  counts.transitions += executions.size - 1;
  return only(IN_HISTORY, counts, NOT_IN_HISTORY);
}

/** Counts what an execution has used so far. */
export async function usageOf(target: Target, executionArn: string): Promise<ExecutionUsage> {
  if (target.usage) return { ...(await target.usage(executionArn)), leftOut: [NEVER_COUNTED] };
  if (isExpress(executionArn)) return uncounted("Step Functions keeps no history of an Express execution.");
  // A bill that cannot be read must not hide the outcome that it is printed with.
  return countHistories(target, executionArn).catch((error) => {
    if (error instanceof ServiceFault) return uncounted(error.message);
    throw error;
  });
}
