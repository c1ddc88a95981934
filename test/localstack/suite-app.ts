// Deploys the jobs of the module in `JOBS`, with a bucket in which their stages count their calls.
import { App, CfnOutput, Duration, Stack } from "aws-cdk-lib";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { JobMachine } from "stepline/cdk";
import { isJob } from "../../lib/pipeline/job.ts";
import { tasks } from "../suite/stages.ts";

const entry = process.env.JOBS;
const stack = new Stack(new App(), process.env.STACK);
const tally = new Bucket(stack, "Tally");
new CfnOutput(stack, "TallyBucket", { value: tally.bucketName });
const lambda = (id: string, body: string) =>
  new LambdaFunction(stack, id, {
    runtime: Runtime.NODEJS_24_X,
    handler: "index.handler",
    timeout: Duration.minutes(1),
    code: Code.fromInline(`exports.handler = async (input) => ${body};`),
  });
const fills = {
  external: lambda("External", `(${tasks.external})(input)`),
  slow: lambda("Slow", "new Promise((resolve) => setTimeout(resolve, 10_000, input))"),
};
for (const job of Object.values(await import(entry)).filter(isJob)) {
  const used = Object.entries(fills).filter(([task]) => job.pipeline.stages.some(({ name }) => name === task));
  new JobMachine(stack, job.name, {
    job,
    entry,
    defaults: { environment: { TALLY_BUCKET: tally.bucketName } },
    tasks: Object.fromEntries(used),
  });
}
