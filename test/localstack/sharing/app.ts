import { App, CfnOutput, Stack } from "aws-cdk-lib";
import { JobMachine } from "stepline/cdk";
import { checkout } from "./job.ts";
import { many, one } from "./limited.ts";

const stack = new Stack(new App(), process.env.STACK_NAME);
const machine = new JobMachine(stack, "Checkout", { job: checkout });
machine.signalOn("Paid", {
  step: "paid",
  eventPattern: { source: [stack.stackName] },
  key: "$.detail.order",
  value: "$.detail",
  retryAttempts: 0,
});
for (const job of [many, one]) new JobMachine(stack, job.name, { job, table: machine.table, bucket: machine.bucket });
new CfnOutput(stack, "DeadLetters", { value: machine.deadLetterQueue.queueUrl });
