import { CfnOutput, Names, Stack } from "aws-cdk-lib";
import * as cloudwatch from "aws-cdk-lib/aws-cloudwatch";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { EventPattern, Rule } from "aws-cdk-lib/aws-events";
import type { Grant, IGrantable } from "aws-cdk-lib/aws-iam";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import type { StateMachine } from "aws-cdk-lib/aws-stepfunctions";
import { Construct } from "constructs";
import type { Deployment } from "../client/deployment.ts";
import { calendarOf } from "../client/schedule/calendar.ts";
import { noSuchSignal, signalSteps } from "../client/sharing/waits.ts";
import type { DeploymentOutput } from "../client/stack.ts";
import { requireNumber, UsageError } from "../pipeline/errors.ts";
import { isJob, type Job } from "../pipeline/job.ts";
import { limitsIn } from "../pipeline/limit.ts";
import { ABSORBED_FAILURES, RUN_FINISHED } from "../store/events.ts";
import type { RunStatus } from "../store/runs.ts";
import { planJob } from "../synth/index.ts";
import {
  findJob,
  grantAll,
  grantDataKeys,
  operate,
  putValues,
  readLogs,
  readOnly,
  readOwners,
  startMachine,
} from "./access.ts";
import { configForPlanning, configJsonFor } from "./config.ts";
import { JobFunctions, memorySettings } from "./functions.ts";
import { createLogGroup } from "./logs.ts";
import { createMachine } from "./machine.ts";
import { requireStep } from "./names.ts";
import { checkNeighbours } from "./neighbours.ts";
import type { JobMachineOptions, JobMachineProps, OnEventOptions, SignalOnOptions, UpstreamJob } from "./props.ts";
import { type BehindAlarmOptions, createBehindAlarm, scheduleRules } from "./schedule.ts";
import { createStorage, type Storage } from "./storage.ts";
import { Triggers } from "./triggers.ts";
import { grantUpstream, upstreamOf, upstreamTables } from "./upstream.ts";

const ON_FIRST = { threshold: 1, evaluationPeriods: 1, treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING };

function checkOptions(job: Job, { type = "standard", stages = {}, retention }: JobMachineOptions): void {
  if (!isJob(job)) throw new UsageError("A JobMachine's `job` must be the result of job(name, pipeline).");
  if (type !== "standard" && type !== "express") {
    throw new UsageError(`The type of job "${job.name}" must be "standard" or "express", but it is "${type}".`);
  }
  if (job.schedule !== undefined) calendarOf(job);
  for (const name of Object.keys(stages)) requireStep(job, "stage", name);
  if (retention?.isUnresolved()) throw new UsageError(`The retention of job "${job.name}" cannot be a CDK token.`);
  if (retention) {
    const seconds = retention.toSeconds({ integral: false });
    requireNumber(`The retention of job "${job.name}", in seconds,`, seconds, 1, "whole number");
  }
}

function topStackOf(stack: Stack): Stack {
  return stack.nestedStackParent ? topStackOf(stack.nestedStackParent) : stack;
}

/** Deploys a job: a state machine, a Lambda function per stage, and a table and bucket for its checkpoints. */
export class JobMachine<Config = unknown> extends Construct {
  readonly jobName: string;
  readonly stateMachine: StateMachine;
  /** Holds runs and checkpoints. */
  readonly table: ITable;
  /** Holds values that are too large for a state or an item. */
  readonly bucket: IBucket;
  /** Where all the job's functions log. */
  readonly logGroup: ILogGroup;
  /** The function that opens and closes runs, joins lists, and runs maps, tests and taps. */
  readonly controlFunction: LambdaFunction;
  /** Receives the events that a rule of this job could not deliver or act on. */
  readonly deadLetterQueue: IQueue;
  readonly #job: Job;
  readonly #storage: Storage;
  readonly #stages: ReadonlyMap<string, LambdaFunction>;
  readonly #triggers: Triggers;
  readonly #upstream: readonly UpstreamJob[];

