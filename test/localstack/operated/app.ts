import { App, Stack } from "aws-cdk-lib";
import { JobMachine } from "stepline/cdk";
import job from "./job.ts";

new JobMachine(new Stack(new App(), `Operated${process.env.STACK_SUFFIX}`), "Job", { job, config: { scale: 2 } });
