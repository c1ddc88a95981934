// The roles that the construct gives a job, and the calls that they are checked against.
import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Table } from "aws-cdk-lib/aws-dynamodb";
import { AccountRootPrincipal, Role } from "aws-cdk-lib/aws-iam";
import { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { JobMachine } from "stepline/cdk";
import { bundleJob } from "../../lib/bundle/index.ts";
import { TRIGGER_VARIABLE } from "../../lib/client/trigger.ts";
import { localFunctionName } from "../../lib/local/deploy.ts";
import { scratchFolder } from "../localstack/harness/scratch.ts";
import { isAllowed, needsOf, statementsOf } from "./policy.ts";

export const TRIGGER = "trigger";
export const STARTER = "starter";
export const READER = "reader";

/** The statements of each caller's role, by the name of its local function; those of the client under "undefined". */
export function synthesizedRoles(job, entry: string) {
  const stack = new Stack(new App(), "Audit");
  const tasks = job.pipeline.stages.filter(({ kind }) => kind === "task");
  const external = LambdaFunction.fromFunctionName(stack, "External", "external");
  // A shared bucket has the narrower grants.
  const bucket = new Bucket(stack, "Shared");
  const machine = new JobMachine(stack, "Job", {
    job,
    entry,
    bucket,
    upstream: job.schedule?.after?.map((jobName) => ({
      jobName,
      table: Table.fromTableName(stack, jobName, "stepline"),
    })),
    tasks: Object.fromEntries(tasks.map(({ name }) => [name, external])),
  });
  machine.onEvent("Event", { eventPattern: { source: ["test"] } });
  const operator = new Role(stack, "Operator", { assumedBy: new AccountRootPrincipal() });
  machine.grantOperate(operator);
  const starter = new Role(stack, "Starter", { assumedBy: new AccountRootPrincipal() });
  machine.grantStart(starter);
  const reader = new Role(stack, "Reader", { assumedBy: new AccountRootPrincipal() });
  machine.grantRead(reader);
  const resources = Template.fromStack(stack).toJSON().Resources;
  const roles = new Map([
    [undefined, stack.resolve(operator.roleName).Ref],
    [READER, stack.resolve(reader.roleName).Ref],
    [STARTER, stack.resolve(starter.roleName).Ref],
  ]);
  for (const { Type, Properties } of Object.values(resources)) {
    if (Type !== "AWS::Lambda::Function") continue;
    const [, kind, step] = /: (\w+) ?(.+)?$/.exec(Properties.Description);
    roles.set(kind === TRIGGER ? TRIGGER : localFunctionName(job, step), Properties.Role["Fn::GetAtt"][0]);
  }
  return new Map([...roles].map(([caller, role]) => [caller, statementsOf(resources, role, job.name)]));
}

/** Has the real trigger bundle handle some events, each with the settings of its rule. */
export async function trigger(deployed, entry: string, ...events): Promise<void> {
  const scratch = scratchFolder("iam");
  const { job, stateMachineArn, tableName, bucketName, upstream } = deployed.target;
  const [{ directory }] = bundleJob({ job, entry, functions: [{ kind: TRIGGER }], outDir: scratch.path });
  for (const [settings, event] of events) {
    const environment = {
      // A client that the embedded cloud did not hand over stays on loopback too.
      AWS_ENDPOINT_URL: deployed.cloud.endpoint,
      [TRIGGER_VARIABLE]: JSON.stringify({
        trigger: settings,
        deployment: { stateMachineArn, tableName, bucketName, upstream },
      }),
    };
    const arn = deployed.cloud.deployFunction({ name: TRIGGER, directory, environment, timeoutMs: 60_000 });
    await deployed.cloud.invoke(arn, event);
  }
  scratch.remove();
}

/** Collects what each caller needs from now on, and gives a function that lists it. */
export function audit(deployed) {
  const calls = new Map();
  deployed.intercept.request = (request, proceed) => {
    for (const need of needsOf(request, deployed.target.job.name)) {
      calls.set(JSON.stringify([request.functionName, need]), { caller: request.functionName, ...need });
    }
    return proceed();
  };
  return () => [...calls.values()];
}

export async function denied(roles, calls) {
  const verdicts = await Promise.all(calls.map((call) => isAllowed(roles.get(call.caller), call)));
  return calls.filter((_, index) => !verdicts[index]);
}
