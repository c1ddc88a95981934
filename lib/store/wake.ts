import type { AwsClients } from "./aws.ts";
import type { Json } from "./encoding.ts";
import { callAws } from "./fault.ts";

const NO_LONGER_WAITING = ["TaskTimedOut", "TaskDoesNotExist", "InvalidToken"];

/** Ends the wait of the state that has this task token. False if it no longer waits. */
export async function wake(clients: AwsClients, action: string, token: string, output: Json = {}): Promise<boolean> {
  const [client, { SendTaskSuccessCommand }] = await Promise.all([clients.sfn(), import("./sdk/sfn.ts")]);
  const request = client.send(new SendTaskSuccessCommand({ taskToken: token, output: JSON.stringify(output) }));
  return Boolean(await callAws(action, request, ...NO_LONGER_WAITING));
}

/** Fails the state that has this task token, if it still waits. */
export async function failWait(
  clients: AwsClients,
  action: string,
  token: string,
  failure: { readonly error: string; readonly cause: string },
): Promise<void> {
  const [client, { SendTaskFailureCommand }] = await Promise.all([clients.sfn(), import("./sdk/sfn.ts")]);
  await callAws(
    action,
    client.send(new SendTaskFailureCommand({ taskToken: token, ...failure })),
    ...NO_LONGER_WAITING,
  );
}
