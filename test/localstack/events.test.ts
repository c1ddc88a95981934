import { DynamoDBClient, QueryCommand } from "@aws-sdk/client-dynamodb";
import { SFNClient, StartExecutionCommand } from "@aws-sdk/client-sfn";
import { ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { connect } from "stepline/client";
import { beforeAll, describe, expect, test } from "vitest";
import changing from "./deployed/before.ts";
import { follower, orders, payment, quick } from "./deployed/jobs.ts";
import {
  APP,
  endedExecutions,
  eventually,
  historyOf,
  putEvents,
  STACK_SUFFIX,
  timesEntered,
  untilWaiting,
} from "./deployed/support.ts";
import { cdkDeploy, clientConfig } from "./harness/index.ts";

const stack = `Events${STACK_SUFFIX}`;
const where = () => ({ stack, ...clientConfig() });
const place = (...details: object[]) => putEvents(stack, "Placed", ...details);
let deadLetters: string | undefined;

beforeAll(async () => {
  deadLetters = (await cdkDeploy({ app: APP, env: { STACK_SUFFIX } }))[stack]?.DeadLetters;
});

/** What the follower was told about a run, once it has been told anything. */
function announcements(runId: string) {
  return eventually(async () => {
    const client = await connect(follower, where());
    const { runs } = await client.runs({ status: "SUCCEEDED" });
    const details = (await Promise.all(runs.map((run) => client.output(run.runId)))) as { runId: string }[];
    const found = details.filter((detail) => detail.runId === runId);
    expect(found).not.toEqual([]);
    return found;
  });
}

describe("onEvent", () => {
  test("an event runs the job, its checkpoint is in the table, and another job follows", async () => {
    const client = await connect(orders, where());
    const note = 'a "quoted" {% note %}';
    await place({ orderId: "o1", cents: 21, note });
    expect(await endedExecutions(client, 1, "o1-")).toMatchObject([{ status: "SUCCEEDED" }]);
    expect(await client.output("o1")).toEqual({ total: 42, note });

    const query = {
      TableName: client.target.tableName,
      KeyConditionExpression: "pk = :pk",
      ExpressionAttributeValues: { ":pk": { S: "orders#o1" } },
    };
    const { Items = [] } = await new DynamoDBClient(clientConfig()).send(new QueryCommand(query));
    const checkpoint = Items.find(({ sk }) => sk?.S?.startsWith("price#"));
    expect(JSON.parse(checkpoint?.entry?.S as string)).toMatchObject({ value: { value: { total: 42, note } } });
    expect(Number(checkpoint?.ttl?.N)).toBeGreaterThan(Date.now() / 1000 + 24 * 3600);

    expect(await announcements("o1")).toMatchObject([
      { job: "orders", status: "SUCCEEDED", output: { total: 42, note } },
    ]);
  });

  test("an event that comes twice at once, and again after success with other details, runs once", async () => {
    const client = await connect(orders, where());
    await place({ orderId: "o2", cents: 1 }, { orderId: "o2", cents: 1 });
    await endedExecutions(client, 2, "o2-");
    await place({ orderId: "o2", cents: 999 });
    const executions = await endedExecutions(client, 3, "o2-");
    expect(executions.map(({ status }) => status)).toEqual(["SUCCEEDED", "SUCCEEDED", "SUCCEEDED"]);
    expect(await timesEntered("price", executions)).toBe(1);
    expect(await client.output("o2")).toEqual({ total: 2, note: "" });
    expect(await announcements("o2")).toHaveLength(1);
  });

  test("an event that is too large for an execution's input runs", async () => {
    const client = await connect(orders, where());
    // Quotes double in size each time that they are encoded. LocalStack's PutEvents stops at 256 KiB.
    await place({ orderId: "o3", cents: 1, note: '"'.repeat(120_000) });
    await endedExecutions(client, 1, "o3-");
    expect(await client.output("o3")).toEqual({ total: 2, note: 120_000 });
  });

  test("an event without the run id, or that fails the schema, is dead-lettered with the field's name", async () => {
    await place({ cents: 1 }, { orderId: "o4", cents: "many" });
    const letters = new Map<string, string | undefined>();
    await eventually(async () => {
      const command = new ReceiveMessageCommand({ QueueUrl: deadLetters, MessageAttributeNames: ["All"] });
      for (const { Body, MessageAttributes } of (await new SQSClient(clientConfig()).send(command)).Messages ?? []) {
        letters.set(JSON.stringify(JSON.parse(Body as string).detail), MessageAttributes?.ErrorMessage?.StringValue);
      }
      expect(letters.size).toBe(2);
    });
    expect(letters.get('{"cents":1}')).toContain("The event has no $.detail.orderId");
    expect(letters.get('{"orderId":"o4","cents":"many"}')).toContain("$.cents");
  });

  test("a failed run is announced once, and a refused start not at all", async () => {
    const client = await connect(orders, where());
    const input = JSON.stringify({ orderId: "x", cents: -1 });
    const { stateMachineArn } = client.target;
    await new SFNClient(clientConfig()).send(new StartExecutionCommand({ stateMachineArn, name: "o5", input }));
    const failed = [{ status: "FAILED", error: { name: "RangeError", stage: "price" } }];
    expect(await announcements("o5")).toMatchObject(failed);

    await expect(client.run({ orderId: "x", cents: 1 }, { runId: "o5" })).rejects.toMatchObject({
      code: "InputMismatch",
    });
    // A later failure takes the same way, so by the time that it arrives the refusal has been handled.
    await client.run({ orderId: "x", cents: -1 }, { runId: "o6" });
    expect(await announcements("o6")).toMatchObject(failed);
    expect(await announcements("o5")).toHaveLength(1);
  });
});

test("an Express machine runs with tokens in its config, and reports a failure", async () => {
  const client = await connect(quick, where());
  const config = { text: `"${stack}" in us-east-1`, count: 7, names: ["a", "b"], quoted: 'a "b" \\ c' };
  expect(await client.run(1)).toMatchObject({ status: "SUCCEEDED", output: { n: 1, config } });
  expect(await client.run(-1)).toMatchObject({ status: "FAILED", error: { name: "RangeError", stage: "echo" } });
});

test("an existing Lambda that fills a task is not repeated on resume, and the client answers a callback", async () => {
  const client = await connect(payment, where());
  const first = await client.start({ cents: 5 }, { runId: "p1" });
  await untilWaiting(first.executionArn);
  await client.reply("p1", "confirm", false);
  expect(await client.wait(first)).toMatchObject({ status: "FAILED", error: { stage: "settle" } });
  const resumed = client.resume("p1", { from: "confirm" });
  await eventually(() => client.reply("p1", "confirm", true));
  const outcome = await resumed;
  expect(outcome).toMatchObject({ status: "SUCCEEDED", output: "settled" });

  const charges = async (arn: string) =>
    (await historyOf(arn)).filter((event) => event.taskScheduledEventDetails?.parameters?.includes("-Charge")).length;
  expect([await charges(first.executionArn), await charges(outcome.executionArn)]).toEqual([1, 0]);
  await expect(client.reply("p1", "confirm", false)).rejects.toMatchObject({ code: "ReplyRefused" });
});

test("a run that is stopped at its callback can be resumed at once", async () => {
  const client = await connect(payment, where());
  await untilWaiting((await client.start({ cents: 5 }, { runId: "p2" })).executionArn);
  await client.stop("p2");
  const resumed = client.resume("p2");
  await eventually(() => client.reply("p2", "confirm", true));
  expect(await resumed).toMatchObject({ status: "SUCCEEDED", output: "settled" });
});

test("connect names a missing stack, and the jobs that a stack does have", async () => {
  await expect(connect(orders, { ...where(), stack: "Nowhere" })).rejects.toThrow(
    'There is no stack "Nowhere" in us-east-1',
  );
  await expect(connect(changing, where())).rejects.toThrow(/has no job "changing", only .*"orders"/);
});
