// The envelope, `{ "$stepline": ... }`, marks what enters or leaves a machine as more than plain JSON.
import { FatalError } from "../pipeline/errors.ts";
import type { Ref } from "./blobs.ts";
import { encode, type Json, MARK } from "./encoding.ts";

/** A request to start or resume a run. */
export interface StartRequest {
  readonly runId: string;
  /** Absent in a resume, which takes the input of the first start. */
  readonly input?: Ref;
  readonly processingDate?: number;
  readonly windowStart?: number;
  /** Reruns these stages and everything after them. */
  readonly from?: string | readonly string[];
  /** Goes past the problems with these steps. */
  readonly accept?: readonly string[];
  /** Tries again the items whose failure was tolerated or handled. */
  readonly repair?: boolean;
  /** Reruns every step. */
  readonly rerun?: boolean;
  /** Set by a resume that nobody has just asked for, which leaves a stopped run alone. */
  readonly unlessStopped?: boolean;
  /** Set by triggers, whose duplicates are dropped and logged instead of refused. */
  readonly triggered?: boolean;
}

/** The most that a request or reply holds of a value. */
export const ENVELOPE_INLINE_BYTES = 64 * 1024;

const LONGEST_RUN_ID = 200;

/** Whether a request asks for finished work to be done again. */
export function runsWorkAgain({ from = [], rerun, repair }: Omit<StartRequest, "runId">): boolean {
  return [from].flat().length > 0 || rerun === true || repair === true;
}

/** Puts something in the envelope. */
export function wrap(content: object): Json {
  return { [MARK]: content as Json };
}

/** What is in the envelope, or undefined for plain JSON. */
export function unwrap<Content>(json: Json): Content | undefined {
  const isEnvelope = typeof json === "object" && json !== null && Object.keys(json).join() === MARK;
  return isEnvelope ? ((json as Record<string, Json>)[MARK] as Content) : undefined;
}

/** Why a run id cannot be used, if it cannot. */
export function runIdProblem(runId: unknown): string | undefined {
  const valid = typeof runId === "string" && runId && runId.length <= LONGEST_RUN_ID && !/[\p{Cc}\p{Cs}]/u.test(runId);
  if (valid) return undefined;
  return `A run id is 1 to ${LONGEST_RUN_ID} characters on one line, but it is ${JSON.stringify(runId)?.slice(0, 300)}.`;
}

/** The request in an execution's input. Plain JSON is the job's input, and the execution's name is then the run id. */
export function startRequestOf(input: Json, executionName: string): StartRequest {
  const request = unwrap<StartRequest | null>(input);
  if (request === undefined) return { runId: executionName, input: { value: encode(input) } };
  const problem = runIdProblem(request?.runId);
  if (problem)
    throw new FatalError("InvalidStart", `An input whose only key is "${MARK}" is a start request. ${problem}`);
  return request as StartRequest;
}

/** The value in a callback's reply, which is ours or plain JSON from whoever holds the token. */
export function replyOf(reply: Json): Ref {
  return unwrap<{ reply?: Ref } | null>(reply)?.reply ?? { value: encode(reply) };
}
