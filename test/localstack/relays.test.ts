// What the suite's cases do not reach: legs, a stop or a timeout that undoes, and state between runs.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { connect } from "stepline/client";
import { beforeAll, expect, test } from "vitest";
import { historyOf } from "./deployed/support.ts";
import { cdkDeploy, clientConfig } from "./harness/index.ts";
import * as jobs from "./relays/jobs.ts";

const stack = `Relays${randomUUID().slice(0, 8)}`;

beforeAll(async () => {
  const env = { JOBS: join(import.meta.dirname, "relays/jobs.ts"), STACK: stack };
  await cdkDeploy({ app: "test/localstack/suite-app.ts", env });
}, 900_000);

function clientOf(job) {
  const { endpoint, region, credentials } = clientConfig();
  return connect(job, { stack, endpoint, region, credentials });
}

const callsOf = async (client, runId: string, step: string) =>
  (await client.show(runId)).steps.find(({ name }) => name === step).attempts;

test("a loop goes on in child executions, and the run gives its output or its error", async () => {
  const client = await clientOf(jobs.legs);
  const { output, executionArn } = await client.run(0);
  expect(output).toBe(12);
  expect((await historyOf(executionArn)).map(({ type }) => type)).toContain("MapRunStarted");
  expect((await client.run(25)).error).toMatchObject({ name: "BadRow", stage: "picky" });
});

test("a stop undoes a saga that waits for a reply", async () => {
  const client = await clientOf(jobs.stopped);
  const started = await client.start(1);
  await expect.poll(() => callsOf(client, started.runId, "approval"), { timeout: 60_000, interval: 500 }).toBe(1);
  await client.stop(started.runId);
  expect((await client.wait(started)).status).toBe("STOPPED");
  expect(await callsOf(client, started.runId, "echo")).toBe(1);
});

test("a resume from before a saga that is under way undoes it, and then begins the run", async () => {
  const client = await clientOf(jobs.abandoning);
  const { runId } = await client.start(1);
  const progress = async () => {
    const { executions, steps } = await client.show(runId);
    return [executions.length, steps.find(({ name }) => name === "approval").status];
  };
  const askedIn = (execution: number) =>
    expect.poll(progress, { timeout: 60_000, interval: 500 }).toEqual([execution, "WAITING"]);
  await askedIn(1);
  await client.stop(runId, { now: true });
  const resumed = client.resume(runId, { from: "mix" });
  await askedIn(2);
  await client.reply(runId, "approval", 5);
  expect([(await resumed).output, await callsOf(client, runId, "echo")]).toEqual([5, 1]);
});

test("a stop lets a task end before it is undone, and holds the branch beside it", async () => {
  const client = await clientOf(jobs.outwaiting);
  const started = await client.start(7);
  await expect.poll(() => callsOf(client, started.runId, "slow"), { timeout: 60_000, interval: 200 }).toBe(1);
  await expect.poll(() => callsOf(client, started.runId, "inc"), { timeout: 60_000, interval: 200 }).toBeGreaterThan(1);
  await client.stop(started.runId);
  expect((await client.wait(started)).status).toBe("STOPPED");
  expect((await client.get(started.runId, { step: "echo" })).input.value).toEqual({ input: 7, output: 7 });
});

test("a timeout undoes a saga that sleeps, and ends a job with none", async () => {
  const client = await clientOf(jobs.late);
  const { runId, status, error } = await client.run(1);
  expect([status, error.name, await callsOf(client, runId, "echo")]).toEqual(["TIMED_OUT", "JobTimeout", 1]);
  expect((await (await clientOf(jobs.plainlyLate)).run(1)).status).toBe("TIMED_OUT");
});

test("a branch that fails ends the one that waits beside it, whose work is undone", async () => {
  const client = await clientOf(jobs.racing);
  const started = await client.start(3);
  await expect.poll(() => callsOf(client, started.runId, "approval"), { timeout: 60_000, interval: 500 }).toBe(1);
  await client.reply(started.runId, "verdict", 3);
  const { runId, error } = await client.wait(started);
  expect([error.name, await callsOf(client, runId, "echo")]).toEqual(["BadRow", 1]);
});

test("previous gives each run the output of the date before", async () => {
  const client = await clientOf(jobs.summing);
  const on = (day: number) => ({ processingDate: new Date(Date.UTC(2026, 2, day)) });
  const outputs = [];
  for (const day of [1, 3, 2, 4]) outputs.push((await client.run(day, on(day))).output);
  expect(outputs).toEqual([1, 4, 3, 8]);
});
