// Ties a schedule's `after` to the deployments that it means.

import { Arn, ArnFormat, Stack, Token, TokenComparison } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { type IGrantable, ManagedPolicy, PolicyStatement, type Role } from "aws-cdk-lib/aws-iam";
import type { IConstruct } from "constructs";
import { findCircle } from "../client/schedule/after.ts";
import { UsageError } from "../pipeline/errors.ts";
import type { Job } from "../pipeline/job.ts";
import { type Access, grantAll, readCoverage } from "./access.ts";
import { findDeployed } from "./neighbours.ts";
import type { UpstreamJob } from "./props.ts";

// An upstream job takes up to 1,500 characters of a managed policy's 6,144.
const JOBS_PER_POLICY = 4;

interface Declared {
  readonly job: Job;
  readonly upstream: readonly UpstreamJob[];
}

const declarations = new WeakMap<IConstruct, Declared>();

/** What the app has declared about an upstream job; nothing, if another app deploys it. */
function declared(scope: IConstruct, { jobName, table }: UpstreamJob): Declared | undefined {
  const deployed = findDeployed(scope, jobName, table);
  return deployed && declarations.get(deployed.construct);
}

function isElsewhere(scope: IConstruct, { tableArn, env }: ITable): boolean {
  // An imported table takes the `env` of the stack that imports it, whatever its ARN says.
  const theirs = Token.isUnresolved(tableArn) ? env : Arn.split(tableArn, ArnFormat.SLASH_RESOURCE_NAME);
  return (["account", "region"] as const).some(
    (part) => Token.compareStrings(theirs[part] ?? "", Stack.of(scope)[part]) === TokenComparison.DIFFERENT,
  );
}

function faultOf(scope: IConstruct, upstream: UpstreamJob): string | undefined {
  const { table } = upstream;
  const found = declared(scope, upstream);
  if (found && !found.job.schedule) return "that job has no schedule, so its runs cover no windows. Give it one";
  const isImported = table.node.defaultChild === undefined;
  if (!found && !isImported) return `no job of that name keeps its runs in ${table.node.path}. Give its JobMachine`;
  return isElsewhere(scope, table) ? "its table is in another account or region. Deploy both jobs in one" : undefined;
}

/** The faults that show only once every job of the app is there. */
function faultsOf(scope: IConstruct, own: Declared): string[] {
  const upstreamOf = ({ upstream }: Declared): Declared[] => upstream.flatMap((one) => declared(scope, one) ?? []);
  const circle = findCircle(own, upstreamOf, ({ job }) => job.name);
  if (circle) return [circle.message];
  return own.upstream.flatMap((upstream) => {
    const fault = faultOf(scope, upstream);
    return fault ? `Job "${own.job.name}" comes after "${upstream.jobName}", but ${fault}.` : [];
  });
}

/** A job's `upstream`, refusing one that is not exactly what its `after` names. */
export function upstreamOf(scope: IConstruct, job: Job, upstream: readonly UpstreamJob[] = []): readonly UpstreamJob[] {
  const subject = `The \`upstream\` of job "${job.name}"`;
  if (!Array.isArray(upstream) || upstream.some((one) => typeof one?.jobName !== "string" || !one.table?.tableArn)) {
    throw new UsageError(`${subject} must be a list of JobMachines, or for jobs of other apps, of { jobName, table }.`);
  }
  const [after, given] = [job.schedule?.after ?? [], upstream.map(({ jobName }) => jobName)];
  const missing = after.find((name) => !given.includes(name));
  if (missing) {
    const others = given.length > 0 ? `, only ${given.map((name) => `"${name}"`).join(", ")}` : "";
    throw new UsageError(
      `Job "${job.name}" comes after "${missing}", but its \`upstream\` has no such job${others}. ` +
        "Correct the name, or add that job's JobMachine.",
    );
  }
  for (const [at, name] of given.entries()) {
    if (given.indexOf(name) !== at) throw new UsageError(`${subject} has two jobs named "${name}". Leave one out.`);
    if (!after.includes(name)) {
      throw new UsageError(
        `${subject} has "${name}", but the job would not wait for it. Name it in the schedule's \`after\`.`,
      );
    }
  }
  const own = { job, upstream };
  declarations.set(scope, own);
  if (upstream.length > 0) scope.node.addValidation({ validate: () => faultsOf(scope, own) });
  return upstream;
}

/** Where a client finds the upstream jobs, if there are any. */
export function upstreamTables(upstream: readonly UpstreamJob[]): Record<string, string> | undefined {
  if (upstream.length === 0) return undefined;
  return Object.fromEntries(upstream.map(({ jobName, table }) => [jobName, table.tableName]));
}

function accessTo(upstream: readonly UpstreamJob[]): Access[] {
  return upstream.flatMap(({ jobName, table }) => readCoverage({ job: jobName, table }));
}

function grantKeys(grantee: IGrantable, upstream: readonly UpstreamJob[]): void {
  for (const { table } of upstream) table.encryptionKey?.grant(grantee, "kms:Decrypt");
}

/** Lets a user's principal see what the upstream jobs have covered. */
export function grantUpstream(grantee: IGrantable, upstream: readonly UpstreamJob[]): void {
  grantKeys(grantee, upstream);
  if (upstream.length > 0) grantAll(grantee, accessTo(upstream));
}

/** The same for a role of ours, whose inline policies have too little room. */
export function attachUpstream(role: Role, upstream: readonly UpstreamJob[]): void {
  grantKeys(role, upstream);
  for (let from = 0; from < upstream.length; from += JOBS_PER_POLICY) {
    const statements = accessTo(upstream.slice(from, from + JOBS_PER_POLICY)).map((one) => new PolicyStatement(one));
    // As the role's child, it is in place before the role's functions are.
    new ManagedPolicy(role, `Upstream${from}`, { roles: [role], statements });
  }
}
