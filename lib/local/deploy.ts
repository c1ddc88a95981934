import { dirname, resolve } from "node:path";
import type { CreateTableCommandInput } from "@aws-sdk/client-dynamodb";
import { bundleJob, type FunctionRequest, type JobEntry, withBundleVariables } from "../bundle/index.ts";
import { type Connection, createClients, JobClient } from "../client/index.ts";
import { declareSchedule } from "../client/schedule/upstream.ts";
import { UsageError } from "../pipeline/errors.ts";
import type { TaskFunctions } from "../pipeline/frame.ts";
import { type Job, namedSteps } from "../pipeline/job.ts";
import type { NamedNode } from "../pipeline/node.ts";
import {
  CONTROL_RESOURCES,
  checkedResources,
  declaredResources,
  MOST_RESOURCES,
  STAGE_RESOURCES,
} from "../pipeline/resources.ts";
import { locate } from "../pipeline/source.ts";
import { configJsonOf } from "../store/config.ts";
import { hashText } from "../store/digest.ts";
import { RUNS_INDEX, TABLE_KEYS } from "../store/schema.ts";
import {
  type Asl,
  functionTimeout,
  lambdaTask,
  type MachineType,
  type Plan,
  planJob,
  synthesize,
} from "../synth/index.ts";
import { arnOf } from "./cloud/arns.ts";
import { hostIdOf } from "./cloud/endpoint.ts";
import type { CloudConnection, EmbeddedCloud, FunctionSpec } from "./cloud/index.ts";
import { layerOf } from "./layer.ts";
import { removeOldBundles } from "./old-bundles.ts";
import { startSweeps } from "./sweeps.ts";

/** How to deploy a job on the embedded cloud. */
export interface LocalOptions {
  /** Where bundles are written and reused. */
  readonly bundleDir: string;
  /** Removes old bundles from `bundleDir`, which no other cloud may then be using. @default false */
  readonly pruneBundles?: boolean;
  /** @default the file that calls `job()` */
  readonly entry?: string | JobEntry;
  /** Packages to leave out of the bundles. Functions get them from the job's project, as from a layer. @default none */
  readonly externals?: readonly string[];
  /** @default {} */
  readonly config?: unknown;
  /** Functions that fill the job's `task` steps. They run in this process. @default none */
  readonly tasks?: TaskFunctions;
  /** @default "standard" */
  readonly type?: MachineType;
  /** @default runs are kept for ever */
  readonly retentionSeconds?: number;
  /** A stage's timeout, in real time. @default the stage's own option, or else 5 minutes */
  readonly timeoutMs?: (stage: string) => number | undefined;
  /** A stage's memory. @default the stage's own option, or else 1,024 */
  readonly memoryMb?: (stage: string) => number | undefined;
  /** Variables for every function. @default none */
  readonly environment?: Readonly<Record<string, string>>;
  /**
   * Gives functions this process's working folder and variables, and all the time and memory that Lambda can give where
   * no amount is set. @default false
   */
  readonly lenient?: boolean;
}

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

/** The job that a local Lambda belongs to. */
export function jobOfFunction(functionName: string): string {
  return functionName.split(".")[0] as string;
}

/** How a client reaches a job's runs on a cloud, which may be in another process. Nothing need be deployed to read them. */
export function localConnection({ endpoint, credentials, usage }: CloudConnection, job: Job): Connection {
  const clients = createClients({ region: "us-east-1", endpoint, credentials });
  return {
    ...STORAGE,
    logGroupName: job.name,
    clients,
    usage,
    hostId: hostIdOf(credentials),
    upstream: Object.fromEntries([job.schedule?.after ?? []].flat().map((name) => [name, STORAGE.tableName])),
    stateMachineArn: arnOf("states", `stateMachine:${job.name}`),
  };
}

/** The state machine of a plan. A function that is not among `arns` is called by its local name. */
export function localDefinition(
  plan: Plan,
  { config = {}, type, retentionSeconds }: Pick<LocalOptions, "config" | "type" | "retentionSeconds">,
  arns?: ReadonlyMap<string | undefined, string>,
  code?: string,
): Asl {
  const functionArn = (step?: string): string =>
    arns?.get(step) ?? arnOf("lambda", `function:${localFunctionName(plan.job, step)}`);
  const filled = plan.taskNames.filter((name) => !arns || arns.has(name));
  const tasks = new Map(filled.map((name) => [name, lambdaTask(functionArn(name))]));
  return synthesize(plan, { functionArn, configJson: configJsonOf(config), tasks, type, retentionSeconds, code });
}

