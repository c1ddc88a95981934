import { JobClient } from "stepline/client";
import type { TestJob } from "stepline/testing";
import { expect, test } from "vitest";
import { deployed, gather } from "./harness.ts";
import * as jobs from "./jobs.ts";

/** A client that has only AWS's own APIs, as that of a deployed job does. */
const remote = ({ target }: Pick<TestJob, "target">) => new JobClient(target.job, { ...target, usage: undefined });

test.each([
  ["retried group", jobs.group, "triple"],
  ["choice and sleep", jobs.branching, "count"],
  ["parallel", jobs.parallel, "five"],
  ["poll", jobs.polling, "five"],
] as const)("the history of a %s gives what the cloud counted", async (_, job, failing) => {
  const client = await deployed(job as typeof jobs.group);
  await client.inject(failing, new Error("once")).run(undefined, { runId: "r" });
  await client.inject("five", "throttle").resume("r", { from: "five" });
  for (const { executionArn } of (await client.show("r")).executions) {
    const { transitions, historyEvents, invocations, storeRequests } = await client.usage(executionArn);
    const counted = await remote(client).usage(executionArn);
    expect(storeRequests).toBeGreaterThan(0);
    expect(counted).toMatchObject({ transitions, historyEvents, invocations, storeRequests: null, writeUnits: null });
    const compute = Number(counted.lambdaGbSeconds) * 0.0000133334;
    expect(compute).toBeGreaterThan(0);
    expect(counted.usd).toBeCloseTo(Number(transitions) * 0.000025 + Number(invocations) * 0.0000002 + compute, 11);
    expect(counted.leftOut.join()).toContain("DynamoDB");
  }
});

test("the children of a list are read together, and are said to be left out if they cannot be listed", async () => {
  const client = await deployed(jobs.distributed);
  const { executionArn } = await client.run(41);
  // The embedded cloud has no ListExecutions.
  const refused = await remote(client).usage(executionArn);
  expect(refused.leftOut[0]).toMatch(/loops is not counted.*list the executions/);

  const child = ["ExecutionStarted", "TaskStateEntered", "TaskScheduled", "ExecutionSucceeded"].map((type) => ({
    type,
  }));
  const answer = (body: object) => ({ status: 200, headers: {}, body: JSON.stringify(body) });
  const withChildren = (pages: string[][]) => {
    const together = gather(pages.flat().length);
    client.intercept.request = async ({ operation, body }, proceed) => {
      if (operation !== "ListExecutions")
        return body.executionArn === executionArn ? proceed() : together().then(() => answer({ events: child }));
      const page = Number(body.nextToken ?? 0);
      const executions = pages[page]?.map((arn) => ({ executionArn: arn }));
      return answer({ executions, nextToken: pages[page + 1] && String(page + 1) });
    };
    return remote(client).usage(executionArn);
  };
  const alone = await withChildren([[]]);
  expect(refused).toEqual({ ...alone, leftOut: [refused.leftOut[0], ...alone.leftOut] });
  expect(await withChildren([["a", "b"], ["c"]])).toMatchObject({
    executions: 4,
    transitions: Number(alone.transitions) + 3 * 4,
    historyEvents: Number(alone.historyEvents) + 3 * 4,
  });
});

test("Lambda time is that of each Task in the history, at its function's memory", async () => {
  const client = await deployed(jobs.group);
  const attempt = (seconds: number, end: object = { type: "TaskSucceeded" }) => [
    { type: "TaskScheduled" },
    { type: "TaskStarted", taskStartedEventDetails: { resourceType: "lambda" }, timestamp: 100 },
    { ...end, timestamp: 100 + seconds },
  ];
  const state = (name: string) => ({ type: "TaskStateEntered", stateEnteredEventDetails: { name } });
  const failed = (error: string) => ({ type: "TaskFailed", taskFailedEventDetails: { error } });
  const events = [
    [state("open"), ...attempt(1)],
    [
      state("five"),
      ...attempt(7, failed("Lambda.TooManyRequestsException")),
      ...attempt(10, failed("Error")),
      ...attempt(10),
    ],
    [state("triple (2)"), ...attempt(100), { type: "TaskStateExited", timestamp: 900 }],
  ]
    .flat()
    .map((event, index) => ({ ...event, id: index + 1, previousEventId: index }))
    .reverse();
  client.intercept.request = async () => ({ status: 200, headers: {}, body: JSON.stringify({ events }) });
  const arn = "arn:aws:states:us-east-1:000000000000:execution:group:one";
  const usage = await remote(client).usage(arn);
  expect(usage.lambdaGbSeconds).toBe(2 + 20 + 100);
  expect(usage.leftOut.join()).toContain("Lambda time is approximate");
  const memoryMb = { control: 1024, defaults: 512, stages: { triple: 4096 } };
  expect((await remote({ target: { ...client.target, memoryMb } }).usage(arn)).lambdaGbSeconds).toBe(1 + 10 + 400);
});

test("an Express execution and a forgotten one have no figures", async () => {
  const client = await deployed(jobs.straight, { type: "express" });
  const { executionArn, runId } = await client.run();
  expect((await client.show(runId)).steps.map(({ status }) => status)).toEqual(Array(4).fill("SUCCEEDED"));
  for (const arn of [executionArn, "arn:aws:states:us-east-1:000000000000:execution:straight:gone"]) {
    expect(await remote(client).usage(arn)).toMatchObject({ transitions: null, usd: null });
  }
});
