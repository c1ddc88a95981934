import { App, Stack } from "aws-cdk-lib";
import { JobMachine } from "stepline/cdk";
import orders from "./job.js";

const stack = new Stack(new App(), "Orders");
const machine = new JobMachine(stack, "Orders", { job: orders });
machine.onEvent("Requested", { eventPattern: { source: ["orders"] } });
