import { readdirSync } from "node:fs";
import { join } from "node:path";
import { App, Duration, NestedStack, Stack, Stage } from "aws-cdk-lib";
import { Annotations, Match } from "aws-cdk-lib/assertions";
import { AttributeType, Table } from "aws-cdk-lib/aws-dynamodb";
import { Vpc } from "aws-cdk-lib/aws-ec2";
import { EventBus } from "aws-cdk-lib/aws-events";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { JobMachine, JobTable } from "stepline/cdk";
import { describe, expect, test } from "vitest";
import { jobIn, project } from "../bundle/project.ts";
import { demanding, listing, other, simple, wide } from "./jobs.ts";
import { filled, type Loose, newStack, Synthesized } from "./template.ts";

describe("settings", () => {
  test("storage is private, TLS-only, recoverable and retained by default", () => {
    const stack = newStack();
    new JobMachine(stack, "Job", { job: simple });
    const template = new Synthesized(stack);
    const tlsOnly = { Statement: [{ Effect: "Deny", Condition: { Bool: { "aws:SecureTransport": "false" } } }] };
    expect(template.one("DynamoDB::Table")).toMatchObject({
      DeletionPolicy: "RetainExceptOnCreate",
      BillingMode: "PAY_PER_REQUEST",
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      ResourcePolicy: { PolicyDocument: tlsOnly },
    });
    const bucket = template.one("S3::Bucket");
    expect(bucket).toMatchObject({
      DeletionPolicy: "RetainExceptOnCreate",
      PublicAccessBlockConfiguration: { BlockPublicPolicy: true },
    });
    expect(bucket.LifecycleConfiguration).toBeUndefined();
    expect(template.one("S3::BucketPolicy").PolicyDocument).toMatchObject(tlsOnly);
    expect(template.one("Logs::LogGroup")).toMatchObject({
      DeletionPolicy: "RetainExceptOnCreate",
      RetentionInDays: 90,
    });
    expect(template.all("CloudWatch::Alarm")).toEqual([]);
  });

  test("a stage's own options replace the defaults, and its settings replace both", () => {
    const sizes = (props: object) => {
      const stack = newStack();
      new JobMachine(stack, "Job", { job: demanding, ...props });
      const functions = new Synthesized(stack).all("Lambda::Function");
      const of = (name: string) => functions.find(({ Description }) => Description.endsWith(name));
      return ["parse", "render"].map((name) => [of(name).MemorySize, of(name).Timeout]);
    };
    expect(sizes({ defaults: { memorySize: 512 } })).toEqual([
      [512, 300],
      [3000, 2],
    ]);
    expect(sizes({ stages: { render: { memorySize: 4096 } } })).toEqual([
      [1024, 300],
      [4096, 2],
    ]);
  });

  test("a stage's settings add to the defaults, whose VPC and size the control function does not take", () => {
    const stack = newStack();
    new JobMachine(stack, "Job", {
      job: simple,
      defaults: { memorySize: 512, environment: { AA: "1" }, vpc: new Vpc(stack, "Vpc") },
      stages: { load: { timeout: Duration.minutes(10), environment: { BB: "2" }, reservedConcurrentExecutions: 3 } },
      tracing: true,
    });
    const template = new Synthesized(stack);
    expect(template.one("Lambda::Function", "JobStageload")).toMatchObject({
      Runtime: "nodejs24.x",
      Architectures: ["arm64"],
      MemorySize: 512,
      Timeout: 600,
      ReservedConcurrentExecutions: 3,
      VpcConfig: expect.anything(),
      TracingConfig: { Mode: "Active" },
      Environment: { Variables: { AA: "1", BB: "2", STEPLINE_TABLE: "<JobTable>", STEPLINE_BUCKET: "<JobBucket>" } },
    });
    expect(template.one("IAM::Role", "JobStageload").ManagedPolicyArns).toEqual([expect.stringContaining("VPCAccess")]);
    expect(template.one("Lambda::Function", "JobStageparse").Timeout).toBe(300);
    const control = template.one("Lambda::Function", "JobControl");
    expect(control).toMatchObject({ MemorySize: 2048, Environment: { Variables: { AA: "1" } } });
    expect(control.VpcConfig).toBeUndefined();
  });

  test("a retention reaches the definition and the client, and expires only that job's values, a day late", () => {
    const stack = newStack();
    new JobMachine(stack, "Job", { job: simple, retention: Duration.hours(36) });
    const template = new Synthesized(stack);
    expect(template.definition().States["Start run"].Arguments.Payload.start.retentionSeconds).toBe(129_600);
    expect(JSON.parse(filled(Object.values<Loose>(template.json.Outputs)[0].Value)).retentionSeconds).toBe(129_600);
    expect(template.one("S3::Bucket").LifecycleConfiguration.Rules).toMatchObject([
      { Prefix: "simple/expiring/", ExpirationInDays: 3 },
    ]);
    expect(template.one("DynamoDB::Table").TimeToLiveSpecification).toEqual({ AttributeName: "ttl", Enabled: true });
  });

  test("a retention on an imported bucket warns of the missing lifecycle rule", () => {
    const stack = newStack();
    const bucket = Bucket.fromBucketName(stack, "Imported", "imported");
    new JobMachine(stack, "Job", { job: simple, bucket, retention: Duration.days(7) });
    const [warning] = Annotations.fromStack(stack).findWarning("/Test/Job", Match.anyValue());
    expect(warning?.entry.data).toContain("expire simple/expiring/ after 8 days");
  });

  test("an Express machine logs its errors, and has inline Maps and no status rule", () => {
    const stack = newStack();
    new JobMachine(stack, "Job", { job: listing, type: "express" });
    const template = new Synthesized(stack);
    const machine = template.one("StepFunctions::StateMachine");
    expect(machine).toMatchObject({
      StateMachineType: "EXPRESS",
      LoggingConfiguration: { Level: "ERROR", IncludeExecutionData: false },
    });
    expect(machine.DefinitionString).toContain('"Mode":"INLINE"');
    expect(template.all("Events::Rule")).toEqual([]);
  });

  test("the failure alarm watches failures, timeouts and dead letters, and a stage's metric has its dimensions", () => {
    const stack = newStack();
    const machine = new JobMachine(stack, "Job", { job: simple });
    machine.addFailureAlarm();
    const watched = new Synthesized(stack)
      .one("CloudWatch::Alarm")
      .Metrics.flatMap(({ MetricStat }: Loose) => MetricStat?.Metric.MetricName ?? []);
    expect(watched).toEqual(["ExecutionsFailed", "ExecutionsTimedOut", "ApproximateNumberOfMessagesVisible"]);
    expect(machine.metric("load", "Rows")).toMatchObject({
      namespace: "stepline",
      dimensions: { job: "simple", stage: "load" },
    });
  });
});

