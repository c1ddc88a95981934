import { CfnOutput, Stack, type StackProps } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { JobMachine } from "stepline/cdk";
import dailyReport from "../daily-report/job.ts";
import { privateBucket } from "./buckets.ts";

/** Copies each day's file from `source/` of a bucket to `archive/`. */
export class DailyReportStack extends Stack {
  constructor(scope: Construct, id: string, props?: StackProps) {
    super(scope, id, props);
    const reports = privateBucket(this, "Reports");
    const machine = new JobMachine(this, "DailyReport", {
      job: dailyReport,
      config: { source: reports.s3UrlForObject("source"), archive: reports.s3UrlForObject("archive") },
    });
    reports.grantRead(machine.stage("download"), "source/*");
    reports.grantPut(machine.stage("archive"), "archive/*");
    machine.addFailureAlarm();
    new CfnOutput(this, "ReportsBucket", { value: reports.bucketName });
  }
}