/** The time and memory of a step's function, or with no step, of the control function. */
function limitsOf(step: NamedNode | undefined, { timeoutMs, memoryMb, lenient }: LocalOptions): Partial<FunctionSpec> {
  const given = step && { timeoutMs: timeoutMs?.(step.name), memoryMb: memoryMb?.(step.name) };
  const set = { ...declaredResources(step), ...(given && checkedResources(`"${step.name}"`, given)) };
  const deployed = { ...(step ? STAGE_RESOURCES : CONTROL_RESOURCES), ...set };
  const enforced = lenient ? { ...MOST_RESOURCES, ...set } : deployed;
  return { memoryMb: deployed.memoryMb, memoryLimitMb: enforced.memoryMb, timeoutMs: enforced.timeoutMs };
}

function requireVariables(environment: object): void {
  for (const [name, value] of Object.entries(environment)) {
    if (/^[a-z]\w*$/i.test(name) && typeof value === "string" && !value.includes("\0")) continue;
    throw new UsageError(
      `environment cannot have ${JSON.stringify(name)}: Lambda takes names of letters, digits and _, and text as values.`,
    );
  }
}

/** Bundles, synthesizes and deploys a job, replacing any earlier deployment, and gives its client. */
export async function deployLocally<In, Out>(
  cloud: EmbeddedCloud,
  job: Job<In, Out>,
  options: LocalOptions,
): Promise<JobClient<In, Out>> {
  const { bundleDir, entry, externals, config = {}, tasks = {}, type, retentionSeconds } = options;
  requireVariables(options.environment ?? {});
  const plan = planJob(job, config);
  // First, so that a folder with bundles has a table to read, whatever becomes of this deployment.
  await cloud.createTable(LOCAL_TABLE);
  const steps = [undefined, ...plan.functions];
  const functions = steps.map(
    (name): FunctionRequest => (name === undefined ? { kind: "control" } : { kind: "stage", name }),
  );
  const bundles = bundleJob({ job, entry, functions, outDir: bundleDir, externals });
  const nodes = namedSteps(job.pipeline.node);
  const jobFile = (typeof entry === "object" ? entry.file : entry) ?? (locate(job.source)?.file as string);
  const layer = layerOf(externals ?? [], dirname(resolve(jobFile)));
  const arns = new Map<string | undefined, string>(
    bundles.map(({ directory, environment }, index) => {
      const step = steps[index];
      const limits = limitsOf(step === undefined ? undefined : nodes.get(step), options);
      // A lenient timeout stands in for the deployed one, which leaves time to spare.
      const longestMs = options.lenient ? Infinity : undefined;
      const { timeoutMs, variables } = functionTimeout(plan, step, limits.timeoutMs as number, longestMs);
      const arn = cloud.deployFunction({
        name: localFunctionName(job, step),
        directory,
        layer,
        seesHost: options.lenient,
        ...limits,
        timeoutMs,
        environment: {
          ...withBundleVariables(options.environment, environment),
          ...variables,
          STEPLINE_TABLE: STORAGE.tableName,
          STEPLINE_BUCKET: STORAGE.bucketName,
        },
      });
      return [step, arn];
    }),
  );
  cloud.prewarm([...arns.values()]);
  for (const [name, fill] of Object.entries(tasks)) {
    if (plan.taskNames.includes(name)) arns.set(name, cloud.deployHandler(localFunctionName(job, name), fill));
  }
  const definition = localDefinition(
    plan,
    options,
    arns,
    hashText(JSON.stringify([bundles[0]?.hash, options.environment])),
  );
  const stateMachineArn = cloud.deployMachine({
    name: job.name,
    definition,
    type: type === "express" ? "EXPRESS" : "STANDARD",
  });
  if (options.pruneBundles) removeOldBundles(bundleDir, bundles);
  const client = new JobClient(job, {
    ...localConnection(cloud, job),
    stateMachineArn,
    type,
    retentionSeconds,
    now: () => cloud.clock.now(),
    whenEnded: (executionArn) => cloud.finished(executionArn),
  });
  if (job.schedule) await declareSchedule(client.target);
  await startSweeps(cloud, client.target);
  return client;
}
