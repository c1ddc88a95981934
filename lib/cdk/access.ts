// Who may do what. Every statement that stepline writes is here.

import { ArnFormat, Stack } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import type { StateMachine } from "aws-cdk-lib/aws-stepfunctions";
import type { Construct } from "constructs";
import type { Limit } from "../pipeline/limit.ts";
import { RUN_FINISHED } from "../store/events.ts";
import { limitPrefix } from "../store/limits.ts";
import {
  notesPartition,
  OWNER_ATTRIBUTE,
  RUNS_INDEX,
  TABLE_KEYS,
  WINDOW_ATTRIBUTES,
  waitingPartition,
  workingPartition,
} from "../store/schema.ts";
import type { Storage } from "./storage.ts";

/** Some actions on some resources. */
export interface Access {
  readonly actions: string[];
  readonly resources: string[];
  readonly conditions?: Record<string, Record<string, unknown>>;
}

function ownItems({ job }: Pick<Storage, "job">, actions: string[], resource: string): Access {
  const conditions = { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [`${job}#*`] } };
  return { actions, resources: [resource], conditions };
}

/** Storing a large value. */
export function putValues({ job, bucket }: Storage): Access {
  return { actions: ["s3:PutObject"], resources: [bucket.arnForObjects(`${job}/*`)] };
}

function onData(storage: Storage, itemActions: string[], valueActions: string[]): Access[] {
  const { job, table, bucket, ownBucket } = storage;
  return [
    ownItems(storage, itemActions, table.tableArn),
    { ...putValues(storage), actions: valueActions },
    // Without this, S3 answers AccessDenied for a value that is gone. A shared bucket's other keys stay hidden.
    {
      actions: ["s3:ListBucket"],
      resources: [bucket.bucketArn],
      conditions: ownBucket ? undefined : { StringLike: { "s3:prefix": `${job}/*` } },
    },
  ];
}

/** Reading and writing the job's runs, checkpoints and large values. */
export function useData(storage: Storage): Access[] {
  const itemActions = ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:Query"];
  return onData(storage, itemActions, ["s3:GetObject", "s3:PutObject"]);
}

/** Reading some attributes of the items in some partitions. */
function readAttributes(table: ITable, partitions: string[], attributes: readonly string[]): Access {
  const conditions = {
    "ForAllValues:StringLike": { "dynamodb:LeadingKeys": partitions },
    "ForAllValues:StringEquals": { "dynamodb:Attributes": [TABLE_KEYS.partition, TABLE_KEYS.sort, ...attributes] },
    // A request that names no attribute would get them all.
    StringEqualsIfExists: { "dynamodb:Select": "SPECIFIC_ATTRIBUTES" },
    Null: { "dynamodb:Attributes": "false" },
  };
  return { actions: ["dynamodb:GetItem"], resources: [table.tableArn], conditions };
}

/** Reading which execution owns a run, and nothing else about it. */
export function readOwners({ job, table }: Storage): Access {
  return readAttributes(table, [`${job}#*`], [OWNER_ATTRIBUTE]);
}

/** Reading which windows another job's scheduled runs have covered, and none of their values. */
export function readCoverage({ job, table }: Pick<Storage, "job" | "table">): Access[] {
  const notes = { "ForAllValues:StringEquals": { "dynamodb:LeadingKeys": [notesPartition(job)] } };
  return [
    { actions: ["dynamodb:GetItem", "dynamodb:Query"], resources: [table.tableArn], conditions: notes },
    readAttributes(table, [`${job}#????-??-??T??:??Z`], WINDOW_ATTRIBUTES),
    listRuns({ job, table }),
  ];
}

/** Deleting the tickets of queued runs and the notes of signals on their way, and no run or checkpoint. */
function dropWaiting({ job, table }: Storage): Access {
  const conditions = { "ForAllValues:StringEquals": { "dynamodb:LeadingKeys": [waitingPartition(job)] } };
  return { actions: ["dynamodb:DeleteItem"], resources: [table.tableArn], conditions };
}

/** Deleting the word that a Lambda is at work in a saga, and no run or checkpoint. */
export function dropWorking({ job, table }: Storage): Access {
  const conditions = { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [workingPartition(`${job}#*`)] } };
  return { actions: ["dynamodb:DeleteItem"], resources: [table.tableArn], conditions };
}

