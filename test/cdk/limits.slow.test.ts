import { App, Stack } from "aws-cdk-lib";
import { JobMachine, JobTable } from "stepline/cdk";
import { expect, test } from "vitest";
import { crawl, greedy, single } from "../lambdas/sharing/limit-jobs.ts";

test("jobs on one table must agree about a limit, and a job on another need not", () => {
  const stack = new Stack(new App(), "Limits");
  const table = new JobTable(stack, "Shared");
  new JobMachine(stack, "Crawl", { job: crawl, table });
  new JobMachine(stack, "Single", { job: single, table });
  new JobMachine(stack, "Apart", { job: greedy });
  expect(() => new JobMachine(stack, "Greedy", { job: greedy, table })).toThrow(
    /Two different limits are named "api": { calls: 50,.* at .*limit-jobs.ts:\d+:\d+ and { calls: 500,/,
  );
});
