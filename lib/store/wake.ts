import type { AwsClients } from "./aws.ts";
import type { Json } from "./encoding.ts";
import { callAws } from "./fault.ts";

/** Ends the wait of the state that has this task token. False if it no longer waits. */
export async function wake(clients: AwsClients, action: string, token: string, output: Json = {}): Promise<boolean> {
  const [client, { SendTaskSuccessCommand }] = await Promise.all([clients.sfn(), import("./sdk/sfn.ts")]);
  const request = client.send(new SendTaskSuccessCommand({ taskToken: token, output: JSON.stringify(output) }));
  return Boolean(await callAws(action, request, "TaskTimedOut", "TaskDoesNotExist", "InvalidToken"));
}
