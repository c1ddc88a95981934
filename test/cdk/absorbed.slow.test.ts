import { JobMachine } from "stepline/cdk";
import { testJob } from "stepline/testing";
import { expect, test } from "vitest";
import { retried } from "../lambdas/absorbing-jobs.ts";
import { newStack, Synthesized } from "./template.ts";

test("the alarm on absorbed failures watches the metric that a run of this deployment writes", async () => {
  await using job = await testJob(retried);
  await job.inject("fetch", new Error("down")).run(1);
  const line = job.logs.find(({ _aws }) => _aws);
  const [{ Namespace, Dimensions, Metrics }] = line._aws.CloudWatchMetrics;

  const stack = newStack();
  new JobMachine(stack, "Job", { job: retried }).addAbsorbedFailuresAlarm({ threshold: 3 });
  const template = new Synthesized(stack, (id) =>
    id.includes("StateMachine") ? job.target.stateMachineArn : undefined,
  );
  expect(template.one("CloudWatch::Alarm")).toMatchObject({
    Namespace,
    MetricName: Metrics[0].Name,
    Dimensions: Dimensions[0].map((Name) => ({ Name, Value: line[Name] })),
    Statistic: "Maximum",
    Threshold: 3,
    ComparisonOperator: "GreaterThanOrEqualToThreshold",
    TreatMissingData: "notBreaching",
  });
});
