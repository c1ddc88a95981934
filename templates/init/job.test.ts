import { testJob } from "stepline/testing";
import { expect, onTestFinished, test } from "vitest";
import orders from "./job.js";

test("a failed run resumes without fetching the orders again", { timeout: 60_000 }, async () => {
  const deployed = await testJob(orders);
  onTestFinished(() => deployed.close());
  deployed.inject("report", new Error("The printer is on fire."));

  const failed = await deployed.run();
  expect(failed.error).toMatchObject({ stage: "report", message: "The printer is on fire." });

  const resumed = await deployed.resume(failed.runId);
  expect(resumed.output).toBe("3 orders, $24.96");
  expect(deployed.calls("fetchOrders")).toHaveLength(1);
});
