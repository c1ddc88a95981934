import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type App, Validations } from "aws-cdk-lib";
import { AwsSolutionsChecks } from "cdk-nag";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import cdkJson from "../../cdk.json" with { type: "json" };

const STEPLINE_ROLE = /\/(Control|Triggers|Stage-\w+)\/Role\/Resource$/;
const EXAMPLE_GRANT = /\/Stage-\w+\/Role\/DefaultPolicy\/Resource$/;

/** A finding, the resources that it is accepted on, and why. */
const SUPPRESSIONS: [finding: RegExp, path: RegExp, reason: string][] = [
  [
    /IAM5\[Resource::<\w+Bucket\w+\.Arn>\/[\w-]+\/\*]/,
    STEPLINE_ROLE,
    "Values get their keys at run time, under the job's name.",
  ],
  [
    /IAM5\[Resource::<\w+\.Arn>:\*]/,
    /\/MachineRole\/DefaultPolicy\/Resource$/,
    "A run in flight calls earlier versions of the one function.",
  ],
  [
    /IAM5\[.*:execution:<\w+\.Name>(:|\/list)\*]/,
    /\/(ControlPolicy|ListPolicy|Triggers\/Role)\/Resource$/,
    "The executions of this machine get their names at run time.",
  ],
  [
    /IAM5\[Resource::<\w+StateMachine\w+>\/list\*]/,
    /\/(ControlPolicy|Triggers\/Role)\/Resource$/,
    "A child execution's machine is named after this one and the Map that started it.",
  ],
  [
    /IAM5\[Action::s3:(GetObject|GetBucket|List|Abort)\*]/,
    EXAMPLE_GRANT,
    "The CDK's grantRead and grantPut write these.",
  ],
  [
    /IAM5\[Resource::<\w+\.Arn>\/(\w+\/)?\*]/,
    EXAMPLE_GRANT,
    "A stage gets the folder of the example's bucket that it works on.",
  ],
  [
    /IAM4\[.*AWSLambdaBasicExecutionRole]/,
    /^MonthEnd\/(Start|Check)Close\//,
    "These stand in for another system's functions.",
  ],
  [/-L1$/, /\/(Function|StartClose|CheckClose)\/Resource$/, "The runtime is pinned to Node 24, a long-term release."],
  [
    /-S1$/,
    /\/(Bucket|Data|Inbox|Lake|Reports|Books|Uploads)\/Resource$/,
    "Access logs need a bucket for them: pass your own `bucket`.",
  ],
  [
    /-SF1$/,
    /\/StateMachine\/Resource$/,
    "A Standard machine keeps its history, and logging needs a * resource: see `machineLogLevel`.",
  ],
  [/-SF2$/, /\/StateMachine\/Resource$/, "X-Ray is billed, and needs a * resource: see `tracing`."],
];

let app: App;

beforeAll(async () => {
  vi.stubEnv("CDK_CONTEXT_JSON", JSON.stringify(cdkJson.context));
  ({ app } = await import("../../bin/app.ts"));
  app.synth();
});
afterAll(() => rmSync(app.outdir, { recursive: true }));

const readJson = (file: string) => JSON.parse(readFileSync(join(app.outdir, file), "utf8"));

test("the example templates pass the CDK's own validation", () => {
  expect(readJson("validation-report.json").pluginReports).toEqual([]);
});

test("the flights template has a fan-out, a branch, retries and a list", () => {
  const text = JSON.stringify(readJson("Flights.template.json")).replaceAll("\\", "");
  for (const part of ['"Type":"Parallel"', '"Type":"Choice"', '"Type":"Map"', '"Retry":', "AWS::DynamoDB::Table"]) {
    expect(text).toContain(part);
  }
});

test("the example templates pass cdk-nag's AwsSolutions pack, and need each suppression", () => {
  const findings = () =>
    new AwsSolutionsChecks()
      .validateScope(app)
      .violations.flatMap(({ ruleName, violatingResources }) =>
        violatingResources.map(({ constructPath = "" }) => ({ ruleName, constructPath })),
      );
  const constructs = new Map(app.node.findAll().map((construct) => [construct.node.path, construct]));
  const found = findings();
  for (const [finding, path, reason] of SUPPRESSIONS) {
    const matches = found.filter(({ ruleName, constructPath }) => finding.test(ruleName) && path.test(constructPath));
    expect(matches, reason).not.toEqual([]);
    for (const { ruleName, constructPath } of matches) {
      Validations.of(constructs.get(constructPath) as App).acknowledge({ id: ruleName, reason });
    }
  }
  expect(findings()).toEqual([]);
});
