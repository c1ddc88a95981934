import type { AwsClients } from "./aws.ts";
import { machineArnOf } from "./events.ts";
import type { ReportedError } from "./failure.ts";
import { callAws } from "./fault.ts";
import type { Ownership, RunRecord, RunStatus } from "./runs.ts";

/** What has become of an execution. */
export interface ExecutionState extends ReportedError {
  readonly status: RunStatus;
  readonly endedAt?: number;
}

// An Express execution lasts five minutes at most, and the rest allows for clocks that differ.
const EXPRESS_LIFE_MS = 5.5 * 60_000;
// DescribeExecution is eventually consistent, so a young execution that it does not know may well be running.
const UNKNOWN_FOR_MS = 60_000;
const STATUS_OF: Readonly<Record<string, RunStatus>> = { ABORTED: "STOPPED", PENDING_REDRIVE: "RUNNING" };

/** Whether an ARN names an Express execution, which cannot be described or stopped. */
export function isExpress(executionArn: string): boolean {
  return executionArn.split(":")[5] === "express";
}

/** Our view of Step Functions' description of an execution. */
export function executionState(described: {
  status?: string;
  error?: string;
  cause?: string;
  stopDate?: Date;
}): ExecutionState {
  const { status = "RUNNING", error, cause, stopDate } = described;
  return {
    status: STATUS_OF[status] ?? (status as RunStatus),
    Error: error,
    Cause: cause,
    endedAt: stopDate?.getTime(),
  };
}

/** Asks Step Functions about a Standard execution. */
export async function describeExecution(
  clients: AwsClients,
  { arn, startedAt }: Ownership,
  now: number,
  ...goneErrors: string[]
): Promise<ExecutionState> {
  const [client, { DescribeExecutionCommand }] = await Promise.all([clients.sfn(), import("./sdk/sfn.ts")]);
  const request = client.send(new DescribeExecutionCommand({ executionArn: arn }));
  const described = await callAws("describe an execution", request, "ExecutionDoesNotExist", ...goneErrors);
  if (described) return executionState(described);
  if (now - startedAt < UNKNOWN_FOR_MS) return { status: "RUNNING" };
  return { status: "FAILED", Error: "ExecutionGone", Cause: "Step Functions no longer knows the run's execution." };
}

/** What has become of the execution that owns a run. */
export async function ownerState(
  clients: AwsClients,
  machineArn: string,
  record: RunRecord,
  now: number,
): Promise<ExecutionState> {
  // Replacing a machine ends its executions, and no role of ours may describe them any more.
  const goneErrors = machineArnOf(record.owner.arn) === machineArn ? [] : ["AccessDeniedException"];
  if (!isExpress(record.owner.arn)) return describeExecution(clients, record.owner, now, ...goneErrors);
  if (record.status !== "RUNNING" || now - record.owner.startedAt < EXPRESS_LIFE_MS) return { status: record.status };
  return {
    status: "TIMED_OUT",
    Error: "States.Timeout",
    Cause: "The Express execution did not finish in five minutes.",
  };
}
