// How a test watches and steers the calls of a stage whose real bundle runs in a worker of the embedded cloud.
import type { Json } from "./encoding.ts";
import type { Failure } from "./failure.ts";

/** What `stepline/testing` adds to an invocation's payload. */
export interface Probe {
  /** The name of a BroadcastChannel that lasts as long as the invocation. */
  readonly channel: string;
  /** Whether each call waits for an answer. */
  readonly steered: boolean;
}

/** A call that is about to be made. */
export interface ProbeCall {
  readonly site: number;
  readonly runId: string;
  readonly item: readonly number[];
  readonly attempt: number;
  readonly idempotencyKey: string;
  readonly processingDate: Date;
  readonly window?: { readonly start: Date; readonly end: Date };
  readonly token?: string;
  /** Absent if the stage's schema made something that cannot be encoded. */
  readonly input?: Json;
}

/** What to do about a call. With no result and no failure, the real function runs. */
export interface ProbeAnswer {
  readonly result?: Json;
  readonly failure?: Failure;
  /** Ends the process, before the call or between it and its checkpoint. */
  readonly die?: "before" | "after";
}
