// Resumes of stages with needs, and of jobs that take their previous output, on real bundles.
import { expect, test } from "vitest";
import { broken, callCounts, deploy, dryRun, edit, runId } from "./scenarios-harness.ts";

test("a failed stage can be given needs that finished before anything needed them", async () => {
  const before = await deploy("needingNothing");
  await before.inject("price", broken).run(0, { runId });
  const client = await edit(before, "needingBoth");
  expect((await client.resume(runId)).output).toEqual({ rates: 1, taxes: 2 });
  expect(callCounts(client, "rates", "taxes")).toEqual([1, 1]);
});

test("a new need finds its stage in a resource that has been released", async () => {
  const before = await deploy("staging");
  await before.inject("last", broken).run(0, { runId });
  const client = await edit(before, "stagingReported");
  expect((await client.resume(runId)).output).toEqual({ fill: 2 });
  expect(callCounts(client, "create", "fill", "drop")).toEqual([1, 1, 1]);
});

test("other needs for a finished stage are refused, until it runs again", async () => {
  const before = await deploy("needingBoth");
  await before.inject("last", broken).run(0, { runId });
  const client = await edit(before, "needingSwapped");
  expect(await dryRun(client)).toEqual({ rates: "reuse", taxes: "reuse", price: "refuse", last: "run" });
  await expect(client.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "input", from: "price" }] });
  expect((await client.resume(runId, { from: "price" })).output).toEqual({ rates: 2, taxes: 1 });
});

test("the previous output stays as it was taken, though another run has succeeded since", async () => {
  const before = await deploy("incremental");
  const on = (day: number) => ({ processingDate: new Date(Date.UTC(2026, 2, day)) });
  await before.run(null, on(1));
  await before.inject("last", broken).run(null, { runId, ...on(3) });
  expect((await before.run(null, on(2))).output).toBe(2);
  const client = await edit(before, "incrementalAudited");
  expect(await dryRun(client)).toEqual({ advance: "reuse", last: "run", audit: "run" });
  expect((await client.resume(runId)).output).toBe(2);
  expect((await client.resume(runId, { from: "advance" })).output).toBe(2);
});

test("a backfill's rerun takes the previous output again", async () => {
  const client = await deploy("marksNightly", { now: new Date("2026-03-05") });
  await client.backfill({ start: "2026-03-02", end: "2026-03-02" });
  await client.backfill({ start: "2026-03-01", end: "2026-03-02" });
  await client.backfill({ start: "2026-03-02", end: "2026-03-02", rerun: true });
  expect(client.calls("advance").map(({ input }) => input)).toEqual([undefined, undefined, 1]);
});
