import { testJob } from "stepline/testing";
import { expect, onTestFinished, test } from "vitest";
import first from "../../examples/first/job.ts";

test("the first job gives 25, and stores each stage's result", async () => {
  const deployed = await testJob(first);
  onTestFinished(() => deployed.close());
  const { output, runId } = await deployed.run();
  expect(output).toBe(25);
  const stored = (await deployed.checkpoints(runId)).map(({ stage, value }) => [stage, value]);
  expect(Object.fromEntries(stored)).toEqual({ extract5: 5, double: 10, triple: 15, combine: 25 });
});
