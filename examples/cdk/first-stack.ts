import { Stack, type StackProps } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { JobMachine } from "stepline/cdk";
import first from "../first/job.ts";

/** The smallest deployment: one construct, with every default. */
export class FirstStack extends Stack {
  constructor(scope: Construct, id: string, props?: StackProps) {
    super(scope, id, props);
    new JobMachine(this, "First", { job: first });
  }
}
