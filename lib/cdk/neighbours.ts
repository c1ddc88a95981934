// Checks that need all the jobs of an app or a stack.
import { CfnResource, Stack, Token } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { IConstruct } from "constructs";
import { UsageError } from "../pipeline/errors.ts";
import { distinctLimits, type Limit } from "../pipeline/limit.ts";
import type { Storage } from "./storage.ts";

/** A job of the app. */
export interface Deployed extends Storage {
  readonly construct: IConstruct;
  readonly limits: readonly Limit[];
}

const MOST_RESOURCES = 500;
const MOST_TEMPLATE_BYTES = 1_000_000;
const LIMIT_CONTEXT = "@aws-cdk/core:stackResourceLimit";

const jobsByApp = new WeakMap<IConstruct, Deployed[]>();

function sameTable(a: ITable, b: ITable): boolean {
  if (a === b) return true;
  const sameEnvironment = a.env.account === b.env.account && a.env.region === b.env.region;
  return sameEnvironment && !Token.isUnresolved(a.tableName) && a.tableName === b.tableName;
}

function countResources(scope: IConstruct, stack: Stack): number {
  return scope.node.findAll().filter((found) => CfnResource.isCfnResource(found) && found.stack === stack).length;
}

/** The size of the template as the CDK will write it. Past the limit, the CDK only warns. */
function templateBytes(stack: Stack): number {
  const internals = stack as unknown as { _toCloudFormation(): object; _suppressTemplateIndentation: unknown };
  const indent = internals._suppressTemplateIndentation ? undefined : 1;
  return Buffer.byteLength(JSON.stringify(internals._toCloudFormation(), undefined, indent));
}

function sizeFaults(stack: Stack, jobs: readonly Deployed[]): string[] {
  const own = jobs.filter(({ construct }) => Stack.of(construct) === stack);
  const remedy =
    own.length > 1
      ? "Move some jobs to another Stack or a NestedStack."
      : "Give the job a stack of its own, or split it into jobs that follow one another with onEvent.";
  const limit = Number(stack.node.tryGetContext(LIMIT_CONTEXT) ?? MOST_RESOURCES);
  const total = countResources(stack, stack);
  if (limit !== 0 && total > limit) {
    const counts = own.map(
      ({ job, construct }) => `job "${job}" (${construct.node.id}) has ${countResources(construct, stack)}`,
    );
    return [
      `Stack ${stack.node.path} has ${total} resources, and the limit is ${limit}: ${counts.join(", ")}. ${remedy}`,
    ];
  }
  const bytes = templateBytes(stack);
  if (bytes <= MOST_TEMPLATE_BYTES) return [];
  return [
    `The template of stack ${stack.node.path} takes ${bytes} bytes, and the limit is 1 MB. ${remedy} ` +
      "Each function repeats the `defaults`, so a long `environment` is better put in `config`.",
  ];
}

/** The job of a construct's app that has a name and keeps its runs in a table. */
export function findDeployed({ node }: IConstruct, job: string, table: ITable): Deployed | undefined {
  return jobsByApp.get(node.root)?.find((other) => other.job === job && sameTable(other.table, table));
}

/** Refuses a job that would share its runs with another, disagree with it about a limit, or whose stack grows too large. */
export function checkNeighbours(construct: IConstruct, storage: Storage, limits: readonly Limit[]): void {
  const jobs = jobsByApp.get(construct.node.root) ?? [];
  jobsByApp.set(construct.node.root, jobs);
  const twin = findDeployed(construct, storage.job, storage.table);
  if (twin) {
    throw new UsageError(
      `${twin.construct.node.path} and ${construct.node.path} both keep job "${storage.job}" in one table, so they ` +
        "would share runs and checkpoints. Give each its own table.",
    );
  }
  const sharers = jobs.filter(({ table }) => sameTable(table, storage.table));
  distinctLimits([...sharers.flatMap((other) => other.limits), ...limits]);
  const stack = Stack.of(construct);
  const isFirstInStack = !jobs.some((other) => Stack.of(other.construct) === stack);
  if (isFirstInStack) stack.node.addValidation({ validate: () => sizeFaults(stack, jobs) });
  jobs.push({ ...storage, construct, limits });
}
