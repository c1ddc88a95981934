import { App, Stack } from "aws-cdk-lib";
import { JobMachine } from "stepline/cdk";
import { daily, hourly } from "./jobs.ts";

const stack = new Stack(new App(), process.env.STACK_NAME);
new JobMachine(stack, "Daily", { job: daily, upstream: [new JobMachine(stack, "Hourly", { job: hourly })] });
