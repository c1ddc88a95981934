// What lists use, with stages that really wait, block and take memory.

import { expect, test } from "vitest";
import { PRICES } from "../../../lib/client/prices.ts";
import { deployed, range, watchLambdas } from "./harness.ts";

const [job, short, broad] = [await deployed("sizes"), await deployed("short"), await deployed("broad")];
const orders = (length: number, order) => range(length).map((id) => ({ id, ...order }));

test("40 quick items take fewer transitions than half a Map iteration each", async () => {
  const { output, executionArn } = await short.run(range(40));
  expect(output).toEqual(range(40));
  expect((await short.cloud.usage(executionArn)).transitions).toBeLessThan(20);
});

test("10,000 quick items, 1,000 at once, cost under a tenth of a durable step each", async () => {
  const { output, executionArn } = await broad.run(range(10_000));
  expect(output).toEqual(range(10_000));
  const { usd, lambdaGbSeconds } = await broad.cloud.usage(executionArn);
  expect(usd - lambdaGbSeconds * PRICES.lambdaGbSeconds).toBeLessThan(0.008);
});

test("items that block the thread spread over more Lambdas, and each is called once", async () => {
  const lambdas = watchLambdas(job, "work");
  const items = orders(100, { blockMs: 100 });
  const { output, runId } = await job.runList("one", items);
  expect(output).toEqual(items);
  expect(lambdas.peak).toBeGreaterThan(1);
  expect(job.callsIn(runId, "work")).toHaveLength(100);
});

test("one pause among quick calls adds no lanes", async () => {
  const lambdas = watchLambdas(short, "work");
  const items = orders(300, {}).with(20, { id: 20, blockMs: 2000 });
  expect((await short.run(items)).output).toEqual(items);
  expect(lambdas.total).toBe(1);
});

test("lanes that slow calls have added go again once the calls are quick", async () => {
  const lambdas = watchLambdas(job, "work");
  const items = orders(1200, {}).map((order) => (order.id < 2 ? { ...order, blockMs: 800 } : order));
  const { output, executionArn } = await job.runList("chained", items);
  expect(output).toEqual(items);
  expect(lambdas.peak).toBeGreaterThan(1);
  // Eight lanes take three transitions an item, and one lane takes an eighth of that.
  expect((await job.cloud.usage(executionArn)).transitions).toBeLessThan(2 * items.length);
});

test("items that do not fit in one Lambda's memory together spread over more", async () => {
  const lambdas = watchLambdas(job, "small");
  const items = orders(16, { holdMb: 50, waitMs: 200 });
  const { output, error } = await job.runList("hungry", items);
  expect(error ?? output).toEqual(items);
  expect(lambdas.peak).toBeGreaterThan(1);
});

test("a Lambda's memory follows the items in hand: 280 MB of results pass through 256 MB", async () => {
  const { output, runId } = await job.runList("large", range(70));
  expect(output).toEqual(Array(70).fill(4 * 2 ** 20));
  expect([job.callsIn(runId, "download").length, job.callsIn(runId, "measure").length]).toEqual([70, 70]);
});

test("a call that starts late in its Lambda gets the stage's whole timeout", async () => {
  const items = [{ waitMs: 500 }, { waitMs: 500 }, { waitMs: 1000 }];
  const { output, runId } = await job.runList("timed", items);
  expect(output).toEqual(items);
  expect(job.callsIn(runId, "brief")).toHaveLength(3);
});

test("the time for which other items block the thread is not taken from a call", async () => {
  const items = [{ waitMs: 500 }, { id: 1, blockMs: 900 }, { id: 2, blockMs: 900 }];
  const { output, runId } = await job.runList("timedTogether", items);
  expect(output).toEqual(items);
  expect(job.callsIn(runId, "brief")).toHaveLength(3);
});
