import { EventEmitter, once } from "node:events";
import { RedriveExecutionCommand } from "@aws-sdk/client-sfn";
import { expect, test } from "vitest";
import { asleep } from "../sharing/harness.ts";
import { deploy, entryOf } from "./deploy.ts";
import { marking } from "./jobs.ts";

const DAY_MS = 86_400_000;

test("the rounds of one stage share a Lambda, and a resume goes on in the round that failed", async () => {
  await using job = await deploy("counting");
  job.inject("count", new Error("down"), { item: [157] });
  const failed = await job.measured(job.run([0, 160]));
  expect(failed.error).toMatchObject({ stage: "count", item: [157] });
  expect(failed.usage.transitions).toBeLessThan(10);

  let requests = 0;
  job.intercept.request = (_request, proceed) => ++requests && proceed();
  expect((await job.resume(failed.runId)).output).toEqual([160, 160]);
  expect(requests).toBeLessThan(60);
  const keys = job.calls("count").map(({ idempotencyKey }) => idempotencyKey);
  expect([keys.length, new Set(keys).size]).toEqual([161, 160]);

  job.inject("count", "crash", { item: [3] });
  expect((await job.run([0, 9])).error).toMatchObject({ name: "Runtime.ExitError", stage: "count", item: [3] });
});

test("a map that brings every Lambda down fails the loop", async () => {
  await using job = await deploy("dying");
  expect((await job.run([0, 5])).error).toMatchObject({
    name: "Runtime.ExitError",
    stage: expect.stringContaining("a map"),
  });
});

test("a loop runs on an Express machine", async () => {
  await using job = await deploy("hopping", { type: "express" });
  expect((await job.run([0, 5])).output).toEqual([5, 5]);
});

test("a branch that fails in a round ends the one that waits beside it", async () => {
  await using job = await deploy("racing");
  job.inject("copy", new Error("down"));
  expect((await job.run([0, 1])).error).toMatchObject({ stage: "copy", message: "down", item: [0] });
});

test("a loop waits for a limit outside its Lambda", async () => {
  await using job = await deploy("paced");
  const since = job.clock.now();
  expect((await job.run([0, 5])).output).toEqual([5, 5]);
  expect((job.clock.now() - since) / 3_600_000).toSatisfy((hours) => hours >= 2 && hours < 3);
});

test("retryAfterMs replaces the backoff, and spends the budget", async () => {
  await using job = await deploy("asked");
  const times = [];
  job.replace("copy", () => {
    throw Object.assign(new Error("busy"), { seconds: [900, undefined][times.push(job.clock.now()) - 1] });
  });
  expect((await job.run(1)).error.message).toBe("busy");
  expect(times.slice(1).map((time, at) => Math.floor((time - times[at]) / 100_000))).toEqual([9, 0]);
});

test("sleepUntil wakes at its date, and refuses what is none", async () => {
  await using job = await deploy("dated");
  const date = new Date(job.clock.now() + 30 * DAY_MS);
  expect((await job.run(date)).output).toEqual(date);
  expect(job.clock.now() - date).toSatisfy((lateMs) => lateMs >= 0 && lateMs < 60_000);
  expect((await job.run(date.toISOString())).error.message).toContain("needs a Date, but got string");
  expect((await job.run(new Date(job.clock.now() + 400 * DAY_MS))).error.message).toContain("a year at most");
});

test("previous is the output of the latest earlier date that succeeded, with the same key", async () => {
  await using before = await deploy("unmarked", { retentionSeconds: 30 * 86_400 });
  const on = (day: number) => ({ processingDate: new Date(Date.UTC(2026, 2, day)) });
  await before.run(100, on(1));
  const job = await before.redeploy(marking, { entry: entryOf("marking") });
  expect((await job.run(1, on(5))).output).toBe(101);
  expect((await job.run(-1, on(6))).output).toBe(-1);
  job.inject("advance", new Error("down"));
  const failed = await job.run(1000, on(8));
  expect((await job.run(10, on(3))).output).toBe(110);
  expect((await job.run(2, on(7))).output).toBe(103);
  expect((await job.run(2, on(9))).output).toBe(105);
  expect((await job.resume(failed.runId)).output).toBe(1101);
  job.clock.advance(31 * DAY_MS);
  expect((await job.run(1, on(10))).error).toMatchObject({ name: "PreviousExpired" });
});

test("runs that take turns see each other's output, in whichever order they started", async () => {
  await using job = await deploy("tallying");
  const gate = new EventEmitter();
  const opened = once(gate, "open");
  job.replace("advance", (step, _, { before }) => opened.then(() => (before ?? 0) + step));
  await job.start(1, { processingDate: new Date(job.clock.now() + 60_000) });
  await expect.poll(() => job.calls("advance")).toHaveLength(1);
  const queued = await asleep(job, await job.start(10));
  job.clock.advance(120_000);
  gate.emit("open");
  expect((await job.wait(queued)).output).toBe(11);
  expect((await job.run(100)).output).toBe(111);
});

test("a handler in a loop gets the input as it was before the stage changed it", async () => {
  await using job = await deploy("spoiling");
  expect((await job.run([1, 2])).output).toEqual([1, 2]);
});

test("Step Functions' own redrive goes on in the list of the round that failed", async () => {
  await using job = await deploy("listing");
  job.inject("measure", new Error("down"), { item: [1, 0] });
  const { executionArn, status } = await job.run([0, 6, 2]);
  expect(status).toBe("FAILED");
  await (await job.target.clients.sfn()).send(new RedriveExecutionCommand({ executionArn }));
  expect((await job.cloud.finished(executionArn)).output).toBe("6");
  expect(job.calls("list")).toHaveLength(3);
});
