import type { Job } from "../pipeline/job.ts";
import type { AwsClients } from "../store/aws.ts";
import { codecsOf, type JobStorage } from "../store/run-store.ts";
import { type RunRecord, Runs } from "../store/runs.ts";
import type { MachineType } from "../synth/limits.ts";
import type { Usage } from "./prices.ts";

/** Where a job is deployed. */
export interface Deployment {
  readonly stateMachineArn: string;
  readonly tableName: string;
  readonly bucketName: string;
  /** The log group of its functions. @default its logs cannot be read */
  readonly logGroupName?: string;
  /** @default "standard" */
  readonly type?: MachineType;
  /** @default runs are kept for ever */
  readonly retentionSeconds?: number;
  /** The table of each job that the schedule comes `after`, by the job's name. @default none */
  readonly upstream?: Readonly<Record<string, string>>;
  /** The memory sizes that the construct sets, by which Lambda time is priced. @default none */
  readonly memoryMb?: {
    readonly control?: number;
    readonly defaults?: number;
    readonly stages?: Readonly<Record<string, number>>;
  };
}

/** How to reach a deployed job. */
export interface Connection extends Deployment {
  readonly clients: AwsClients;
  /** @default the system's */
  readonly now?: () => number;
  /** Identifies the one process that hosts all functions, if there is one. Calls that another hosted are over. */
  readonly hostId?: string;
  /** Resolves when an execution has ended. @default Step Functions is polled */
  readonly whenEnded?: (executionArn: string) => Promise<unknown>;
  /** Everything that an execution used, from a cloud that counts it. @default what its history shows */
  readonly usage?: (executionArn: string) => Promise<Usage>;
  /** Whether to believe a record that says this execution is running, which saves a request. @default it is asked */
  readonly takesAsRunning?: (executionArn: string) => boolean;
  /** Whether something will resume this run by itself, if its execution was interrupted. @default nothing will */
  readonly willResume?: (record: RunRecord) => boolean;
  /** Whether `willResume` may hold for any run now. If not, failed runs are counted without reading them. @default false */
  readonly mayResumeAny?: () => boolean;
  /** May answer with what an earlier `read` of the same run gave. @default a run's entries are read each time */
  readonly remember?: <Read>(record: RunRecord, read: () => Promise<Read>) => Promise<Read>;
  /** Told of each execution that the client starts and does not await at once. @default nobody is told */
  readonly onExecution?: (runId: string, executionArn: string) => void;
  /** Surrounds each run that a catch-up, a backfill or `resumeMany` starts or resumes, up to its end. @default nothing does */
  readonly aroundScheduledRun?: <Result>(runId: string, run: () => Promise<Result>) => Promise<Result>;
}

/** A job with everything that the client's operations need. */
export interface Target extends Connection {
  readonly job: Job;
  readonly storage: JobStorage;
  readonly runs: Runs;
  readonly now: () => number;
}

/** Binds a job to a connection. */
export function targetOf(job: Job, connection: Connection): Target {
  const { clients, tableName, bucketName, now = Date.now } = connection;
  const storage = { clients, job: job.name, tableName, bucketName, codecs: codecsOf(job) };
  return { ...connection, job, storage, runs: new Runs(storage), now };
}