describe("onEvent", () => {
  test("each of many rules hands its whole event to a function that knows only that rule", () => {
    const stack = newStack();
    const machine = new JobMachine(stack, "Job", { job: simple });
    const eventBus = new EventBus(stack, "Bus");
    for (let index = 0; index < 40; index++) {
      machine.onEvent(`R${index}x`, {
        eventPattern: { source: ["shop"] },
        eventBus,
        input: `$.detail.rows[${index}]["a.b"]`,
      });
    }
    const template = new Synthesized(stack);
    const queue = "<JobTriggersDeadLetters.Arn>";
    const rule = template.one("Events::Rule", "JobTriggersOnR0x");
    expect(rule.EventBusName).toBe("<Bus>");
    expect(rule.Targets).toEqual([
      { Id: "Target0", Arn: "<JobTriggersOnR0xFunction.Arn>", DeadLetterConfig: { Arn: queue } },
    ]);
    const { Environment, DeadLetterConfig } = template.one("Lambda::Function", "JobTriggersOnR0x");
    expect(DeadLetterConfig).toEqual({ TargetArn: queue });
    expect(JSON.parse(Environment.Variables.STEPLINE_TRIGGER).trigger).toEqual({
      kind: "event",
      rule: "R0x",
      input: ["detail", "rows", 0, "a.b"],
      runId: ["id"],
    });
    expect(JSON.stringify(Environment).length).toBeLessThan(1024);
    expect(template.one("SQS::QueuePolicy").PolicyDocument.Statement).toHaveLength(2);
    const single = newStack();
    new JobMachine(single, "Job", { job: simple }).onEvent("R", { eventPattern: { source: ["shop"] } });
    expect(template.statements("JobTriggersRole")).toEqual(new Synthesized(single).statements("JobTriggersRole"));
  });

  test.each(["detail.id", "$.items[*]", "$..id", "$.a[", ""])("the path %j is refused", (runId) => {
    const machine = new JobMachine(newStack(), "Job", { job: simple });
    expect(() => machine.onEvent("Placed", { eventPattern: { source: ["shop"] }, runId })).toThrow(
      'The runId of rule "Placed" must be a path',
    );
  });
});

