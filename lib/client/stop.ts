import { reportedFailure } from "../store/failure.ts";
import { callAws } from "../store/fault.ts";
import { isExpress } from "../store/owner.ts";
import { saveFailure } from "../store/runs.ts";
import type { Target } from "./deployment.ts";
import { NO_STAGE, requireRun, storeOf } from "./records.ts";
import { Refusal } from "./refusal.ts";

const STOPPED = { Error: "Stopped", Cause: "The run was stopped." };

/** Stops a run's execution. Lambdas that are running finish their call, and their results are kept. */
export async function stopRun(target: Target, runId: string): Promise<void> {
  const record = await requireRun(target, runId);
  const executionArn = record.owner.arn;
  const notRunning = (): Refusal =>
    new Refusal("RunNotRunning", `Run "${runId}" is not running, so there is nothing to stop.`);
  if (record.status !== "RUNNING") throw notRunning();
  if (isExpress(executionArn)) {
    throw new Refusal(
      "RunNotRunning",
      `Step Functions cannot stop an Express execution. Run "${runId}" ends within five minutes.`,
    );
  }
  const failure = await saveFailure(
    storeOf(target, record).blobs,
    reportedFailure(STOPPED, NO_STAGE),
    record.expiresAt,
  );
  // The execution first: if the record cannot be written, whoever reads it next finds the execution aborted.
  const [client, { StopExecutionCommand }] = await Promise.all([target.clients.sfn(), import("../store/sdk/sfn.ts")]);
  const command = new StopExecutionCommand({ executionArn, error: STOPPED.Error, cause: STOPPED.Cause });
  await callAws(`stop run "${runId}"`, client.send(command));
  const ending = { endedAt: target.now(), failure };
  if (!(await target.runs.mark(runId, executionArn, ["RUNNING", "FAILED", "STOPPED"], "STOPPED", ending)))
    throw notRunning();
}
