// What commands say in the less usual cases.
import { expect, test } from "vitest";
import { folder } from "./folder.ts";

test("status says how many kinds of error it leaves out", async () => {
  const user = folder(`export default job("daily", stage("load", (_, { processingDate }) => {
    throw new Error("x".repeat(processingDate.getUTCDate())); }), { schedule: { cron: "0 6 * * *" } });`);
  await user.stepline("backfill", "job.ts", "--start", "2026-03-01", "--end", "2026-03-12");
  expect((await user.stepline("status")).stdout).toMatch(/12 kinds of error.*and 2 more kinds of error/s);
});
