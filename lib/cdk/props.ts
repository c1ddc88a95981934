import type { Duration, RemovalPolicy } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { EventPattern, IEventBus } from "aws-cdk-lib/aws-events";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { FunctionOptions, IFunction } from "aws-cdk-lib/aws-lambda";
import type { ILogGroup, RetentionDays } from "aws-cdk-lib/aws-logs";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { LogLevel, TaskStateBase } from "aws-cdk-lib/aws-stepfunctions";
import type { Job } from "../pipeline/job.ts";
import type { MachineType } from "../synth/index.ts";

/** The settings of a Lambda function. All but `externals` mean what they do for a `lambda.Function`. */
export interface FunctionSettings
  extends Pick<
    FunctionOptions,
    | "memorySize"
    | "timeout"
    | "ephemeralStorageSize"
    | "architecture"
    | "environment"
    | "layers"
    | "reservedConcurrentExecutions"
    | "vpc"
    | "vpcSubnets"
    | "securityGroups"
    | "filesystem"
  > {
  /** Packages to leave out of the bundle, because a layer provides them. @default none */
  readonly externals?: readonly string[];
}

/** What fills a `task`: an existing function, or any task of `aws-stepfunctions-tasks`. */
export type TaskFill = IFunction | TaskStateBase;

/** A job that a schedule comes `after`: its `JobMachine`, or for a job of another app, its name and its table. */
export interface UpstreamJob {
  readonly jobName: string;
  readonly table: ITable;
}

/** Everything about a deployment but the job and its config. */
export interface JobMachineOptions {
  /** The module that exports the job. @default the file that calls `job()` */
  readonly entry?: string;
  /** An Express machine costs less, and lasts five minutes at most. @default "standard" */
  readonly type?: MachineType;
  /** Settings for every stage and callback. @default 1,024 MB, 5 minutes, arm64 */
  readonly defaults?: FunctionSettings;
  /** Settings by stage. `environment`, `layers` and `externals` add to the defaults; the rest replace them. @default none */
  readonly stages?: Readonly<Record<string, FunctionSettings>>;
  /**
   * Settings for the function that opens and closes runs, joins lists, and runs maps, tests and taps.
   * @default 2,048 MB and 15 minutes, with the `environment`, `layers`, `externals` and `architecture` of `defaults`
   */
  readonly control?: FunctionSettings;
  /** What fills each `task` of the job, by name. @default none */
  readonly tasks?: Readonly<Record<string, TaskFill>>;
  /** The jobs that the schedule's `after` names. @default none */
  readonly upstream?: readonly UpstreamJob[];
  /** How long a run is kept after its first start. @default for ever */
  readonly retention?: Duration;
  /** A table with the keys and index of a `JobTable`. Jobs with different names can share one. @default a new one */
  readonly table?: ITable;
  /** A bucket for large values, which go under the job's name. @default a new one */
  readonly bucket?: IBucket;
  /** Encrypts the table and bucket that this construct makes. @default keys that AWS owns */
  readonly encryptionKey?: IKey;
  /**
   * What becomes of the table, bucket, logs and dead letters when the job is removed. DESTROY empties the bucket.
   * A creation that is rolled back retains nothing. @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy;
  /** Where all the job's functions log. @default a new one */
  readonly logGroup?: ILogGroup;
  /** The retention of the log groups that this construct makes. @default RetentionDays.THREE_MONTHS */
  readonly logRetention?: RetentionDays;
  /** What the state machine logs, always without data. @default OFF; ERROR for Express, which has no other history */
  readonly machineLogLevel?: LogLevel;
  /** Traces the state machine and its functions with X-Ray. @default false */
  readonly tracing?: boolean;
}

interface Configured<Config> {
  /** What the pipeline needs. It may hold CDK tokens, but no secrets. */
  readonly config: Config;
}

/** The props of a `JobMachine`. `config` is required if the pipeline needs any. */
export type JobMachineProps<Config = unknown> = JobMachineOptions & {
  /** The job, exported from a module that does not import the CDK. */
  readonly job: Job<never, unknown, Config>;
} & NoInfer<Record<never, never> extends Config ? Partial<Configured<Config>> : Configured<Config>>;

/** Which events start a job, and how. */
export interface OnEventOptions {
  readonly eventPattern: EventPattern;
  /** @default the account's default bus */
  readonly eventBus?: IEventBus;
  /** The path of the job's input in the event, such as `$.detail`. @default "$", the whole event */
  readonly input?: string;
  /** The path of the run id. Events with the same one are one run. @default "$.id" */
  readonly runId?: string;
  /** How often an event that did not start is tried again before it is dead-lettered, from 0 to 2. @default 2 */
  readonly retryAttempts?: number;
}

/** Which events are signals to a `waitFor`, and how. */
export interface SignalOnOptions extends Pick<OnEventOptions, "eventPattern" | "eventBus" | "retryAttempts"> {
  /** The name of the `waitFor`. */
  readonly step: string;
  /** The path of the signal's key in the event, such as `$.detail.orderId`. */
  readonly key: string;
  /** The path of the signal's value. @default "$", the whole event */
  readonly value?: string;
}
