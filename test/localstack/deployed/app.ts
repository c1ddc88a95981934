import { App, CfnOutput, CfnParameter, Duration, Stack } from "aws-cdk-lib";
import * as lambda from "aws-cdk-lib/aws-lambda";
import { JobMachine, JobTable } from "stepline/cdk";
import after from "./after.ts";
import before from "./before.ts";
import { follower, orders, payment, quick } from "./jobs.ts";

const app = new App();
const suffix = process.env.STACK_SUFFIX;

function events(stack: Stack): void {
  const table = new JobTable(stack, "Table");
  const source = stack.stackName;
  const leader = new JobMachine(stack, "Orders", { job: orders, table, retention: Duration.days(1) });
  const { bucket } = leader;
  leader.onEvent("Placed", {
    eventPattern: { source: [source] },
    input: "$.detail",
    runId: "$.detail.orderId",
    retryAttempts: 0,
  });
  new JobMachine(stack, "Follower", { job: follower, table, bucket }).onEvent("AfterOrders", {
    eventPattern: leader.runFinished("SUCCEEDED", "FAILED"),
    input: "$.detail",
  });
  const count = new CfnParameter(stack, "Count", { type: "Number", default: 7 }).valueAsNumber;
  const names = new CfnParameter(stack, "Names", { type: "CommaDelimitedList", default: "a,b" }).valueAsList;
  const config = { text: `"${source}" in ${stack.region}`, count, names, quoted: 'a "b" \\ c' };
  new JobMachine(stack, "Quick", { job: quick, table, bucket, type: "express", config });
  const charge = new lambda.Function(stack, "Charge", {
    runtime: lambda.Runtime.NODEJS_24_X,
    handler: "index.handler",
    code: lambda.Code.fromInline('exports.handler = async ({ cents }) => ({ receipt: "paid " + cents });'),
  });
  new JobMachine(stack, "Payment", { job: payment, table, bucket, tasks: { charge } });
  new CfnOutput(stack, "DeadLetters", { value: leader.deadLetterQueue.queueUrl });
}

if (process.env.CHANGE) {
  new JobMachine(new Stack(app, `Changing${suffix}`), "Job", { job: process.env.CHANGE === "after" ? after : before });
} else {
  events(new Stack(app, `Events${suffix}`));
}
