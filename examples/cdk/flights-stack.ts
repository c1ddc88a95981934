import { CfnOutput, Stack, type StackProps } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { JobMachine } from "stepline/cdk";
import flights from "../flights/job.ts";
import { privateBucket } from "./buckets.ts";

/** Reports on the files under `in/` of a bucket, when a "Flights Delivered" event names them. */
export class FlightsStack extends Stack {
  constructor(scope: Construct, id: string, props?: StackProps) {
    super(scope, id, props);
    const data = privateBucket(this, "Data");
    const machine = new JobMachine(this, "Flights", {
      job: flights,
      config: { reports: data.s3UrlForObject("reports") },
      stages: { validate: { memorySize: 2048 } },
    });
    data.grantRead(machine.stage("readFlights"), "in/*");
    data.grantRead(machine.stage("readAirports"), "in/*");
    data.grantPut(machine.stage("writeReport"), "reports/*");
    machine.onEvent("Delivered", {
      eventPattern: { source: ["example.flights"], detailType: ["Flights Delivered"] },
      input: "$.detail",
    });
    new CfnOutput(this, "DataBucket", { value: data.bucketName });
  }
}
