import { BatchWriteItemCommand, GetItemCommand } from "@aws-sdk/client-dynamodb";
import type { JobClient, RunStatus } from "stepline/client";

const BATCH = 25;

/** Stores copies of a finished run's record, "run-0" the oldest, two to each millisecond. */
export async function storeCopies(
  { target }: JobClient<never, unknown>,
  original: string,
  count: number,
  statusOf: (index: number) => RunStatus,
) {
  const { clients, tableName, job } = target;
  const Key = { pk: { S: `${job.name}#${original}` }, sk: { S: "!run" } };
  const { Item } = await clients.dynamodb.send(new GetItemCommand({ TableName: tableName, Key }));
  const record = JSON.parse(Item?.run?.S as string);
  const copy = (index: number) => {
    const [runId, status, startedAt] = [`run-${index}`, statusOf(index), index >> 1];
    return {
      ...Item,
      pk: { S: `${job.name}#${runId}` },
      status: { S: status },
      run: { S: JSON.stringify({ ...record, runId, startedAt }) },
      listPk: { S: `${job.name}#${status}` },
      listSk: { S: `${new Date(startedAt).toISOString()} ${runId}` },
    };
  };
  for (let first = 0; first < count; first += BATCH) {
    const puts = Array.from({ length: Math.min(BATCH, count - first) }, (_, at) => ({
      PutRequest: { Item: copy(first + at) },
    }));
    await clients.dynamodb.send(new BatchWriteItemCommand({ RequestItems: { [tableName]: puts } }));
  }
}
