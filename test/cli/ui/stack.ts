import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { JobClient } from "stepline/client";
import type { CloudConnection } from "../../../lib/local/cloud/index.ts";

/**
 * Makes jobs on an embedded cloud pass for a stack of any name, by answering DescribeStacks. Unlike LocalStack, that cloud
 * can count and fail requests. Gives the variables that lead a command there.
 */
export async function asStack({ endpoint, credentials }: CloudConnection, clients: readonly JobClient<never>[]) {
  const outputs = clients.map(({ target: { job, stateMachineArn, tableName, bucketName, logGroupName } }) => {
    const output = { steplineJob: job.name, id: job.name, stateMachineArn, tableName, bucketName, logGroupName };
    return `<member><OutputValue>${JSON.stringify(output)}</OutputValue></member>`;
  });
  const stacks = `<Stacks><member><Outputs>${outputs.join("")}</Outputs></member></Stacks>`;
  const answer = `<DescribeStacksResponse><DescribeStacksResult>${stacks}</DescribeStacksResult></DescribeStacksResponse>`;
  const server = createServer((_, response) => response.end(answer)).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_CLOUDFORMATION: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
  };
}
