import { equal } from "node:assert/strict";
import { test } from "node:test";
import { orders } from "@jobs/orders";
import { testJob } from "stepline/testing";

test("the job runs on the embedded cloud", async (context) => {
  const deployed = await testJob(orders);
  context.after(() => deployed.close());
  equal((await deployed.run()).output, "$16.50");
});
