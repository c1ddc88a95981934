import { ArnFormat, Stack } from "aws-cdk-lib";
import { ManagedPolicy, Policy, PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { LogLevel, type LogOptions, StateMachine, StateMachineType } from "aws-cdk-lib/aws-stepfunctions";
import type { Construct } from "constructs";
import { isDistributed } from "../synth/flow.ts";
import { type Bindings, type Plan, synthesize } from "../synth/index.ts";
import { grantAll, onExecutions, passTurns, runLists } from "./access.ts";
import { definitionProps } from "./definition.ts";
import type { JobFunctions } from "./functions.ts";
import { createLogGroup } from "./logs.ts";
import type { JobMachineOptions } from "./props.ts";
import type { Storage } from "./storage.ts";
import { fillTasks } from "./tasks.ts";

// A function's ARN takes up to 130 characters of a managed policy's 6,144.
const FUNCTIONS_PER_POLICY = 40;

function createRole(scope: Construct): Role {
  const stack = Stack.of(scope);
  const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
  const anyMachine = stack.formatArn({ service: "states", resource: "stateMachine", resourceName: "*", arnFormat });
  const conditions = { ArnLike: { "aws:SourceArn": anyMachine }, StringEquals: { "aws:SourceAccount": stack.account } };
  return new Role(scope, "MachineRole", { assumedBy: new ServicePrincipal("states.amazonaws.com", { conditions }) });
}

/** Grants every version, since a run in flight calls earlier ones under the role's present policy. */
function grantVersions(role: Role, functions: readonly LambdaFunction[]): void {
  for (let from = 0; from < functions.length; from += FUNCTIONS_PER_POLICY) {
    const resources = functions.slice(from, from + FUNCTIONS_PER_POLICY).map(({ functionArn }) => `${functionArn}:*`);
    const statement = new PolicyStatement({ actions: ["lambda:InvokeFunction"], resources });
    if (from === 0) role.addToPrincipalPolicy(statement);
    // As the role's child, it is in place before the machine is.
    else new ManagedPolicy(role, `Functions${from}`, { roles: [role], statements: [statement] });
  }
}

function logOptions(scope: Construct, role: Role, job: string, options: JobMachineOptions): LogOptions | undefined {
  const { machineLogLevel: level = options.type === "express" ? LogLevel.ERROR : LogLevel.OFF } = options;
  if (level === LogLevel.OFF) return undefined;
  // Other prefixes use up an account-wide policy. The role's name is new each time the job is created, so a
  // group that was retained is not in the way.
  const name = `/aws/vendedlogs/states/${job}-${role.roleName}`;
  return { level, includeExecutionData: false, destination: createLogGroup(scope, "MachineLogs", options, name) };
}

/** The state machine, and the policies that name it, which its triggers must wait for. */
export interface Machine {
  readonly stateMachine: StateMachine;
  readonly policies: readonly Policy[];
}

/** Makes the state machine of a plan, with its role. */
export function createMachine(
  scope: Construct,
  plan: Plan,
  { control, stages }: JobFunctions,
  storage: Storage,
  bindings: Pick<Bindings, "configJson" | "retentionSeconds">,
  options: JobMachineOptions,
): Machine {
  const { type } = options;
  const role = createRole(scope);
  const definition = synthesize(plan, {
    ...bindings,
    type,
    // A version changes with its code, its variables and its layers, and this one has every map and test.
    code: control.currentVersion.functionArn,
    reservedConcurrency: (stage) =>
      options.stages?.[stage]?.reservedConcurrentExecutions ?? options.defaults?.reservedConcurrentExecutions,
    partition: Stack.of(scope).partition,
    tasks: fillTasks(plan, options.tasks ?? {}, role),
    functionArn: (step) =>
      (step === undefined ? control : (stages.get(step) as LambdaFunction)).currentVersion.functionArn,
  });
  grantVersions(role, [control, ...[...stages.keys()].sort().map((name) => stages.get(name) as LambdaFunction)]);
  const stateMachine = new StateMachine(scope, "StateMachine", {
    ...definitionProps(scope, definition),
    stateMachineType: type === "express" ? StateMachineType.EXPRESS : StateMachineType.STANDARD,
    role,
    logs: logOptions(scope, role, plan.job.name, options),
    tracingEnabled: options.tracing,
  });
  if (type === "express") return { stateMachine, policies: [] };

  // These name the machine, which depends on both roles, so they cannot be part of the roles.
  const describe = new Policy(scope, "ControlPolicy", { roles: [control.role as Role] });
  grantAll(describe, [onExecutions(stateMachine, "states:DescribeExecution"), ...passTurns(stateMachine, storage)]);
  if (!plan.states.some(isDistributed)) return { stateMachine, policies: [describe] };
  const lists = new Policy(scope, "ListPolicy", { roles: [role] });
  grantAll(lists, runLists(stateMachine));
  return { stateMachine, policies: [describe, lists] };
}
