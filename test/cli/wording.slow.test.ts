// What commands say in the less usual cases.
import { expect, test } from "vitest";
import { folder } from "./folder.ts";

test("status says how many kinds of error it leaves out", async () => {
  const user = folder(`export default job("daily", stage("load", (_, { processingDate }) => {
    throw new Error("x".repeat(processingDate.getUTCDate())); }), { schedule: { cron: "0 6 * * *" } });`);
  await user.stepline("backfill", "job.ts", "--start", "2026-03-01", "--end", "2026-03-12");
  expect((await user.stepline("status")).stdout).toMatch(/12 kinds of error.*and 2 more kinds of error/s);
});

test("runs says which callback a run waits at, until it has been answered", async () => {
  const user = folder(`export default job("ask", callback("approve", () => {}, { timeoutMs: 600_000 }).pipe(
    stage("ship", () => until("gate"))));`);
  const run = user.start("run", "job.ts", "--run-id", "r");
  await run.says(/for a reply/);
  const listed = async () => (await user.stepline("runs", "job.ts")).stdout;
  await expect.poll(listed).toMatch(/RUNNING.*waiting for a reply to "approve"/);
  expect((await user.stepline("reply", "job.ts", "r", "approve", "--input", "true")).code).toBe(0);
  await run.says(/started +ship/);
  expect(await listed()).toMatch(/RUNNING(?!.*waiting)/);
});
