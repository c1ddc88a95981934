import { CfnOutput, Stack, type StackProps } from "aws-cdk-lib";
import * as lambda from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { JobMachine } from "stepline/cdk";
import monthEnd from "../month-end/job.ts";
import { privateBucket } from "./buckets.ts";

/** Closes a month. Two small functions stand in for the accounting system, whose own you would import. */
export class MonthEndStack extends Stack {
  constructor(scope: Construct, id: string, props?: StackProps) {
    super(scope, id, props);
    const standIn = (name: string, handler: string): lambda.Function =>
      new lambda.Function(this, name, {
        runtime: lambda.Runtime.NODEJS_24_X,
        handler: "index.handler",
        code: lambda.Code.fromInline(`exports.handler = ${handler};`),
      });
    const books = privateBucket(this, "Books");
    const machine = new JobMachine(this, "MonthEnd", {
      job: monthEnd,
      config: { books: books.s3UrlForObject() },
      tasks: {
        startClose: standIn("StartClose", 'async ({ month }) => ({ month, closeId: "close-" + month })'),
        checkClose: standIn("CheckClose", 'async ({ month }) => ({ state: "done", month, totalCents: 1284350 })'),
      },
    });
    books.grantPut(machine.stage("approve"), "approvals/*");
    books.grantPut(machine.stage("post"), "postings/*");
    new CfnOutput(this, "BooksBucket", { value: books.bucketName });
  }
}
