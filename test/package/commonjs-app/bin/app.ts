import { orders } from "@jobs/orders";
import { App, Stack } from "aws-cdk-lib";
import { JobMachine } from "stepline/cdk";

new JobMachine(new Stack(new App(), "Orders"), "Orders", { job: orders });
