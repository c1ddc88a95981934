import type { CreateTableCommandInput } from "@aws-sdk/client-dynamodb";
import type { PutEventsRequestEntry } from "@aws-sdk/client-eventbridge";
import type { HistoryEvent } from "@aws-sdk/client-sfn";
import type { Usage } from "../../client/prices.ts";
import type { Probe, Report } from "../bootstrap/messages.ts";
import type { Clock, ClockOptions } from "../clock.ts";

export type { Report };

/** Options of `startCloud`. */
export interface CloudOptions extends ClockOptions {
  /** Where tables, blobs and finished executions are kept. Default: nothing outlives `close()`. */
  readonly stateDir?: string;
  /** Where V8's compiled form of large scripts is kept. Clouds may share it. Default: with the other state. */
  readonly codeCacheDir?: string;
  /** Called once if another cloud holds `stateDir`, before waiting for it. */
  readonly onWaiting?: () => void;
  /**
   * Called when a cloud without this hook wants `stateDir`. The holder is then to close at once, and the other says
   * nothing of waiting. Default: the other waits for as long as this one is open.
   */
  readonly onWanted?: () => void;
  /** Each line that a function writes to stdout or stderr. Default: dropped. */
  readonly onLog?: (functionName: string, line: string) => void;
  /** What a function has used, when it has loaded and after each invocation that it survives. */
  readonly onReport?: (functionName: string, report: Report) => void;
  /** Each entry sent to EventBridge. */
  readonly onEvent?: (entry: PutEventsRequestEntry) => void;
  /** Each history event, with the ARN of the execution or Distributed Map's child that it belongs to. */
  readonly onHistory?: (executionArn: string, event: HistoryEvent) => void;
  /** Fault hooks. They are looked up on every call, so a test may swap them as it goes. */
  readonly intercept?: Intercept;
}

/** Runs an invocation that a hook has intercepted. */
export type Proceed = (payload?: unknown, probe?: Probe) => Promise<unknown>;

/** Hooks that stand between a caller and a service. Throw one of `faults` to fail the call. */
export interface Intercept {
  /** Wraps each invocation. `proceed` runs the function, on another payload if given one, and returns its result. */
  invoke?(functionName: string, payload: unknown, proceed: Proceed): Promise<unknown>;
  /** Wraps each request to the endpoint. `proceed` may be called late, even after the caller has died. */
  request?(request: AwsRequest, proceed: () => Promise<AwsResponse>): Promise<AwsResponse>;
}

/** One call to the endpoint. */
export interface AwsRequest {
  readonly service: "dynamodb" | "s3" | "states" | "events" | "logs" | "stepline";
  /** Such as `PutItem`. */
  readonly operation: string;
  /** The command's input. For S3 it is `{ Bucket, Key, Body, Range, IfNoneMatch }`. */
  readonly body: Record<string, unknown>;
  /** The function that made the call, or undefined for any other client. */
  readonly functionName: string | undefined;
  /** Ends the calling sandbox, whose invocation fails with `Runtime.ExitError`. Does nothing for other clients. */
  killCaller(): Promise<void>;
}

/** The endpoint's answer, which is an error from status 400 up. */
export interface AwsResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | Uint8Array;
}

/** A Lambda function made from a folder of code. */
export interface FunctionSpec {
  readonly name: string;
  /** The bundle's folder, whose index.js exports `handler`. */
  readonly directory: string;
  /** In real time. Default: 3,000, as on Lambda. */
  readonly timeoutMs?: number;
  /** What it is told that it has, and is billed for. Default: 1,024. */
  readonly memoryMb?: number;
  /** The resident memory above which it is ended. Default: `memoryMb`. */
  readonly memoryLimitMb?: number;
  /** Added to Lambda's variables and to this process's `AWS_` ones. */
  readonly environment?: Readonly<Record<string, string>>;
  /** Gives it this process's working folder and all its variables. Default: false. */
  readonly seesHost?: boolean;
  /** The folders of the packages that it can import besides its own, by name. Default: none. */
  readonly layer?: Readonly<Record<string, string>>;
}

/** A state machine. */
export interface MachineSpec {
  readonly name: string;
  /** JSONata-mode ASL, as an object or as JSON text. */
  readonly definition: object | string;
  /** Default: `STANDARD`. */
  readonly type?: "STANDARD" | "EXPRESS";
}

/** What a machine's rules do. */
export interface MachineRules {
  /** Called after each of `waitsMs` when an execution has ended without success, until it gives true. */
  onEnded(execution: ExecutionDescription, isLastTry: boolean): Promise<boolean>;
  readonly waitsMs: readonly number[];
  /** Called once a minute, and once for any longer jump of virtual time. True means that runs wait for the next call. */
  readonly onMinute?: () => Promise<boolean>;
}

/** An execution as DescribeExecution gives it, with dates in epoch milliseconds. */
export interface ExecutionDescription {
  readonly executionArn: string;
  readonly stateMachineArn: string;
  readonly name: string;
  readonly status: "RUNNING" | "SUCCEEDED" | "FAILED" | "TIMED_OUT" | "ABORTED";
  readonly startDate: number;
  readonly stopDate?: number;
  /** JSON text. */
  readonly input: string;
  /** JSON text. */
  readonly output?: string;
  readonly error?: string;
  readonly cause?: string;
  readonly redriveCount: number;
}

/** A way to reach a cloud, in this process or another. */
export interface CloudConnection {
  /** One loopback URL for DynamoDB, S3 (path style), Step Functions, EventBridge and CloudWatch Logs. */
  readonly endpoint: string;
  /** Dummy keys. The endpoint refuses an access key id that does not start with this one. */
  readonly credentials: { readonly accessKeyId: string; readonly secretAccessKey: string };
  /** What a top-level execution and its children have used so far. */
  usage(executionArn: string): Promise<Usage>;
  /** Lets go of the cloud. If this process holds it, executions still running end as `Stepline.Interrupted`. */
  close(): Promise<void>;
}

/** A small AWS in this process. */
export interface EmbeddedCloud extends CloudConnection {
  readonly clock: Clock;
  /** Creates the table unless it exists. */
  createTable(input: CreateTableCommandInput): Promise<void>;
  /** Returns the ARN of a version pinned to the bundle as it is now. An unchanged function keeps its version. */
  deployFunction(spec: FunctionSpec): string;
  /** Deploys a function that runs in this process, and returns its ARN. */
  deployHandler(name: string, handler: (payload: unknown) => unknown): string;
  /** Creates or updates a machine and returns its ARN. Throws `DefinitionError` for what the runner cannot run. */
  deployMachine(spec: MachineSpec): string;
  /** Sets or replaces the rules of a machine. */
  deployRules(stateMachineArn: string, rules: MachineRules): void;
  /** Says in which order functions are likely to be invoked, so that each can be started ahead of its turn. */
  prewarm(functionArns: readonly string[]): void;
  /** Invokes a function. Rejects with a `StatesError` that has the Error and Cause a Task would see. */
  invoke(functionArn: string, payload: unknown): Promise<unknown>;
  /** Resolves when the execution, Standard or Express, has ended. */
  finished(executionArn: string): Promise<ExecutionDescription>;
  /** Resolves when no invocation is in flight, not even one that has outlived its execution. */
  drain(): Promise<void>;
}
