import { randomBytes } from "node:crypto";
import { EventBridgeClient, PutEventsCommand } from "@aws-sdk/client-eventbridge";
import { GetExecutionHistoryCommand, paginateListExecutions, SFNClient } from "@aws-sdk/client-sfn";
import type { JobClient } from "stepline/client";
import { expect, vi } from "vitest";
import { clientConfig } from "../harness/index.ts";

export const APP = "test/localstack/deployed/app.ts";

/** Keeps the stacks of two test runs on one LocalStack apart. */
export const STACK_SUFFIX = randomBytes(3).toString("hex");

export const eventually = <T>(look: () => Promise<T>) => vi.waitFor(look, { timeout: 120_000, interval: 500 });

export async function putEvents(Source: string, DetailType: string, ...details: object[]) {
  const Entries = details.map((detail) => ({ Source, DetailType, Detail: JSON.stringify(detail) }));
  const { FailedEntryCount } = await new EventBridgeClient(clientConfig()).send(new PutEventsCommand({ Entries }));
  expect(FailedEntryCount).toBe(0);
}

/** The machine's executions, once `count` whose names start with `prefix` have ended. */
export function endedExecutions({ target: { stateMachineArn } }: JobClient<never>, count: number, prefix = "") {
  return eventually(async () => {
    const found = [];
    for await (const page of paginateListExecutions({ client: new SFNClient(clientConfig()) }, { stateMachineArn })) {
      found.push(
        ...(page.executions ?? []).filter(({ name, status }) => name?.startsWith(prefix) && status !== "RUNNING"),
      );
    }
    expect(found).toHaveLength(count);
    return found;
  });
}

export async function historyOf(executionArn: string | undefined) {
  const command = new GetExecutionHistoryCommand({ executionArn, maxResults: 1000 });
  return (await new SFNClient(clientConfig()).send(command)).events ?? [];
}

/** How often some executions entered a state. */
export async function timesEntered(state: string, executions: readonly { executionArn?: string }[]) {
  const events = await Promise.all(executions.map(({ executionArn }) => historyOf(executionArn)));
  return events.flat().filter((event) => event.stateEnteredEventDetails?.name === state).length;
}

/** Waits until an execution's callback has sent its token. */
export function untilWaiting(executionArn: string) {
  return eventually(async () =>
    expect((await historyOf(executionArn)).map(({ type }) => type)).toContain("TaskSubmitted"),
  );
}
