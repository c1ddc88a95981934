// What the embedded cloud and the bootstrap in each of its sandboxes say to each other, as lines of JSON.
import type { Json } from "../../store/encoding.ts";
import type { Failure } from "../../store/failure.ts";

/** The sandbox's descriptors of the two pipes. */
export const FROM_SANDBOX_FD = 3;
export const TO_SANDBOX_FD = 4;

/** The first message to a sandbox. */
export interface Init {
  readonly kind: "init";
  readonly directory: string;
  readonly codeCacheDir: string;
  /** The part of Lambda's context that every invocation shares. */
  readonly context: object;
  readonly endpoint: string;
  readonly accessKeyId: string;
  readonly hostId: string;
  /** How far the cloud's clock is ahead, if `Date` is to follow it. */
  readonly clockOffset: number | undefined;
  readonly isVirtualTime: boolean;
}

/** A call of a step's function that is about to be made. */
export interface ProbeCall {
  readonly site: number;
  readonly runId: string;
  readonly item: readonly number[];
  readonly attempt: number;
  readonly idempotencyKey: string;
  /** This and the window are in milliseconds since the epoch. */
  readonly processingDate: number;
  readonly windowStart?: number;
  readonly token?: string;
  /** Absent if the stage's schema made something that cannot be encoded. */
  readonly input?: Json;
  /** The JSON of the stage's needs, if the call waits for its answer. */
  readonly needs?: string;
}

/** What to do about a call. With no result and no failure, the real function runs. */
export interface ProbeAnswer {
  readonly result?: Json;
  readonly failure?: Failure;
  /** Ends the process, before the call or between it and its checkpoint. */
  readonly die?: "before" | "after";
}

/** Watches the calls of one invocation. In the mode "stub", each call waits for its answer and does as that says. */
export interface Probe {
  readonly mode: "spy" | "stub";
  onCall(call: ProbeCall): Promise<ProbeAnswer>;
}

/** A DynamoDB request. */
export interface TableRequest {
  readonly operation: string;
  readonly body: string;
  readonly peakMb: number;
}

/** The table's answer. There is none if the request must go over HTTP. */
export type TableAnswer = { readonly status: number; readonly body: string } | undefined;

/** What a sandbox may ask the cloud. `idle` lets virtual time jump, until the sandbox next has something to say. */
export type Question =
  | ({ readonly kind: "table" } & TableRequest)
  | ({ readonly kind: "call" } & ProbeCall)
  | { readonly kind: "idle"; readonly ms: number };

/** What a sandbox says of itself when it has loaded, and after each invocation. */
export interface Report {
  /** The most memory that it has ever had resident. */
  readonly peakMb: number;
  /** The longest call of a step's function in this invocation. */
  readonly longestCallMs: number;
}

/** A message from a sandbox. A question with no `id` wants no answer. */
export type FromSandbox =
  | (Question & { readonly id?: number })
  | { readonly kind: "log"; readonly stream: "stdout" | "stderr"; readonly text: string }
  | { readonly kind: "utilization"; readonly share: number }
  | (Report & { readonly kind: "result"; readonly text: string })
  | (Report & {
      readonly kind: "error" | "fatal";
      readonly errorType: string;
      readonly errorMessage: string;
      readonly trace: readonly string[];
    });

/** An invocation, for a sandbox that has loaded its function. */
export interface Invoke {
  readonly kind: "invoke";
  readonly payload: string;
  readonly awsRequestId: string;
  /** In real time. */
  readonly deadline: number;
  readonly probe: Probe["mode"] | undefined;
}

/** A message to a sandbox. */
export type ToSandbox =
  | Init
  | Invoke
  | { readonly kind: "clock"; readonly offset: number }
  | { readonly kind: "measure"; readonly ms: number }
  | { readonly kind: "answer"; readonly id: number; readonly answer: unknown };
