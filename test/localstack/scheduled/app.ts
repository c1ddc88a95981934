import { App, Stack } from "aws-cdk-lib";
import { JobMachine } from "stepline/cdk";
import job from "./job.ts";

const stack = new Stack(new App(), process.env.STACK_NAME);
const defaults = { environment: { SCHEDULE_SINCE: process.env.SCHEDULE_SINCE as string } };
new JobMachine(stack, "Standard", { job, defaults }).addBehindAlarm();
new JobMachine(stack, "Express", { job, defaults, type: "express" });
