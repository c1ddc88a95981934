import { errorLine, shorten, summaryIn } from "../pipeline/error-summary.ts";
import { type ErrorData, FatalError, StageError } from "../pipeline/errors.ts";
import { isRecoverable } from "../pipeline/semantics.ts";
import { decode, encode, type Json } from "./encoding.ts";

export { shorten };

/** An error as it is stored. */
export interface Failure extends Omit<ErrorData, "fields"> {
  /** The error's primitive own fields, encoded. Kept only while a handler may still ask for them. */
  readonly fields?: Json;
  /** Whether handlers are to let it pass. */
  readonly fatal?: true;
}

const LONGEST_MESSAGE = 16_000;
const LONGEST_FRAMES = 4000;
const OUR_FRAME = /stepline-runtime[\w-]*\.js|runtime[\\/]bootstrap\.cjs|[( ]node:/;
const LONGEST_FIELD = 4000;
const MOST_FIELD_BYTES = 16_000;

/** The `at ...` lines of a stack, without the message above them and without the runtime's own. */
export function framesOf(stack: string | undefined): string {
  return (stack?.match(/\n\s+at .*/g) ?? [])
    .filter((frame) => !OUR_FRAME.test(frame))
    .join("")
    .slice(0, LONGEST_FRAMES);
}

function storedFields(fields: ErrorData["fields"]): Json {
  let room = MOST_FIELD_BYTES;
  const fitting = Object.entries(fields)
    .map(([key, value]) => [key, typeof value === "string" ? shorten(value, LONGEST_FIELD) : value] as const)
    .sort(([, a], [, b]) => String(a).length - String(b).length)
    .filter(([key, value]) => {
      room -= key.length + String(value).length + 8;
      return room >= 0;
    });
  return encode(Object.fromEntries(fitting));
}

/** An error in a form that fits in an item. HTTP clients keep credentials in an error's fields, so those are opt-in. */
export function toFailure(error: StageError, keepFields = false): Failure {
  const { name, message, stack, fields, ...rest } = StageError.dataOf(error);
  return {
    ...rest,
    name,
    message: shorten(message, LONGEST_MESSAGE),
    stack: `${name}: ${shorten(message, 200)}${framesOf(stack)}`,
    ...(keepFields && { fields: storedFields(fields) }),
    ...(!isRecoverable(error) && { fatal: true }),
  };
}

/** What a log line says of a failure: a short message, and fields with its causes and the user's frames. */
export function loggedFailure(error: StageError, length: number): { message: string; fields: Record<string, unknown> } {
  const summary = summaryIn(StageError.dataOf(error));
  const fields = {
    error: { ...summary, message: shorten(summary.message, LONGEST_MESSAGE) },
    stack: framesOf(error.stack),
  };
  // Readers know the runtime's line by its form, "name: message".
  const message = summary.message.trim() ? summary.message : "(no message)";
  return { message: shorten(errorLine({ ...summary, message }), length), fields };
}

/** The error that was stored. */
export function fromFailure({ fatal, fields = {}, ...data }: Failure): StageError {
  const thrown = fatal && new FatalError(data.name, data.message);
  return new StageError({ ...data, fields: decode(fields) as ErrorData["fields"] }, thrown);
}

/** An error as Step Functions reports it. */
export interface ReportedError {
  readonly Error?: string;
  readonly Cause?: string;
}

/** The failure of a step, from Step Functions' report. A Lambda's cause is JSON; any other is plain text or empty. */
export function reportedFailure(report: ReportedError, stage: string, item: readonly number[] = []): Failure {
  const name = report.Error || "Error";
  let message = report.Cause || `"${stage}" failed with ${name}.`;
  let stack: string | undefined;
  try {
    const { errorMessage, trace } = JSON.parse(message);
    if (typeof errorMessage === "string") message = errorMessage;
    if (Array.isArray(trace)) stack = trace.join("\n");
  } catch {}
  if (name === "Runtime.OutOfMemory") {
    message += " Give the stage more with its memoryMb option, or the function more with the JobMachine's memorySize.";
  }
  return {
    name,
    message: shorten(message, LONGEST_MESSAGE),
    stack,
    stage,
    ...(item.length > 0 && { item }),
    classes: [name, "Error"],
  };
}
