import { GetExecutionHistoryCommand } from "@aws-sdk/client-sfn";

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
  client.replace(step, async (input, { runId }) => {
    order.push(runId);
    event(`entered ${runId}`).fire();
    await event(`open ${runId}`).promise;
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
  while ((await historyOf(client, started)).at(-1).type !== "TaskSubmitted");
  return started;
}

export const isLedgerWrite = ({ operation, body }) => operation === "PutItem" && body.Item.sk.S === "ledger";