describe("refusals", () => {
  test("a wrong stage name gives the nearest", () => {
    const message = 'Job "simple" has no stage "laod". Did you mean "load"?';
    expect(() => new JobMachine(newStack(), "Job", { job: simple, stages: { laod: {} } })).toThrow(message);
    expect(() => new JobMachine(newStack(), "Job", { job: simple }).stage("laod")).toThrow(message);
  });

  test("two jobs can share a table, but two deployments of one job cannot", () => {
    const stack = newStack();
    const table = new JobTable(stack, "Table");
    new JobMachine(stack, "A", { job: simple, table });
    new JobMachine(stack, "B", { job: other, table });
    expect(new Synthesized(stack).all("DynamoDB::Table")).toHaveLength(1);
    expect(() => new JobMachine(stack, "C", { job: simple, table })).toThrow(/Test\/A and Test\/C .* own table/);
    const byName = (id: string) =>
      new JobMachine(stack, id, { job: simple, table: Table.fromTableName(stack, `${id}Table`, "runs") });
    byName("D");
    expect(() => byName("E")).toThrow("would share runs");
  });

  test("a table without our keys and index is refused", () => {
    const stack = newStack();
    const table = new Table(stack, "Mine", { partitionKey: { name: "id", type: AttributeType.STRING } });
    new JobMachine(stack, "Job", { job: simple, table });
    expect(() => new Synthesized(stack)).toThrow(/needs the keys pk and sk.*needs an index "runs"/s);
  });

  test("a stack past 500 resources gives each job's count and a remedy", () => {
    const stack = newStack();
    new JobMachine(stack, "A", { job: wide });
    new JobMachine(stack, "B", { job: wide });
    new JobMachine(stack, "C", { job: simple });
    expect(() => new Synthesized(stack)).toThrow(
      /limit is 500: job "wide" \(A\) has 2\d\d, job "wide" \(B\) has 2\d\d, job "simple" \(C\) has 2\d\. Move some jobs to another Stack/,
    );
  });
});

describe("assets and ids", () => {
  const source = (second: string, order = "a.pipe(b)") => `
    import { job, stage } from "stepline";
    const a = stage("a", (n) => n + 1);
    const b = stage("b", (n) => ${second});
    const c = stage("c", (n) => n - 1);
    export default job("sums", ${order});`;

  async function synthesize(code: string) {
    const stack = newStack();
    new JobMachine(stack, "Job", { job: await jobIn(project({ "job.ts": code })) });
    return new Synthesized(stack);
  }

  test("two folders give one template, and editing a stage changes only its asset", async () => {
    const first = await synthesize(source("n * 2"));
    expect((await synthesize(source("n * 2"))).json).toEqual(first.json);
    const edited = await synthesize(source("n * 3"));
    const keys = new Set(first.all("Lambda::Function").map(({ Code }) => Code.S3Key));
    const changed = edited.all("Lambda::Function").filter(({ Code }) => !keys.has(Code.S3Key));
    expect(changed.map(({ Description }) => Description)).toEqual(["stepline job sums: stage b"]);
  });

  test("adding and reordering stages keeps logical ids", async () => {
    const ids = ({ json }: Synthesized) => Object.keys(json.Resources).filter((id) => !id.includes("CurrentVersion"));
    const before = ids(await synthesize(source("n * 2")));
    expect(ids(await synthesize(source("n * 2", "c.pipe(b, a)")))).toEqual(expect.arrayContaining(before));
  });

  test("a job in a nested stack of a Stage has its code in the assembly, and its output in the top stack", () => {
    const app = new App({ outdir: project({}) });
    const stack = new Stack(new Stage(app, "Prod"), "Top");
    new JobMachine(new NestedStack(stack, "Inner"), "Job", { job: simple });
    const artifact = app.synth().getNestedAssembly("assembly-Prod").stacks[0] as Loose;
    const manifest = artifact.dependencies[0].contents;
    const folders = Object.values<Loose>(manifest.files).filter(({ source }) => source.packaging === "zip");
    expect(folders).toHaveLength(4);
    for (const { source } of folders)
      expect(readdirSync(join(artifact.assembly.directory, source.path))).toContain("index.js");
    const [output] = Object.values<Loose>(artifact.template.Outputs);
    expect(JSON.parse(filled(output.Value))).toMatchObject({ steplineJob: "simple", id: "Inner/Job" });
  });
});
