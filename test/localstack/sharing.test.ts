import { DisableRuleCommand, EventBridgeClient, ListRulesCommand } from "@aws-sdk/client-eventbridge";
import { ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { connect } from "stepline/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { eventually, historyOf, putEvents, STACK_SUFFIX, untilWaiting } from "./deployed/support.ts";
import { cdkDeploy, clientConfig } from "./harness/index.ts";
import { checkout } from "./sharing/job.ts";
import { many, one, RATE } from "./sharing/limited.ts";

const stack = `Sharing${STACK_SUFFIX}`;
const pay = (order: string | number, cents: unknown) => putEvents(stack, "Paid", { order, cents });
let client: Awaited<ReturnType<typeof connect>>;
let deadLetters: string | undefined;

async function disableRules(wanted: (rule) => boolean): Promise<number> {
  const events = new EventBridgeClient(clientConfig());
  const { Rules = [] } = await events.send(new ListRulesCommand({ NamePrefix: stack }));
  for (const { Name } of Rules.filter(wanted)) await events.send(new DisableRuleCommand({ Name }));
  return Rules.filter(wanted).length;
}

async function waiting(order: string, shop: string) {
  const started = await client.start({ order, shop }, { runId: order });
  await untilWaiting(started.executionArn);
  return started;
}

beforeAll(async () => {
  const outputs = await cdkDeploy({ app: "test/localstack/sharing/app.ts", env: { STACK_NAME: stack } });
  deadLetters = outputs[stack]?.DeadLetters;
  client = await connect(checkout, { stack, ...clientConfig() });
});
afterAll(() => disableRules(() => true));

test("an EventBridge event wakes a run, and the runs queued behind it follow", async () => {
  const first = await waiting("1", "north");
  const [stopped, last] = [await waiting("2", "north"), await waiting("3", "north")];
  expect((await client.runs()).runs).toMatchObject([
    { status: "QUEUED", waitingFor: [{ kind: "run", ahead: ["2"], key: "north" }] },
    { status: "QUEUED", waitingFor: [{ kind: "run", ahead: ["1"], key: "north" }] },
    { status: "RUNNING", waitingFor: [{ kind: "signal", name: "paid", key: "1" }] },
  ]);
  await client.stop("2");
  // Before its run has begun to wait.
  await client.signal("paid", "3", { cents: 3 });

  await pay("1", "five");
  const sqs = new SQSClient(clientConfig());
  await eventually(async () => {
    const { Messages } = await sqs.send(new ReceiveMessageCommand({ QueueUrl: deadLetters }));
    expect(Messages?.[0]?.Body).toContain("five");
  });
  await pay(1, 5);
  expect((await client.wait(first)).output).toEqual({ cents: 5 });
  expect((await client.wait(stopped)).status).toBe("STOPPED");
  expect((await client.wait(last)).output).toEqual({ cents: 3 });
});

test("without the status event, the sweep passes on the place of a stopped run", async () => {
  expect(await disableRules(({ EventPattern }) => EventPattern?.includes("ABORTED"))).toBeGreaterThan(0);
  await waiting("4", "south");
  const next = await waiting("5", "south");
  await client.signal("paid", "5", { cents: 5 });
  await client.stop("4");
  expect((await client.wait(next)).output).toEqual({ cents: 5 });
});

test("a list and another job's stages keep to one limit, and wait for it outside their Lambdas", async () => {
  const [lists, singles] = await Promise.all([many, one].map((job) => connect(job, { stack, ...clientConfig() })));
  const list = await lists.start([1, 2, 3, 4]);
  const waitingFor = [{ kind: "limit", name: "slow", step: "stamp" }];
  await eventually(async () => expect(await lists.show(list.runId)).toMatchObject({ waitingFor }));
  const outcomes = await Promise.all([lists.wait(list), singles.run(5), singles.run(6)]);
  expect(outcomes.map(({ status }) => status)).toEqual(["SUCCEEDED", "SUCCEEDED", "SUCCEEDED"]);

  const times = outcomes.flatMap(({ output }) => output).sort();
  expect(times).toHaveLength(6);
  const gaps = times.slice(RATE.calls).map((time, index) => time - times[index]);
  expect(Math.min(...gaps)).toBeGreaterThanOrEqual(RATE.perMs);
  const events = (await Promise.all(outcomes.map(({ executionArn }) => historyOf(executionArn)))).flat();
  expect(events.map(({ type }) => type)).toContain("WaitStateEntered");
  expect(events.map((event) => event.taskFailedEventDetails?.error).join()).toContain("Stepline.Limit.");
});
