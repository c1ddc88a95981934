import { configFrom } from "../../store/config.ts";
import { callAws } from "../../store/fault.ts";
import { isExpress } from "../../store/owner.ts";
import type { Target } from "../deployment.ts";
import { awaitTurnToReadHistory } from "../quota.ts";
import { requireRecord } from "../records.ts";

const EVENTS_TO_FIRST_TASK = 5;

/** The config of a run's latest execution, which its first state was given. Undefined if it has no history any more. */
export async function configOfRun(target: Target, runId: string): Promise<unknown> {
  const { owner } = await requireRecord(target, runId);
  if (isExpress(owner.arn)) return undefined;
  const [client, sfn] = await Promise.all([
    target.clients.sfn(),
    import("../../store/sdk/sfn.ts"),
    awaitTurnToReadHistory(target),
  ]);
  const command = new sfn.GetExecutionHistoryCommand({ executionArn: owner.arn, maxResults: EVENTS_TO_FIRST_TASK });
  const { events = [] } =
    (await callAws("read an execution's history", client.send(command), "ExecutionDoesNotExist")) ?? {};
  const parameters = events.find(({ type }) => type === "TaskScheduled")?.taskScheduledEventDetails?.parameters;
  const json = parameters && JSON.parse(parameters).Payload?.start?.config;
  return json === undefined ? undefined : configFrom(json);
}
