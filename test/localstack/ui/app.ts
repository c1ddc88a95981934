import { App, Stack } from "aws-cdk-lib";
import { JobMachine, JobTable } from "stepline/cdk";
import { refunds } from "../../cli/ui/jobs.ts";
import operated from "../operated/job.ts";

const stack = new Stack(new App(), `Page${process.env.STACK_SUFFIX}`);
const table = new JobTable(stack, "Table");
const { bucket } = new JobMachine(stack, "Operated", { job: operated, table, config: { scale: 2 } });
new JobMachine(stack, "Refunds", { job: refunds, table, bucket });