  constructor(scope: Construct, id: string, props: JobMachineProps<Config>) {
    super(scope, id);
    const { job, config = {} } = props as { readonly job: Job; readonly config?: unknown };
    checkOptions(job, props);
    const configJson = configJsonFor(this, config);
    const plan = planJob(job, configForPlanning(config));
    const retentionSeconds = props.retention?.toSeconds();
    this.#job = job;
    this.jobName = job.name;
    this.#upstream = upstreamOf(this, job, props.upstream);

    this.#storage = createStorage(this, job.name, props);
    checkNeighbours(this, this.#storage, limitsIn(plan.sites));
    this.table = this.#storage.table;
    this.bucket = this.#storage.bucket;
    this.logGroup = props.logGroup ?? createLogGroup(this, "Logs", props);

    const functions = new JobFunctions(this, plan, this.#storage, this.logGroup, props);
    this.#stages = functions.stages;
    this.controlFunction = functions.control;
    const machine = createMachine(this, plan, functions, this.#storage, { configJson, retentionSeconds }, props);
    this.stateMachine = machine.stateMachine;

    const deployment: Deployment = {
      stateMachineArn: this.stateMachine.stateMachineArn,
      tableName: this.table.tableName,
      bucketName: this.bucket.bucketName,
      type: props.type,
      retentionSeconds,
      upstream: upstreamTables(this.#upstream),
    };
    const { removalPolicy } = props;
    this.#triggers = new Triggers(this, "Triggers", {
      machine,
      deployment,
      functions,
      storage: this.#storage,
      removalPolicy,
    });
    this.deadLetterQueue = this.#triggers.deadLetterQueue;
    if (job.schedule) this.#triggers.onTicks(scheduleRules(job, this.runFinished()), this.#upstream);
    this.#triggers.sweepFor(job);
    this.#writeOutput({ ...deployment, logGroupName: this.logGroup.logGroupName, memoryMb: memorySettings(props) });
  }

  /** The function of a stage or callback, which has a role of its own: `bucket.grantRead(machine.stage("load"))`. */
  stage(name: string): LambdaFunction {
    const found = this.#stages.get(name);
    if (found) return found;
    requireStep(this.#job, "stage", name);
    throw new UsageError(`Stage "${name}" of job "${this.#job.name}" is not deployed: ifConfig chose another branch.`);
  }

  /** Starts a run for each EventBridge event that matches. */
  onEvent(id: string, options: OnEventOptions): Rule {
    return this.#triggers.onEvent(id, options);
  }

  /** Sends a signal to a `waitFor` for each EventBridge event that matches. */
  signalOn(id: string, options: SignalOnOptions): Rule {
    if (!signalSteps(this.#job).has(options.step)) throw new UsageError(noSuchSignal(this.#job, options.step));
    return this.#triggers.signalOn(id, options);
  }

  /** The pattern of the events that say a run of this deployment has ended so. Without a status, it means SUCCEEDED. */
  runFinished(...statuses: Exclude<RunStatus, "RUNNING">[]): EventPattern {
    const status = statuses.length > 0 ? statuses : ["SUCCEEDED"];
    return {
      source: [RUN_FINISHED.source],
      detailType: [RUN_FINISHED.detailType],
      detail: { stateMachineArn: [this.stateMachine.stateMachineArn], status },
    };
  }

  /** Allows starting runs, with `connect` and `start` or with Step Functions' own API, but not reading them. */
  grantStart(grantee: IGrantable): Grant {
    // Writing under an S3 Bucket Key needs Decrypt too.
    grantDataKeys(this.#storage, grantee);
    const stack = topStackOf(Stack.of(this));
    return grantAll(grantee, [
      findJob(stack),
      startMachine(this.stateMachine),
      putValues(this.#storage),
      readOwners(this.#storage),
    ]);
  }

  /** Allows listing, showing and awaiting runs, with their values and logs, and dry runs. It allows no change. */
  grantRead(grantee: IGrantable): Grant {
    for (const { encryptionKey } of [this.table, this.bucket]) encryptionKey?.grant(grantee, "kms:Decrypt");
    grantUpstream(grantee, this.#upstream);
    return grantAll(grantee, [
      findJob(topStackOf(Stack.of(this))),
      ...readOnly(this.stateMachine, this.#storage),
      readLogs(this.logGroup),
    ]);
  }

  /** Allows all that the client and the command line do: start, await, list, show, resume, stop, reply and signal. */
  grantOperate(grantee: IGrantable): Grant {
    grantDataKeys(this.#storage, grantee);
    grantUpstream(grantee, this.#upstream);
    return grantAll(grantee, [
      findJob(topStackOf(Stack.of(this))),
      ...operate(this.stateMachine, this.#storage),
      readLogs(this.logGroup),
    ]);
  }

  /** What a stage records with `context.metric(metricName, value)`. The statistic is the sum, unless given. */
  metric(stage: string, metricName: string, options?: cloudwatch.MetricOptions): cloudwatch.Metric {
    requireStep(this.#job, "stage", stage);
    const dimensionsMap = { job: this.#job.name, stage };
    return new cloudwatch.Metric({ namespace: "stepline", metricName, dimensionsMap, statistic: "Sum", ...options });
  }

  /** Executions that failed or timed out, plus the events that wait in the dead-letter queue. */
  metricFailures(options?: cloudwatch.MathExpressionOptions): cloudwatch.MathExpression {
    return new cloudwatch.MathExpression({
      label: `Failures of job ${this.#job.name}`,
      expression: "FILL(failed, 0) + FILL(timedOut, 0) + FILL(deadLetters, 0)",
      usingMetrics: {
        failed: this.stateMachine.metricFailed(),
        timedOut: this.stateMachine.metricTimedOut(),
        deadLetters: this.deadLetterQueue.metricApproximateNumberOfMessagesVisible(),
      },
      ...options,
    });
  }

  /** Adds an alarm that fires on any of `metricFailures`. Give it an action with `addAlarmAction`. */
  addFailureAlarm(options?: Partial<cloudwatch.CreateAlarmOptions>): cloudwatch.Alarm {
    return this.metricFailures().createAlarm(this, "FailureAlarm", {
      alarmDescription: `A run of job ${this.#job.name} failed, or an event is in its dead-letter queue.`,
      ...ON_FIRST,
      ...options,
    });
  }

  /** The failures that a succeeded run absorbed. The statistic is the most in any one run, unless given. */
  metricAbsorbedFailures(options?: cloudwatch.MetricOptions): cloudwatch.Metric {
    const dimensionsMap = { job: this.#job.name, stateMachineArn: this.stateMachine.stateMachineArn };
    return new cloudwatch.Metric({
      namespace: "stepline",
      metricName: ABSORBED_FAILURES,
      dimensionsMap,
      statistic: "Maximum",
      ...options,
    });
  }

  /** Adds an alarm that fires when a run succeeds with `threshold` absorbed failures or more, by default one. */
  addAbsorbedFailuresAlarm(options?: Partial<cloudwatch.CreateAlarmOptions>): cloudwatch.Alarm {
    return this.metricAbsorbedFailures().createAlarm(this, "AbsorbedFailuresAlarm", {
      alarmDescription: `A run of job ${this.#job.name} succeeded, but went on without work that failed.`,
      ...ON_FIRST,
      ...options,
    });
  }

  /** Adds an alarm that fires when a scheduled time has not succeeded `after` it came, or when ticks stop. */
  addBehindAlarm(options: BehindAlarmOptions = {}): cloudwatch.Alarm {
    calendarOf(this.#job);
    const { logGroup, stateMachine } = this;
    const { stateMachineArn } = stateMachine;
    return createBehindAlarm(this, { job: this.#job.name, logGroup, stateMachineArn }, options);
  }

  /** Writes where the job is, for `connect`. A nested stack's name is generated, so the output goes in the top one. */
  #writeOutput(deployment: Deployment): void {
    const top = topStackOf(Stack.of(this));
    const id = this.node.path.slice(top.node.path.length + 1);
    const output: DeploymentOutput = { steplineJob: this.#job.name, id, schedule: this.#job.schedule, ...deployment };
    const props = { description: `Where stepline finds job ${this.#job.name}`, value: top.toJsonString(output) };
    if (top === Stack.of(this)) new CfnOutput(this, "Deployment", props);
    else new CfnOutput(top, `${Names.uniqueId(this)}Deployment`, props);
  }
}
