import type { Job } from "../pipeline/job.ts";
import { type Connection, type Target, targetOf } from "./deployment.ts";
import type { RunDetail } from "./detail.ts";
import { awaitOpening } from "./opening.ts";
import { configOfRun } from "./operate/config.ts";
import { type GetOptions, getValues, type Values } from "./operate/get.ts";
import { type Invocation, type InvokeOptions, prepareCall } from "./operate/invoke.ts";
import { type ItemsOptions, type ItemsPage, listItems } from "./operate/items.ts";
import { type LogsOptions, type LogsPage, readLogs } from "./operate/logs.ts";
import {
  type PlanOptions,
  planRuns,
  type ResumeManyOptions,
  type ResumeSummary,
  type RunsConfig,
  type RunsPlan,
  resumeMany,
  resumeRequest,
} from "./operate/many.ts";
import { type Failures, type FailuresOptions, groupFailures } from "./operate/selection.ts";
import { type JobStatus, jobStatus, type StepStatuses, stepStatuses } from "./operate/status.ts";
import { awaitOutcome, outputOf, type RunOutcome } from "./outcome.ts";
import { previewResume, type ResumePreview } from "./preview.ts";
import { requireRun } from "./records.ts";
import { type ReplyOptions, type ReplyResult, replyTo } from "./reply.ts";
import { listRuns, type RunsOptions, type RunsPage } from "./runs.ts";
import { type BackfillOptions, type BackfillSummary, backfill } from "./schedule/backfill.ts";
import { type CatchUpOptions, type CatchUpSummary, catchUp } from "./schedule/catch-up.ts";
import { type SignalResult, sendSignal } from "./sharing/signal.ts";
import { type ShowOptions, showRun } from "./show/index.ts";
import { type Started, type StartOptions, startExecution, startRequest } from "./start.ts";
import { type StopOptions, stopRun } from "./stop.ts";
import { type ExecutionUsage, usageOf } from "./usage.ts";

/** The arguments of a start. A job that ignores its input needs none. */
export type StartArguments<In> = undefined extends In
  ? [input?: In, options?: StartOptions]
  : [input: In, options?: StartOptions];

/** How to resume. */
export interface ResumeOptions {
  /** Reruns these stages and everything downstream of them, also in a run that succeeded. @default only unfinished work */
  readonly from?: string | readonly string[];
  /** Goes past the problems with these steps: finished work stays finished, and new work runs. @default none */
  readonly accept?: string | readonly string[];
}

/** How to resume a run that may have been told to stop. */
export interface UnlessStoppedOptions extends ResumeOptions {
  /** Leaves a stopped run as it is, and of one whose stop is pending, only finishes the stop. @default a resume lifts a stop */
  readonly unlessStopped?: boolean;
}

/** Asks what would happen, and starts nothing. The check runs here, on this copy of the code, with this config. */
export interface DryRunOptions extends ResumeOptions, ShowOptions {
  readonly dryRun: true;
}

/** Starts and operates the runs of one job, on the embedded cloud or deployed. A refused request throws a `Refusal`. */
export class JobClient<In = unknown, Out = unknown> {
  /** The job and where it is deployed. */
  readonly target: Target;

  constructor(job: Job<In, Out>, connection: Connection) {
    this.target = targetOf(job, connection);
  }

  /** Starts a run and waits only until it exists, so that it can be shown, stopped or answered at once. */
  async start(...[input, options = {}]: StartArguments<In>): Promise<Started> {
    const started = await startExecution(this.target, await startRequest(this.target, input, options));
    await awaitOpening(this.target, started);
    return started;
  }

  /** Waits for a run that `start` began. Aborting the signal ends the wait, not the run. */
  wait(started: Started, { signal }: { readonly signal?: AbortSignal } = {}): Promise<RunOutcome<Out>> {
    return awaitOutcome(this.target, started, signal) as Promise<RunOutcome<Out>>;
  }

  /** Starts a run and waits for it. A run that fails is an outcome, not an exception. */
  async run(...[input, options = {}]: StartArguments<In>): Promise<RunOutcome<Out>> {
    return this.wait(await startExecution(this.target, await startRequest(this.target, input, options), true));
  }

  /** Says what a resume would do. */
  resume(runId: string, options: DryRunOptions): Promise<ResumePreview>;
  /** Continues a run on the code and config deployed now, and waits for it. */
  resume(runId: string, options?: UnlessStoppedOptions): Promise<RunOutcome<Out>>;
  resume(runId: string, options: Partial<DryRunOptions> = {}): Promise<unknown> {
    return this.#continue(runId, options, undefined);
  }

  /** Says what a repair would do. */
  repair(runId: string, options: DryRunOptions): Promise<ResumePreview>;
  /** Tries again the items whose failure was tolerated or handled, reruns what depends on them, and waits for the run. */
  repair(runId: string, options?: ResumeOptions): Promise<RunOutcome<Out>>;
  repair(runId: string, options: Partial<DryRunOptions> = {}): Promise<unknown> {
    return this.#continue(runId, options, true);
  }

