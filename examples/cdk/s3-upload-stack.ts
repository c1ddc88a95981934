import { CfnOutput, Stack, type StackProps } from "aws-cdk-lib";
import type { CfnBucket } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import { JobMachine } from "stepline/cdk";
import s3Upload from "../s3-upload/job.ts";
import { privateBucket } from "./buckets.ts";

/** Starts a run for each file that is uploaded under `in/`. */
export class S3UploadStack extends Stack {
  constructor(scope: Construct, id: string, props?: StackProps) {
    super(scope, id, props);
    const uploads = privateBucket(this, "Uploads");
    // The bucket's `eventBridgeEnabled` does this through a custom resource, which LocalStack does not run.
    (uploads.node.defaultChild as CfnBucket).notificationConfiguration = {
      eventBridgeConfiguration: { eventBridgeEnabled: true },
    };
    const machine = new JobMachine(this, "S3Upload", { job: s3Upload });
    uploads.grantRead(machine.stage("fingerprint"), "in/*");
    uploads.grantPut(machine.stage("writeReceipt"), "receipts/*");
    machine.onEvent("Uploaded", {
      eventPattern: {
        source: ["aws.s3"],
        detailType: ["Object Created"],
        // Without the prefix, each receipt would start another run.
        detail: { bucket: { name: [uploads.bucketName] }, object: { key: [{ prefix: "in/" }] } },
      },
      input: "$.detail",
      // One per upload, so an event that S3 sends twice is one run.
      runId: "$.detail.request-id",
    });
    new CfnOutput(this, "UploadsBucket", { value: uploads.bucketName });
  }
}
