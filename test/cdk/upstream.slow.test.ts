import { Stack } from "aws-cdk-lib";
import { Table } from "aws-cdk-lib/aws-dynamodb";
import { JobMachine, JobTable } from "stepline/cdk";
import { expect, test } from "vitest";
import { TRIGGER_VARIABLE } from "../../lib/client/trigger.ts";
import { customers, orders, report } from "../client/schedule/upstream-jobs.ts";
import { newStack, Synthesized } from "./template.ts";
import { egg, hen, misled, plain, widest } from "./upstream-jobs.ts";

test("an upstream job's success sends a tick, which knows the job's table, in another stack or app too", () => {
  const stack = newStack();
  const upstream = [
    new JobMachine(new Stack(stack.node.root, "Other"), "Orders", { job: orders }),
    { jobName: "customers", table: Table.fromTableName(stack, "Customers", "theirs") },
  ];
  new JobMachine(stack, "Report", { job: report, upstream });
  const template = new Synthesized(stack);
  expect(template.one("Events::Rule", "ReportTriggersNextRun").EventPattern.detail).toEqual({
    job: ["report", "orders", "customers"],
    status: ["SUCCEEDED"],
    scheduled: [true],
  });
  const { Environment, Timeout } = template.one("Lambda::Function", "ReportTriggersTick");
  expect(Timeout).toBe(900);
  expect(JSON.parse(Environment.Variables[TRIGGER_VARIABLE]).deployment.upstream).toEqual({
    orders: expect.stringContaining("OrdersTable"),
    customers: "theirs",
  });
});

test("ten upstream jobs with the longest names fit IAM's and Lambda's limits", () => {
  const stack = newStack();
  const upstream = widest.schedule.after.map((jobName) => ({
    jobName,
    table: Table.fromTableName(stack, jobName, jobName.repeat(2)),
  }));
  new JobMachine(stack, "Report", { job: widest, upstream });
  const template = new Synthesized(stack);
  const sizes = template.policies("ReportTriggersRole").managed.map((policy) => JSON.stringify(policy).length);
  expect(sizes).toHaveLength(3);
  expect(Math.max(...sizes)).toBeLessThan(6144);
  expect(JSON.stringify(template.one("Lambda::Function", "ReportTriggersTick").Environment).length).toBeLessThan(3000);
});

test("an `upstream` that is not what `after` names is refused", () => {
  const stack = newStack();
  const table = new JobTable(stack, "Table");
  const [first, second, other] = ["orders", "customers", "other"].map((jobName) => ({ jobName, table }));
  for (const [id, [upstream, cause]] of Object.entries([
    [undefined, 'Job "report" comes after "orders", but its `upstream` has no such job.'],
    [[first, other], 'after "customers", but its `upstream` has no such job, only "orders", "other"'],
    [[first, second, other], 'has "other", but the job would not wait for it'],
    [[first, second, first], 'has two jobs named "orders"'],
    [[orders, customers], "must be a list of JobMachines"],
  ])) {
    expect(() => new JobMachine(stack, id, { job: report, upstream })).toThrow(cause);
  }
});

test("synthesis refuses an upstream job that is unknown, has no schedule, is far away or waits in a circle", () => {
  const stack = newStack({}, { env: { account: "123456789012", region: "eu-west-1" } });
  const [table, empty] = [new JobTable(stack, "Table"), new JobTable(stack, "Empty")];
  const far = Table.fromTableArn(stack, "Far", "arn:aws:dynamodb:us-east-1:123456789012:table/far");
  const unscheduled = new JobMachine(stack, "Plain", { job: plain });
  const upstream = [unscheduled, { jobName: "absent", table: empty }, { jobName: "far", table: far }];
  new JobMachine(stack, "Misled", { job: misled, upstream });
  const first = new JobMachine(stack, "Hen", { job: hen, table, upstream: [{ jobName: "egg", table }] });
  new JobMachine(stack, "Egg", { job: egg, table, upstream: [first] });
  expect(() => new Synthesized(stack)).toThrow(
    new RegExp(
      [
        'after "plain", but that job has no schedule',
        'after "absent", but no job of that name keeps its runs in Test/Empty',
        'after "far", but its table is in another account or region',
        'Job "hen" waits for "egg", which waits for "hen"',
      ].join(".*"),
      "s",
    ),
  );
});
