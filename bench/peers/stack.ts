// A chain of stages in plain CDK, with a function for each handler file in the folder that is the first argument.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { App, Stack } from "aws-cdk-lib";
import { AttributeType, BillingMode, Table } from "aws-cdk-lib/aws-dynamodb";
import * as lambda from "aws-cdk-lib/aws-lambda";
import { type BundlingOptions, NodejsFunction } from "aws-cdk-lib/aws-lambda-nodejs";
import { Chain, DefinitionBody, StateMachine } from "aws-cdk-lib/aws-stepfunctions";
import { LambdaInvoke } from "aws-cdk-lib/aws-stepfunctions-tasks";

/** How the functions get their code. "none" bundles nothing, which gives the least that synthesis can take. */
export type Bundling = "defaults" | "tuned" | "none";

const TUNED: BundlingOptions = { bundleAwsSDK: true, minify: true, mainFields: ["module", "main"] };

const [folder, bundling] = process.argv.slice(2) as [string, Bundling];
const stack = new Stack(new App(), "Bench");
const table = new Table(stack, "Idempotency", {
  partitionKey: { name: "id", type: AttributeType.STRING },
  timeToLiveAttribute: "expiration",
  billingMode: BillingMode.PAY_PER_REQUEST,
});

function createFunction(file: string): lambda.Function {
  const props = { runtime: lambda.Runtime.NODEJS_24_X, environment: { TABLE: table.tableName } };
  if (bundling === "none") {
    const code = lambda.Code.fromInline("exports.handler = async () => {};");
    return new lambda.Function(stack, file, { ...props, code, handler: "index.handler" });
  }
  return new NodejsFunction(stack, file, {
    ...props,
    entry: join(folder, file),
    bundling: bundling === "tuned" ? TUNED : {},
  });
}

const [first, ...rest] = readdirSync(folder).map((file) => {
  const lambdaFunction = createFunction(file);
  table.grantReadWriteData(lambdaFunction);
  return new LambdaInvoke(stack, `Call ${file}`, { lambdaFunction, payloadResponseOnly: true });
});
const chain = rest.reduce((before, next) => before.next(next), Chain.start(first as LambdaInvoke));
new StateMachine(stack, "Machine", { definitionBody: DefinitionBody.fromChainable(chain) });
