// The embedded cloud enforces 256 KiB a state and 25,000 events an execution, so succeeding shows that both were kept.
import { testJob } from "stepline/testing";
import { expect, test } from "vitest";
import {
  crowd,
  everythingAtOnce,
  joined,
  large,
  largeItems,
  long,
  nested,
  oversized,
  sorted,
  wide,
} from "./size-jobs.ts";

const MIB = 1024 * 1024;
const doubled = (length: number) => Array.from({ length }, (_, index) => index * 2);

test("1,500 results of 1 KiB all arrive, in order", async () => {
  await using job = await testJob(wide);
  expect((await job.run(1500)).output).toEqual(Array.from({ length: 1500 }, (_, n) => String(n).padEnd(1024, ".")));
});

test("a fallback sees a task's result that is too large, whether by itself or beside the config", async () => {
  const options = { config: { text: "x".repeat(20_000) }, tasks: { fetch: (bytes) => "y".repeat(bytes) } };
  await using job = await testJob(oversized, options);
  for (const bytes of [250_000, 300_000]) expect((await job.run(bytes)).output).toBe("x".repeat(bytes));
});

test("20,000 items are each routed to their own branch", async () => {
  await using job = await testJob(sorted);
  const { output } = await job.run(20_000);
  expect(output.flatMap((result, index) => (result === "quarantined" ? [index] : []))).toEqual([
    0, 3000, 6000, 9000, 12_000, 15_000, 18_000,
  ]);
  expect([job.calls("load").length, job.calls("quarantine").length]).toEqual([19_993, 7]);
});

test("a list of 200,000 passes, and one of 1,000,001 is refused before any item runs", async () => {
  await using job = await testJob(long);
  expect((await job.run(1_000_001)).error).toMatchObject({ name: "ListTooLong", stage: "eachPar after range" });
  expect(job.calls("double")).toEqual([]);
  expect((await job.run(200_000)).output.join()).toBe(doubled(200_000).join());
});

test("nested lists that would each fill a history pass", async () => {
  await using job = await testJob(nested);
  expect((await job.run(3)).output).toEqual([0, 1, 2].map(() => doubled(4000)));
});

test("a value of 50 MiB passes, and one over 64 MiB is refused", async () => {
  await using job = await testJob(large);
  expect((await job.run(50 * MIB)).output).toBe(50 * MIB);
  expect((await job.run(65 * MIB)).error).toMatchObject({ name: "ValueTooLarge", stage: "text" });
});

test("parts over the limit only together are refused when they are stored together", async () => {
  await using job = await testJob(largeItems);
  expect((await job.run([33 * MIB, 33 * MIB])).error).toMatchObject({ name: "ValueTooLarge", stage: "eachPar" });
  expect((await (await job.redeploy(joined)).run(33 * MIB)).output).toBe(33 * MIB);
});

test("eachPar holds its bound exactly, above an inline Map's 40", async () => {
  await using job = await testJob(crowd);
  let [running, peak] = [0, 0];
  let open = () => {};
  const full = new Promise((resolve) => {
    open = resolve;
  });
  job.replace("double", async (n) => {
    peak = Math.max(peak, ++running);
    // A 46th call would have this long to show itself.
    if (running === 45) setTimeout(open, 500);
    await full;
    running--;
    return n * 2;
  });
  expect((await job.run(200)).output).toEqual(doubled(200));
  expect(peak).toBe(45);
});

test("the largest config, many held values and a thousand lanes fit in a state together", async () => {
  await using job = await testJob(everythingAtOnce, { config: { padding: "é".repeat(16_000) } });
  for (const length of [40, 1000]) {
    const { output, error } = await job.run(length);
    expect(error ?? output).toEqual(doubled(length));
  }
});
