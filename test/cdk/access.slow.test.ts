import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Key } from "aws-cdk-lib/aws-kms";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { JobMachine } from "stepline/cdk";
import { expect, test } from "vitest";
import { listing, repeated, simple, wide } from "./jobs.ts";
import { ACCOUNT, newStack, Synthesized } from "./template.ts";

const EXECUTIONS = `arn:aws:states:eu-west-1:${ACCOUNT}:execution:<JobStateMachine.Name>`;

test("a stage reaches its job's data and its logs, and nothing else", () => {
  const stack = newStack();
  new JobMachine(stack, "Job", { job: simple, bucket: new Bucket(stack, "Shared") });
  const template = new Synthesized(stack);
  expect(template.one("IAM::Role", "JobStageload").ManagedPolicyArns).toBeUndefined();
  expect(template.statements("JobStageload")).toEqual([
    { Effect: "Allow", Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: "<JobLogs.Arn>" },
    {
      Effect: "Allow",
      Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:Query"],
      Resource: "<JobTable.Arn>",
      Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": ["simple#*"] } },
    },
    { Effect: "Allow", Action: ["s3:GetObject", "s3:PutObject"], Resource: "<Shared.Arn>/simple/*" },
    {
      Effect: "Allow",
      Action: "s3:ListBucket",
      Resource: "<Shared.Arn>",
      Condition: { StringLike: { "s3:prefix": "simple/*" } },
    },
  ]);
});

test("a grant to one stage reaches no other, and only the control function looks at executions or announces", () => {
  const stack = newStack();
  new Bucket(stack, "Lake").grantDelete(new JobMachine(stack, "Job", { job: simple }).stage("load"));
  const template = new Synthesized(stack);
  const mayDelete = (role: string) => "s3:DeleteObject*" in template.grants(role);
  expect(["JobStageload", "JobStageparse", "JobControl"].map(mayDelete)).toEqual([true, false, false]);
  expect(template.grants("JobControl")["states:DescribeExecution"]).toEqual([`${EXECUTIONS}:*`]);
  expect(template.statements("JobControl")).toContainEqual({
    Effect: "Allow",
    Action: "events:PutEvents",
    Resource: `arn:aws:events:eu-west-1:${ACCOUNT}:event-bus/default`,
    Condition: { "ForAllValues:StringEquals": { "events:source": "stepline" }, Null: { "events:source": "false" } },
  });
});

test("the machine calls retained versions, and may still call those of earlier deploys", () => {
  const stack = newStack();
  new JobMachine(stack, "Job", { job: simple });
  const template = new Synthesized(stack);
  expect(template.definition().States.load.Arguments.FunctionName).toBe("<JobStageloadFunctionCurrentVersion>");
  expect(template.all("Lambda::Version").map(({ DeletionPolicy }) => DeletionPolicy)).toEqual([
    "Retain",
    "Retain",
    "Retain",
  ]);
  expect(template.grants("JobMachineRole")).toEqual({
    "lambda:InvokeFunction": [
      "<JobControlFunction.Arn>:*",
      "<JobStageloadFunction.Arn>:*",
      "<JobStageparseFunction.Arn>:*",
    ],
  });
});

test("a Distributed Map inside a fan-out, on storage with a customer key, has every grant that it needs", () => {
  const stack = newStack();
  new JobMachine(stack, "Job", { job: listing, encryptionKey: new Key(stack, "Key") });
  const template = new Synthesized(stack);
  const labels = [...JSON.stringify(template.definition()).matchAll(/"Label":"(\w+)"/g)].map(([, label]) => label);
  expect(labels).toEqual([expect.stringMatching(/^list/)]);
  expect(template.grants("JobMachineRole")).toMatchObject({
    "states:StartExecution": ["<JobStateMachine>"],
    "states:DescribeExecution": [`${EXECUTIONS}:*`, `${EXECUTIONS}/list*`],
    "states:StopExecution": [`${EXECUTIONS}:*`, `${EXECUTIONS}/list*`],
    "states:RedriveExecution": [`${EXECUTIONS}/list*`],
  });
  expect(template.one("DynamoDB::Table").SSESpecification.KMSMasterKeyId).toBe("<Key.Arn>");
  expect(JSON.stringify(template.one("S3::Bucket").BucketEncryption)).toContain("<Key.Arn>");
  for (const role of ["JobStagedouble", "JobStageparse", "JobControl", "JobTriggers"]) {
    expect(template.grants(role)).toMatchObject({
      "kms:Decrypt": expect.arrayContaining(["<Key.Arn>"]),
      "kms:GenerateDataKey": ["<Key.Arn>"],
    });
  }
});

test.each([wide, repeated])("the policies of job $name fit IAM's limits, with no * resource", (job) => {
  const stack = newStack();
  new JobMachine(stack, "Job", { job, encryptionKey: new Key(stack, "Key") });
  // The longest function ARN that there can be, in the place of every reference.
  const longest = (id: string) =>
    `arn:aws-us-gov:lambda:ap-southeast-2:${ACCOUNT}:function:${id.padStart(64).slice(-64)}`;
  const template = new Synthesized(stack, longest);
  const size = (document: object) => JSON.stringify(document).length;
  for (const { id } of template.all("IAM::Role")) {
    const { inline, managed } = template.policies(id);
    expect(inline.reduce((sum, document) => sum + size(document), 0)).toBeLessThan(10_240);
    expect(managed.length).toBeLessThanOrEqual(10);
    for (const document of managed) expect(size(document)).toBeLessThan(6144);
    expect(Object.values(template.grants(id)).flat()).not.toContain("*");
  }
  const invoked = template.grants("JobMachineRole")["lambda:InvokeFunction"];
  expect(new Set(invoked).size).toBe(template.all("Lambda::Version").length);
});

test("grantStart allows starting, and grantOperate the client's calls", () => {
  const stack = newStack();
  const machine = new JobMachine(stack, "Job", { job: simple });
  const role = (id: string) => new Role(stack, id, { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
  machine.grantStart(role("Starter"));
  machine.grantOperate(role("Operator"));
  const template = new Synthesized(stack);
  expect(template.grants("Starter")).toEqual({
    "cloudformation:DescribeStacks": ["<AWS::StackId>"],
    "states:StartExecution": ["<JobStateMachine>"],
    "s3:PutObject": ["<JobBucket.Arn>/simple/*"],
    "dynamodb:GetItem": ["<JobTable.Arn>"],
  });
  expect(template.grants("Operator")).toMatchObject({
    ...template.grants("Starter"),
    "dynamodb:Query": ["<JobTable.Arn>", "<JobTable.Arn>/index/runs"],
    "logs:FilterLogEvents": ["<JobLogs.Arn>"],
    "states:StopExecution": [`${EXECUTIONS}:*`],
    "states:SendTaskSuccess": ["<JobStateMachine>", "<JobStateMachine>/list*"],
  });
});
