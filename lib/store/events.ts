import type { AwsClients } from "./aws.ts";
import type { Json } from "./encoding.ts";
import { callAws, ServiceFault } from "./fault.ts";
import type { RunStatus } from "./runs.ts";

/** The source and detail type of the event that each finished run puts on the default bus. */
export const RUN_FINISHED = { source: "stepline", detailType: "Run Finished" } as const;

/** The `detail` of that event. */
export interface RunFinished {
  readonly job: string;
  /** Tells apart the deployments of one job in an account. */
  readonly stateMachineArn: string;
  readonly runId: string;
  readonly status: RunStatus;
  readonly processingDate: string;
  /** Whether the run belongs to the job's schedule. */
  readonly scheduled: boolean;
  /** Present if the output is plain JSON of at most 32 KiB. */
  readonly output?: Json;
  /** In a run that succeeded, how many failures an `orElse`, an `onFailure` or `tolerate` absorbed. */
  readonly absorbedFailures?: number;
  readonly error?: { readonly name: string; readonly stage: string };
}

/** The metric that has the `absorbedFailures` of each run with any. Its dimensions are `job` and `stateMachineArn`. */
export const ABSORBED_FAILURES = "AbsorbedFailures";

/** The ARN of the machine that an execution belongs to. */
export function machineArnOf(executionArn: string): string {
  const parts = executionArn.split(":");
  return [...parts.slice(0, 5), "stateMachine", parts[6]].join(":");
}

/** Publishes the end of a run, at least once. */
export async function announce(clients: AwsClients, detail: RunFinished): Promise<void> {
  const [client, { PutEventsCommand }] = await Promise.all([clients.events(), import("./sdk/events.ts")]);
  const entry = { Source: RUN_FINISHED.source, DetailType: RUN_FINISHED.detailType, Detail: JSON.stringify(detail) };
  const action = "publish the end of the run";
  const { FailedEntryCount, Entries } = await callAws(action, client.send(new PutEventsCommand({ Entries: [entry] })));
  // An entry can fail inside a successful response.
  if (FailedEntryCount)
    throw new ServiceFault(action, { name: Entries?.[0]?.ErrorCode, message: Entries?.[0]?.ErrorMessage });
}