/** Taking and giving back the places of some limits, and of no others. */
export function useLimits({ table }: Storage, limits: readonly Limit[]): Access[] {
  const partitions = limits.map(({ name }) => `${limitPrefix(name)}*`);
  const conditions = { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": partitions } };
  const actions = ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"];
  return limits.length > 0 ? [{ actions, resources: [table.tableArn], conditions }] : [];
}

/** Listing the job's runs. */
export function listRuns(storage: Pick<Storage, "job" | "table">): Access {
  return ownItems(storage, ["dynamodb:Query"], `${storage.table.tableArn}/index/${RUNS_INDEX.name}`);
}

/** Grants the customer keys, if any, that `useData` needs. */
export function grantDataKeys({ table, bucket }: Storage, grantee: IGrantable): void {
  table.encryptionKey?.grant(grantee, "kms:Decrypt");
  bucket.encryptionKey?.grant(grantee, "kms:Decrypt", "kms:GenerateDataKey");
}

/** Publishing "Run Finished", and no other event. */
export function announceRuns(scope: Construct): Access {
  return {
    actions: ["events:PutEvents"],
    resources: [Stack.of(scope).formatArn({ service: "events", resource: "event-bus", resourceName: "default" })],
    // The key has a value for each entry of the call.
    conditions: {
      "ForAllValues:StringEquals": { "events:source": RUN_FINISHED.source },
      Null: { "events:source": "false" },
    },
  };
}

function arnUnder(machine: StateMachine, resource: "execution" | "mapRun", suffix: string): string {
  return machine.stack.formatArn({
    service: "states",
    resource,
    resourceName: machine.stateMachineName + suffix,
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });
}

/** Starting the machine. */
export function startMachine(machine: StateMachine): Access {
  const sync = machine.stateMachineType === "EXPRESS" ? ["states:StartSyncExecution"] : [];
  return { actions: ["states:StartExecution", ...sync], resources: [machine.stateMachineArn] };
}

/** Some actions on the machine's executions. */
export function onExecutions(machine: StateMachine, ...actions: string[]): Access {
  return { actions, resources: [arnUnder(machine, "execution", ":*")] };
}

/** Some actions on the child executions of the machine's Distributed Maps, whose labels all start with "list". */
function onChildren(machine: StateMachine, ...actions: string[]): Access {
  return { actions, resources: [arnUnder(machine, "execution", "/list*")] };
}

/** What a machine needs to run its own Distributed Maps. */
export function runLists(machine: StateMachine): Access[] {
  const watch = ["states:DescribeExecution", "states:StopExecution"];
  return [
    startMachine(machine),
    onExecutions(machine, ...watch),
    onChildren(machine, ...watch, "states:RedriveExecution"),
  ];
}

/** Ending the waits of the machine's executions, and of their children. */
function wakeRuns({ stateMachineArn }: StateMachine): Access {
  return { actions: ["states:SendTaskSuccess"], resources: [stateMachineArn, `${stateMachineArn}/list*`] };
}

/**
 * Waking the runs that wait in a line, and taking them out of it. Every Standard job has this, since the runs of an
 * earlier deploy may still be waiting, and they have only the rights of the present one.
 */
export function passTurns(machine: StateMachine, storage: Storage): Access[] {
  return [dropWaiting(storage), wakeRuns(machine)];
}

/** Reading the stack's outputs, where `connect` finds the job. */
export function findJob(stack: Stack): Access {
  return { actions: ["cloudformation:DescribeStacks"], resources: [stack.stackId] };
}

/** Reading what the job's functions have logged. */
export function readLogs({ logGroupArn }: ILogGroup): Access {
  return { actions: ["logs:FilterLogEvents"], resources: [logGroupArn] };
}

/** Listing runs, and following their executions. */
function watch(machine: StateMachine, storage: Storage): Access[] {
  const read = ["states:DescribeExecution", "states:GetExecutionHistory"];
  return [
    listRuns(storage),
    onExecutions(machine, ...read),
    onChildren(machine, ...read),
    { actions: ["states:ListExecutions"], resources: [arnUnder(machine, "mapRun", "/list*")] },
  ];
}

/** All that `stepline/client` and the command line do with a deployed job without changing it. */
export function readOnly(machine: StateMachine, storage: Storage): Access[] {
  return [...onData(storage, ["dynamodb:GetItem", "dynamodb:Query"], ["s3:GetObject"]), ...watch(machine, storage)];
}

/** All that `stepline/client` and the command line do with a deployed job. */
export function operate(machine: StateMachine, storage: Storage): Access[] {
  return [
    ...useData(storage),
    ...watch(machine, storage),
    startMachine(machine),
    onExecutions(machine, "states:StopExecution"),
    { actions: ["states:SendTaskFailure"], resources: [machine.stateMachineArn] },
    ...passTurns(machine, storage),
  ];
}

/** Adds to a grantee's own policy. */
export function grantAll(grantee: IGrantable, accesses: readonly Access[]): Grant {
  return accesses
    .map(({ actions, resources, conditions }) =>
      Grant.addToPrincipal({ grantee, actions, resourceArns: resources, conditions }),
    )
    .reduce((all, grant) => all.combine(grant));
}
