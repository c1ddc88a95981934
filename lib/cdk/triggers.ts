import { Duration, type RemovalPolicy, Stack } from "aws-cdk-lib";
import { type EventPattern, Rule, type RuleProps, Schedule } from "aws-cdk-lib/aws-events";
import { PolicyStatement, type Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import type { Deployment } from "../client/deployment.ts";
import { needsSweeps } from "../client/sharing/waits.ts";
import { type EventPath, TRIGGER_VARIABLE, type Trigger, type TriggerSettings } from "../client/trigger.ts";
import { UsageError } from "../pipeline/errors.ts";
import type { Job } from "../pipeline/job.ts";
import { announceRuns, grantAll, listRuns, onExecutions, passTurns, startMachine } from "./access.ts";
import type { JobFunctions } from "./functions.ts";
import type { Machine } from "./machine.ts";
import type { OnEventOptions, SignalOnOptions, UpstreamJob } from "./props.ts";
import { removalOf } from "./removal.ts";
import type { Storage } from "./storage.ts";
import { attachUpstream } from "./upstream.ts";

const EVENTBRIDGE = "events.amazonaws.com";
const PATH_SEGMENT = /\.([^.[\]*\s]+)|\[(\d+)\]|\["([^"\\]*)"\]|\['([^'\\]*)'\]/g;

function parsePath(option: string, path: string): EventPath {
  if (typeof path === "string" && path.startsWith("$") && path.replace(PATH_SEGMENT, "") === "$") {
    return [...path.matchAll(PATH_SEGMENT)].map(([, key, index, ...quoted]) =>
      index ? Number(index) : ((key ?? quoted[0] ?? quoted[1]) as string),
    );
  }
  throw new UsageError(
    `${option} must be a path to one field, such as $.detail.items[0].id or $.detail["a.b"], but it is "${path}".`,
  );
}

/** What a job's triggers start and watch. */
export interface TriggersProps {
  readonly machine: Machine;
  readonly deployment: Deployment;
  readonly functions: JobFunctions;
  readonly storage: Storage;
  readonly removalPolicy: RemovalPolicy | undefined;
}

/** A job's EventBridge rules. Each has a function of its own; they share code, a role and a dead-letter queue. */
export class Triggers extends Construct {
  readonly deadLetterQueue: Queue;
  readonly #props: TriggersProps;
  readonly #role: Role;

  constructor(scope: Construct, id: string, props: TriggersProps) {
    super(scope, id);
    this.#props = props;
    const { stateMachine } = props.machine;
    const isStandard = props.deployment.type !== "express";
    this.deadLetterQueue = new Queue(this, "DeadLetters", {
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
      retentionPeriod: Duration.days(14),
      removalPolicy: removalOf(props),
    });
    // One statement for all rules, because a queue's policy is too small for one each.
    const anyRule = Stack.of(this).formatArn({ service: "events", resource: "rule", resourceName: "*" });
    this.deadLetterQueue.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal(EVENTBRIDGE)],
        actions: ["sqs:SendMessage"],
        resources: [this.deadLetterQueue.queueArn],
        conditions: { ArnLike: { "aws:SourceArn": anyRule } },
      }),
    );
    this.#role = props.functions.createRole(this, [
      startMachine(stateMachine),
      onExecutions(stateMachine, "states:DescribeExecution", "states:GetExecutionHistory"),
      announceRuns(this),
      ...(isStandard ? passTurns(stateMachine, props.storage) : []),
    ]);
    // Express executions publish no status events.
    if (isStandard) this.#add("Endings", { kind: "ending" }, { eventPattern: this.#endings() });
  }

  /** Adds a rule whose events each start a run. */
  onEvent(id: string, options: OnEventOptions): Rule {
    const { eventPattern, eventBus, input = "$", runId = "$.id", retryAttempts } = options;
    const trigger: Trigger = {
      kind: "event",
      rule: id,
      input: parsePath(`The input of rule "${id}"`, input),
      runId: parsePath(`The runId of rule "${id}"`, runId),
    };
    return this.#add(`On-${id}`, trigger, { eventPattern, eventBus }, retryAttempts);
  }

  /** Adds a rule whose events each send a signal. */
  signalOn(id: string, options: SignalOnOptions): Rule {
    const { step, eventPattern, eventBus, key, value = "$", retryAttempts } = options;
    const trigger: Trigger = {
      kind: "signal",
      rule: id,
      step,
      key: parsePath(`The key of rule "${id}"`, key),
      value: parsePath(`The value of rule "${id}"`, value),
    };
    return this.#add(`Signal-${id}`, trigger, { eventPattern, eventBus }, retryAttempts);
  }

  /** Adds rules whose events each move the job's schedule on. */
  onTicks(rules: Record<string, RuleProps>, upstream: readonly UpstreamJob[]): void {
    grantAll(this.#role, [listRuns(this.#props.storage)]);
    attachUpstream(this.#role, upstream);
    for (const [id, when] of Object.entries(rules)) this.#add(id, { kind: "tick" }, when);
  }

  /** Adds the sweep, if a job has waits that it looks after. */
  sweepFor(job: Job): void {
    if (needsSweeps(job) && this.#props.deployment.type !== "express")
      this.#add("Sweep", { kind: "sweep" }, { schedule: Schedule.cron({ minute: "*" }) });
  }

  /** The executions that have failed, timed out or been stopped. */
  #endings(): EventPattern {
    return {
      source: ["aws.states"],
      detailType: ["Step Functions Execution Status Change"],
      detail: {
        stateMachineArn: [this.#props.deployment.stateMachineArn],
        status: ["FAILED", "TIMED_OUT", "ABORTED"],
      },
    };
  }

  /** Adds a rule, by pattern or schedule, and the function that handles its events as `trigger` says. */
  #add(id: string, trigger: Trigger, when: RuleProps, retryAttempts?: number): Rule {
    const { deployment, functions, machine } = this.#props;
    const scope = new Construct(this, id);
    const settings: TriggerSettings = { trigger, deployment };
    const handler = functions.createTrigger(scope, {
      role: this.#role,
      environment: { [TRIGGER_VARIABLE]: Stack.of(this).toJsonString(settings) },
      // The rule's queue gets only what never reached Lambda. This gets what the handler threw on.
      deadLetterQueue: this.deadLetterQueue,
      retryAttempts,
      // A month's window holds 44,000 runs of an upstream job that runs each minute, and a tick reads them all.
      ...(trigger.kind === "tick" && deployment.upstream && { timeout: Duration.minutes(15) }),
    });
    // The next tick makes up for a lost one, such as the one that a new rule sends before it may invoke its function.
    const deadLetterConfig =
      trigger.kind === "tick" || trigger.kind === "sweep" ? undefined : { arn: this.deadLetterQueue.queueArn };
    const target = { arn: handler.functionArn, deadLetterConfig };
    const rule = new Rule(scope, "Rule", { ...when, targets: [{ bind: () => target }] });
    rule.node.addDependency(this.deadLetterQueue, ...machine.policies);
    handler.addPermission("Rule", { principal: new ServicePrincipal(EVENTBRIDGE), sourceArn: rule.ruleArn });
    return rule;
  }
}