  /** Says what resuming many runs would do. */
  resumeMany(options: PlanOptions & { readonly dryRun: true }): Promise<RunsPlan>;
  /** Resumes the runs that failed, or some others, and waits for them. It lifts no pending stop. Called again, it takes up those that are left. */
  resumeMany(options?: ResumeManyOptions): Promise<ResumeSummary>;
  resumeMany(options: (ResumeManyOptions | PlanOptions) & { readonly dryRun?: true } = {}): Promise<unknown> {
    return options.dryRun
      ? planRuns(this.target, options as PlanOptions, { together: true })
      : resumeMany(this.target, options as ResumeManyOptions);
  }

  /** Says what this copy of the code would do to each run that has not succeeded. It writes nothing. */
  plan(options: PlanOptions = {}): Promise<RunsPlan> {
    return planRuns(this.target, options);
  }

  /** Runs the schedule's missed times, oldest first, until none is left or one does not succeed. */
  catchUp(options: CatchUpOptions = {}): Promise<CatchUpSummary> {
    return catchUp(this.target, options);
  }

  /** Runs the scheduled times of a range of dates. Called again, it goes on where it was interrupted. */
  backfill(options: BackfillOptions): Promise<BackfillSummary> {
    return backfill(this.target, options);
  }

  /** Stops a run, or has one that has ended undo and release what it owes. It goes on only when it is resumed. */
  stop(runId: string, options?: StopOptions): Promise<void> {
    return stopRun(this.target, runId, options);
  }

  /** Answers a callback. An early reply is kept until the run gets there. A late, repeated or invalid reply is refused. */
  async reply(runId: string, callback: string, value: unknown, options: ReplyOptions = {}): Promise<ReplyResult> {
    return (await replyTo(this.target, runId, callback, value, options)).result;
  }

  /** Gives a value to every `waitFor` with this name and key, in any run, now or within 14 days. The first one stands. */
  signal(name: string, key: string, value?: unknown): Promise<SignalResult> {
    return sendSignal(this.target, name, key, value);
  }

  /** A page of the job's runs, newest first. */
  runs(options: RunsOptions = {}): Promise<RunsPage> {
    return listRuns(this.target, options);
  }

  /** A run and what each of its steps did, with the start of each value. It answers while the run goes on. */
  show(runId: string, options: ShowOptions = {}): Promise<RunDetail> {
    return showRun(this.target, runId, options);
  }

  /** The job's latest runs, how many are running and have failed, and how late its schedule is. */
  status({ limit = 10 }: Pick<RunsOptions, "limit"> = {}): Promise<JobStatus> {
    return jobStatus(this.target, limit);
  }

  /** The latest runs that failed, grouped by the kind of their error. */
  failures(options: FailuresOptions = {}): Promise<Failures> {
    return groupFailures(this.target, options);
  }

  /** The status of each step of some runs. */
  stepStatuses(runIds: readonly string[], options: RunsConfig = {}): Promise<StepStatuses[]> {
    return stepStatuses(this.target, runIds, options);
  }

  /** A page of the items of a step in a list, and its failures by kind. */
  items(runId: string, step: string, options: ItemsOptions = {}): Promise<ItemsPage> {
    return listItems(this.target, runId, step, options);
  }

  /** The whole input and output of a run, or of one of its steps. */
  get(runId: string, options: GetOptions = {}): Promise<Values> {
    return getValues(this.target, runId, options);
  }

  /** A page of what a run has logged, oldest first. */
  logLines(runId: string, options: LogsOptions = {}): Promise<LogsPage> {
    return readLogs(this.target, runId, options);
  }

  /** Calls this copy of a stage on its stored input, in this process. It stores nothing, but side effects are real. */
  async invoke(runId: string, step: string, options: InvokeOptions = {}): Promise<Invocation> {
    const { config = await this.config(runId) } = options;
    return (await prepareCall(this.target, runId, step, { ...options, config })).invoke();
  }

  /** The config that a run last had. Undefined once Step Functions has dropped its history, and for Express. */
  config(runId: string): Promise<unknown> {
    return configOfRun(this.target, runId);
  }

  /** The whole output of a run; undefined unless it has succeeded. */
  async output(runId: string): Promise<Out | undefined> {
    return (await outputOf(this.target, await requireRun(this.target, runId))) as Out | undefined;
  }

  /** What one execution of a run has used so far, and its price. */
  usage(executionArn: string): Promise<ExecutionUsage> {
    return usageOf(this.target, executionArn);
  }

  async #continue(
    runId: string,
    { from, accept, dryRun, config, unlessStopped }: Partial<DryRunOptions> & UnlessStoppedOptions,
    repair: true | undefined,
  ): Promise<unknown> {
    const request = resumeRequest({ from, accept, repair });
    if (dryRun) return previewResume(this.target, runId, { ...request, config });
    await requireRun(this.target, runId);
    return this.wait(await startExecution(this.target, { runId, ...request, unlessStopped }, true));
  }
}
