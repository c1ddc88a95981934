import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { testJob } from "stepline/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { approval, orders, refunds, Transient } from "./jobs.ts";

const config = { factor: 10 };

test("records calls, checkpoints, logs, metrics and events", async () => {
  await using job = await testJob(orders, { config });
  const { runId, output } = await job.run(3, { runId: "one" });
  expect(output.total).toBe(30);
  expect(
    job
      .calls("scale")
      .map(({ input, item }) => [input, item])
      .sort(),
  ).toEqual([
    [0, [0]],
    [1, [1]],
    [2, [2]],
  ]);
  expect(await job.checkpoints(runId)).toEqual([
    { stage: "fetch", use: 1, item: [], value: [0, 1, 2] },
    { stage: "load", use: 1, item: [], value: output },
    ...[0, 1, 2].map((index) => ({ stage: "scale", use: 1, item: [index], value: index * 10 })),
  ]);
  const scope = { job: "orders", run: "one", stage: "load", attempt: 1 };
  expect(job.logs).toContainEqual({ ...scope, level: "INFO", message: "loading", rows: 3 });
  const attempts = [{ error: { name: "HttpError", message: "Status 401" } }];
  expect(job.logs).toContainEqual({ ...scope, level: "WARN", message: "retried", attempts });
  expect(job.logs.find((line) => line._aws)).toMatchObject({
    ...scope,
    rows: 3,
    _aws: { CloudWatchMetrics: [{ Dimensions: [["job", "stage"]], Metrics: [{ Name: "rows", Unit: "Count" }] }] },
  });
  expect(job.events).toMatchObject([{ job: "orders", runId: "one", status: "SUCCEEDED" }]);
});

test("a replacement runs in the test, with the stage's context", async () => {
  await using job = await testJob(orders, { config });
  const seen = [];
  job.replace("scale", (n, context) => seen.push(context.config.factor) && n + 1);
  expect((await job.run(2)).output.total).toBe(3);
  expect(seen).toEqual([10, 10]);
  expect((await job.restore("scale").run(2)).output.total).toBe(10);
});

test("injected errors and timeouts are retried, on virtual time", async () => {
  await using job = await testJob(orders, { config, now: new Date("2030-01-01T00:00:00Z") });
  job.inject("load", new Transient("busy")).inject("load", "timeout");
  const { output } = await job.run(1);
  expect(job.calls("load").map(({ attempt }) => attempt)).toEqual([1, 2, 3]);
  expect(new Set(job.calls("load").map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
  expect(output.at.toISOString()).toMatch(/^2030-01-01T03:0/);
});

test("a fault can hit one item, and a crash can follow the stage's work", async () => {
  await using job = await testJob(orders, { config });
  job.inject("scale", new RangeError("no"), { item: [2] });
  expect((await job.run(4)).error).toMatchObject({ name: "RangeError", stage: "scale", item: [2] });
  job.inject("load", "crash", { afterEffect: true });
  expect((await job.run(1)).error).toMatchObject({ name: "Runtime.ExitError", stage: "load" });
  expect(job.logs.filter(({ message }) => message === "loading")).toHaveLength(1);
});

test("fills a task, and waits for a callback", async () => {
  await using job = await testJob(approval, { tasks: { price: (n) => n * 2 } });
  job.inject("price", "throttle");
  const started = await job.start(4);
  expect(await job.called("approve")).toMatchObject({ input: 8, token: expect.any(String) });
  await job.reply(started.runId, "approve", "yes");
  expect((await job.wait(started)).output).toBe("yes");
  expect(job.calls("price")).toEqual([{ stage: "price", input: 4 }]);
});

test("an unknown step is refused, with the names that exist", async () => {
  await using job = await testJob(orders, { config });
  expect(() => job.calls("lod")).toThrow('has no step "lod". Its steps are "fetch", "scale", "load".');
});

test("jobs on one cloud share its table and clock, and keep their own stubs, calls, logs and events", async () => {
  await using first = await testJob(orders, { config, now: new Date("2030-01-01T00:00:00Z") });
  await expect(first.addJob(refunds, { environment: { "no name": "" } })).rejects.toThrow("environment cannot have");
  const second = await first.addJob(refunds);
  first.inject("load", new Transient("busy"));
  await second.run(undefined, { runId: "same" });
  expect((await first.run(1, { runId: "same" })).status).toBe("SUCCEEDED");
  expect((await second.run()).output.toISOString()).toMatch(/^2030-01-01T01:0/);
  expect(second.target.tableName).toBe(first.target.tableName);
  expect([first, second].map((job) => job.calls("load").map(({ attempt }) => attempt))).toEqual([
    [1, 2],
    [1, 1],
  ]);
  expect(second.events.map(({ job }) => job)).toEqual(["refunds", "refunds"]);
  expect(second.logs.map(({ message }) => message)).toContain("refunding");
  expect(first.logs.map(({ message }) => message)).not.toContain("refunding");
  await expect(first.addJob(refunds)).rejects.toThrow('already has a job named "refunds"');
});

test("clouds side by side share nothing, and leave nothing behind", async () => {
  const scratch = mkdtempSync(join(tmpdir(), "scratch-"));
  vi.stubEnv("TMPDIR", scratch);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(scratch, { recursive: true });
  });
  const totals = [1, 2].map(async (factor) => {
    await using job = await testJob(orders, { config: { factor } });
    return (await job.run(3, { runId: "same" })).output.total;
  });
  expect(await Promise.all(totals)).toEqual([3, 6]);
  expect(readdirSync(scratch)).toEqual([]);
});
