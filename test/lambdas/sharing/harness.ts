import { GetExecutionHistoryCommand } from "@aws-sdk/client-sfn";
import { onTestFailed } from "vitest";

/** Holds each call of a step until its run is let go. `entered(runId)` resolves once that run has made one. */
export function gates(client, step: string) {
  const events = new Map<string, { promise: Promise<void>; fire: () => void }>();
  function event(name: string) {
    let fire = () => {};
    const promise = new Promise<void>((resolve) => {
      fire = resolve;
    });
    if (!events.has(name)) events.set(name, { promise, fire });
    return events.get(name);
  }
  const order: string[] = [];
  // A call that stays held keeps virtual time from moving in the tests that follow.
  onTestFailed(event("failed").fire);
  client.replace(step, async (input, { runId }) => {
    order.push(runId);
    event(`entered ${runId}`).fire();
    await Promise.race([event(`open ${runId}`).promise, event("failed").promise]);
    return input;
  });
  return {
    order,
    entered: (runId: string) => event(`entered ${runId}`).promise,
    open: (...runIds: string[]) => {
      for (const runId of runIds) event(`open ${runId}`).fire();
    },
  };
}

export async function historyOf(client, { executionArn }) {
  const sfn = await client.target.clients.sfn();
  return (await sfn.send(new GetExecutionHistoryCommand({ executionArn, maxResults: 1000 }))).events;
}

/** Resolves once an execution has left its task token, and so waits to be woken. */
export async function asleep(client, started) {
  for (;;) {
    const last = (await historyOf(client, started)).at(-1);
    if (last.type === "TaskSubmitted") return started;
    if (/^Execution(Succeeded|Failed|Aborted|TimedOut)$/.test(last.type))
      throw new Error(`The execution ended without waiting: ${JSON.stringify(last)}`);
  }
}

export const isLedgerWrite = ({ operation, body }) => operation === "PutItem" && body.Item.sk.S === "ledger";
