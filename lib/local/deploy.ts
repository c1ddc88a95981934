import type { CreateTableCommandInput } from "@aws-sdk/client-dynamodb";
import { bundleJob, type FunctionRequest, type JobEntry } from "../bundle/index.ts";
import { type Connection, createClients, JobClient } from "../client/index.ts";
import type { TaskFunctions } from "../pipeline/frame.ts";
import type { Job } from "../pipeline/job.ts";
import { configJsonOf } from "../store/config.ts";
import { RUNS_INDEX, TABLE_KEYS } from "../store/schema.ts";
import { lambdaTask, type MachineType, planJob, synthesize } from "../synth/index.ts";
import { arnOf } from "./cloud/arns.ts";
import type { CloudConnection, EmbeddedCloud } from "./cloud/index.ts";

/** How to deploy a job on the embedded cloud. */
export interface LocalOptions {
  /** Where bundles are written and reused. */
  readonly bundleDir: string;
  /** @default the file that calls `job()` */
  readonly entry?: string | JobEntry;
  /** @default {} */
  readonly config?: unknown;
  /** Functions that fill the job's `task` steps. They run in this process. @default none */
  readonly tasks?: TaskFunctions;
  /** @default "standard" */
  readonly type?: MachineType;
  /** @default runs are kept for ever */
  readonly retentionSeconds?: number;
  /** The timeout of a stage's Lambda. @default 15 minutes, the longest that Lambda allows */
  readonly timeoutMs?: (stage: string) => number | undefined;
}

const LONGEST_TIMEOUT_MS = 900_000;
const STORAGE = { tableName: "stepline", bucketName: "stepline" };

const keySchema = (partition: string, sort: string): CreateTableCommandInput["KeySchema"] => [
  { AttributeName: partition, KeyType: "HASH" },
  { AttributeName: sort, KeyType: "RANGE" },
];

/** The table that all local jobs share. */
export const LOCAL_TABLE: CreateTableCommandInput = {
  TableName: STORAGE.tableName,
  BillingMode: "PAY_PER_REQUEST",
  AttributeDefinitions: [TABLE_KEYS.partition, TABLE_KEYS.sort, RUNS_INDEX.partition, RUNS_INDEX.sort].map((name) => ({
    AttributeName: name,
    AttributeType: "S",
  })),
  KeySchema: keySchema(TABLE_KEYS.partition, TABLE_KEYS.sort),
  GlobalSecondaryIndexes: [
    {
      IndexName: RUNS_INDEX.name,
      KeySchema: keySchema(RUNS_INDEX.partition, RUNS_INDEX.sort),
      Projection: { ProjectionType: "KEYS_ONLY" },
    },
  ],
};

/** The name of the local Lambda of a stage, callback or task, or of the control function when given no name. */
export function localFunctionName(job: Job, step?: string): string {
  return step === undefined ? job.name : `${job.name}.${Buffer.from(step).toString("base64url")}`;
}

/** How a client reaches a job's runs on a cloud, which may be in another process. Nothing need be deployed to read them. */
export function localConnection({ endpoint, credentials }: CloudConnection, job: Job): Connection {
  const clients = createClients({ region: "us-east-1", endpoint, credentials });
  return { ...STORAGE, clients, stateMachineArn: arnOf("states", `stateMachine:${job.name}`) };
}

/** Bundles, synthesizes and deploys a job, replacing any earlier deployment, and gives its client. */
export async function deployLocally<In, Out>(
  cloud: EmbeddedCloud,
  job: Job<In, Out>,
  { bundleDir, entry, config = {}, tasks = {}, type, retentionSeconds, timeoutMs }: LocalOptions,
): Promise<JobClient<In, Out>> {
  const plan = planJob(job, config);
  const steps = [undefined, ...plan.functions];
  const functions = steps.map(
    (name): FunctionRequest => (name === undefined ? { kind: "control" } : { kind: "stage", name }),
  );
  const bundles = bundleJob({ job, entry, functions, outDir: bundleDir });
  const arns = new Map(
    bundles.map(({ directory, environment }, index) => {
      const step = steps[index];
      const arn = cloud.deployFunction({
        name: localFunctionName(job, step),
        directory,
        timeoutMs: (step === undefined ? undefined : timeoutMs?.(step)) ?? LONGEST_TIMEOUT_MS,
        environment: { ...environment, STEPLINE_TABLE: STORAGE.tableName, STEPLINE_BUCKET: STORAGE.bucketName },
      });
      return [step, arn];
    }),
  );
  const fills = Object.entries(tasks).map(
    ([name, fill]) => [name, lambdaTask(cloud.deployHandler(localFunctionName(job, name), fill))] as const,
  );
  const functionArn = (step?: string): string => arns.get(step) as string;
  const definition = synthesize(plan, {
    functionArn,
    configJson: configJsonOf(config),
    tasks: new Map(fills),
    type,
    retentionSeconds,
  });
  const stateMachineArn = cloud.deployMachine({
    name: job.name,
    definition,
    type: type === "express" ? "EXPRESS" : "STANDARD",
  });
  for (const arn of arns.values()) void cloud.prewarm(arn);
  await cloud.createTable(LOCAL_TABLE);
  return new JobClient(job, {
    ...localConnection(cloud, job),
    stateMachineArn,
    type,
    retentionSeconds,
    now: () => cloud.clock.now(),
    whenEnded: (executionArn) => cloud.finished(executionArn),
  });
}
