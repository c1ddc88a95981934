// Finds a deployed job from the output that `JobMachine` writes in its stack.
import { UsageError } from "../pipeline/errors.ts";
import type { Job, Schedule } from "../pipeline/job.ts";
import { type AwsSettings, createClients } from "../store/aws.ts";
import { ServiceFault } from "../store/fault.ts";
import { JobClient } from "./client.ts";
import type { Deployment } from "./deployment.ts";

/** Which deployment of a job to reach. Settings that are left out come from the usual AWS variables and files. */
export interface ConnectOptions extends AwsSettings {
  /** The name of the CloudFormation stack. */
  readonly stack: string;
  /** The construct id of the `JobMachine`, or its path in the stack. @default the stack deploys the job only once */
  readonly id?: string;
}

/** The value of a `JobMachine`'s stack output, as JSON. */
export interface DeploymentOutput extends Deployment {
  readonly steplineJob: string;
  /** The construct's path in its stack. */
  readonly id: string;
  readonly schedule?: Schedule;
}

type AwsError = Error & { readonly code?: string };

const UNREACHABLE = /^(ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|E(HOST|NET)UNREACH|TimeoutError)/;
const REJECTED_KEYS = /^(ExpiredToken|InvalidClientTokenId|UnrecognizedClient|InvalidAccessKeyId|SignatureDoesNot)/;

function explanationOf({ name, message, code }: AwsError, endpoint: string | undefined): string | undefined {
  if (name === "CredentialsProviderError" || name === "TokenProviderError") {
    return "No usable AWS credentials were found: sign in and set AWS_PROFILE, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";
  }
  if (message === "Region is missing") return "No AWS region is set: set AWS_REGION to the region of the stack.";
  if (REJECTED_KEYS.test(name))
    return `AWS did not accept the credentials (${name}): sign in again, or check AWS_PROFILE.`;
  if (name.startsWith("AccessDenied")) {
    return `AWS denied a request (${message}): give the caller the JobMachine's grantOperate, or grantRead if it only reads.`;
  }
  if (code === "ERR_INVALID_URL" && endpoint) {
    return `The endpoint "${endpoint}" is not a URL: write it like http://localhost:4566.`;
  }
  if (!UNREACHABLE.test(code ?? name)) return undefined;
  return endpoint
    ? `Nothing answers at ${endpoint} (${code ?? name}): start it, or correct the endpoint or AWS_ENDPOINT_URL.`
    : `AWS cannot be reached (${code ?? name}): check the network and the spelling of the region.`;
}

/**
 * A `UsageError` of one sentence, with the remedy, for a failed AWS call that the caller's setup explains: credentials,
 * permissions, region or endpoint. Any other error is returned as it is, so `throw explainAwsError(error)` always fits.
 */
export function explainAwsError(error: unknown, settings: AwsSettings = {}): unknown {
  const cause = error instanceof ServiceFault ? error.cause : error;
  const isError = typeof (cause as Partial<Error> | undefined)?.name === "string";
  const explanation = isError && explanationOf(cause as AwsError, settings.endpoint ?? process.env.AWS_ENDPOINT_URL);
  return explanation ? new UsageError(explanation, { cause }) : error;
}

/** The jobs that a stack deploys. */
export async function deploymentsIn(stack: string, settings: AwsSettings): Promise<DeploymentOutput[]> {
  const { CloudFormationClient, DescribeStacksCommand } = await import("@aws-sdk/client-cloudformation");
  const requestHandler = { connectionTimeout: 5000, requestTimeout: 10_000, throwOnRequestTimeout: true };
  const client = new CloudFormationClient({ ...settings, requestHandler });
  try {
    const { Stacks } = await client.send(new DescribeStacksCommand({ StackName: stack }));
    const values = (Stacks?.[0]?.Outputs ?? []).map(({ OutputValue = "" }) => OutputValue);
    return values.filter((value) => value.startsWith('{"steplineJob":')).map((value) => JSON.parse(value));
  } catch (error) {
    if ((error as Error).name !== "ValidationError") throw explainAwsError(error, settings);
    const region = await client.config.region();
    throw new UsageError(
      `There is no stack "${stack}" in ${region}: check its name with \`cdk list\`, and the region.`,
    );
  } finally {
    client.destroy();
  }
}

/** The `id` that it takes to name one of a stack's deployments, if the stack deploys its job more than once. */
export function neededId({ steplineJob, id }: DeploymentOutput, all: readonly DeploymentOutput[]): string | undefined {
  return all.filter((other) => other.steplineJob === steplineJob).length > 1 ? id : undefined;
}

function chooseDeployment(job: Job, all: readonly DeploymentOutput[], { stack, id }: ConnectOptions): Deployment {
  const listed = (names: readonly string[]): string => [...new Set(names)].map((name) => `"${name}"`).join(", ");
  const ofJob = all.filter(({ steplineJob }) => steplineJob === job.name);
  if (ofJob.length === 0) {
    const others = all.length > 0 ? `, only ${listed(all.map(({ steplineJob }) => steplineJob))}` : "";
    throw new UsageError(`Stack "${stack}" has no job "${job.name}"${others}: add a JobMachine for it and deploy.`);
  }
  const exact = ofJob.filter((found) => found.id === id);
  const [chosen, rival] = exact.length > 0 ? exact : ofJob.filter((found) => !id || found.id.endsWith(`/${id}`));
  if (chosen && !rival) return chosen;
  const ids = listed(ofJob.map((found) => found.id));
  throw new UsageError(`Stack "${stack}" deploys job "${job.name}" as ${ids}: give one of these as the id.`);
}

/** The client of a job that a `JobMachine` has deployed. */
export async function connect<In, Out>(job: Job<In, Out>, options: ConnectOptions): Promise<JobClient<In, Out>> {
  const { stack, id: _, ...settings } = options;
  if (!stack) throw new UsageError(`No stack is named: give the name of the stack that deploys job "${job.name}".`);
  const deployment = chooseDeployment(job, await deploymentsIn(stack, settings), options);
  return new JobClient(job, { ...deployment, clients: createClients(settings) });
}
