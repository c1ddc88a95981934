import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import type { Usage } from "../../client/prices.ts";
import { credentialsOf } from "./endpoint.ts";
import { AwsError } from "./faults.ts";
import { type Address, publishedAddress } from "./state-folder.ts";
import type { CloudConnection } from "./types.ts";

/**
 * Connects to the cloud that holds `stateDir`, or gives undefined if none is serving. A holder that is closing waits
 * up to ten seconds for the connection to be closed, or for this process to end.
 */
export async function attachCloud(stateDir: string): Promise<CloudConnection | undefined> {
  const address = await publishedAddress(stateDir);
  const lease = address && (await call(address, "Attach", {}).catch(() => undefined));
  if (!address || lease?.statusCode !== 200) {
    lease?.destroy();
    return undefined;
  }
  lease.socket.unref();
  return {
    endpoint: address.endpoint,
    credentials: credentialsOf(address.accessKeyId),
    async usage(executionArn: string): Promise<Usage> {
      const response = await call(address, "GetUsage", { executionArn });
      const body = (await json(response)) as Usage & { __type: string; message: string };
      if (response.statusCode !== 200) throw new AwsError(body.__type, body.message);
      return body;
    },
    async close(): Promise<void> {
      lease.destroy();
    },
  };
}

/** Asks the holder of `stateDir` to let go of it, and says whether it will. Undefined if none is serving. */
export async function askForFolder(stateDir: string): Promise<boolean | undefined> {
  const address = await publishedAddress(stateDir);
  const answer = address && (await call(address, "Want", {}).catch(() => undefined));
  answer?.destroy();
  return answer && answer.statusCode === 200;
}

function call({ endpoint, accessKeyId }: Address, operation: string, body: object): Promise<IncomingMessage> {
  const headers = { authorization: `Credential=${accessKeyId}///stepline`, "x-amz-target": `Stepline.${operation}` };
  return new Promise((resolve, reject) => {
    request(endpoint, { method: "POST", headers, agent: false }, resolve).on("error", reject).end(JSON.stringify(body));
  });
}
