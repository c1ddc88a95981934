import { isDeepStrictEqual } from "node:util";
import { type ErrorSummary, fieldOf, summarize } from "./error-summary.ts";

/** A mistake in how stepline was called or a pipeline was defined. The message says how to put it right. */
export class UsageError extends Error {
  // Errors are matched by the names of their classes, which minifying the runtime would change.
  static override readonly name = "UsageError";
  override name = "UsageError";
}

/** Ends a run at once: no `withRetry`, `orElse` or `onFailure` sees it, because none of them could help. */
export class FatalError extends Error {
  static override readonly name = "FatalError";

  constructor(name: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = name;
  }
}

/** An error of ours that handlers see like any error of a stage, and can match by name. */
export function namedError(name: string, message: string, options?: ErrorOptions): Error {
  return Object.assign(new Error(message, options), { name });
}

/** Any class of errors, whatever its constructor takes. */
export type ErrorClass = abstract new (...args: never[]) => Error;

/** A failure as plain data, which can cross from one Lambda to another. */
export interface ErrorData extends ErrorSummary {
  readonly stage: string;
  readonly item?: readonly number[];
  readonly stack?: string;
  /** The names of the error's class and of its ancestors. */
  readonly classes: readonly string[];
  /** Whether a retry's policy takes the error, where the names in `classes` would mislead. See `misleadingNames`. */
  readonly verdicts?: Readonly<Record<string, boolean>>;
  /** What the `retryAfterMs` of those policies gave. See `askedDelays`. */
  readonly delays?: Readonly<Record<string, number>>;
  readonly fields: Readonly<Record<string, unknown>>;
}

type Judge = (data: ErrorData) => Pick<ErrorData, "verdicts" | "delays">;

const RESERVED_FIELDS = new Set(["name", "message", "stack", "stage", "item", "cause", "is", "data", "__proto__"]);

function describeThrown(thrown: unknown): Omit<ErrorData, "stage" | "item"> {
  if (typeof thrown !== "object" || thrown === null) {
    return { ...summarize(thrown), classes: ["Error"], fields: {} };
  }
  const classes: string[] = [];
  for (let proto = Object.getPrototypeOf(thrown); proto && proto !== Object.prototype; ) {
    classes.push(String(proto.constructor?.name));
    proto = Object.getPrototypeOf(proto);
  }
  const stack = fieldOf(thrown, "stack");
  const fields = Object.keys(thrown)
    .map((key) => [key, fieldOf(thrown, key)] as const)
    .filter(([key, value]) => !RESERVED_FIELDS.has(key) && Object(value) !== value && typeof value !== "symbol");
  return {
    ...summarize(thrown),
    stack: typeof stack === "string" ? stack : undefined,
    classes,
    fields: Object.fromEntries(fields),
  };
}

/** A cause of a `StageError`, or one of the errors that it gathers. It has no other fields. */
export interface InnerError extends Error {
  readonly code?: string | number;
  readonly cause?: InnerError;
  readonly errors?: readonly InnerError[];
}

/** Gives an error what a summary has. As on built-in errors, `cause` and `errors` are not enumerable. */
function restore(error: Error, { name, code, cause, errors }: ErrorSummary): InnerError {
  const inner = (summary: ErrorSummary): InnerError =>
    Object.assign(restore(new Error(summary.message), summary), { stack: `${summary.name}: ${summary.message}` });
  for (const [key, value] of Object.entries({ cause: cause && inner(cause), errors: errors?.map(inner) })) {
    if (value) Object.defineProperty(error, key, { value, writable: true, configurable: true });
  }
  return Object.assign(error, { name }, code !== undefined && { code }) as InnerError;
}

/** What `onFailure` receives, in process and deployed: the error's name, message, causes and primitive own fields. */
export class StageError extends Error {
  static override readonly name = "StageError";
  [field: string]: unknown;
  /** The stage that failed, or a description such as "map after parse". */
  readonly stage: string;
  /** Inside lists, the item's indices, outermost first. */
  readonly item?: readonly number[];
  declare readonly cause?: InnerError;
  /** The errors that it gathers, as an `AggregateError` does. */
  declare readonly errors?: readonly InnerError[];
  readonly #data: ErrorData;
  readonly #thrown: unknown;

  constructor(data: ErrorData, thrown?: unknown) {
    super(data.message);
    Object.assign(restore(this, data), data.fields);
    this.stack = data.stack ?? `${data.name}: ${data.message}`;
    this.stage = data.stage;
    this.item = data.item;
    this.#data = data;
    this.#thrown = thrown;
  }

  /** Whether the error was of this class or a subclass. Classes are compared by name. */
  is(errorClass: ErrorClass): boolean {
    return this.#data.classes.includes(errorClass.name);
  }

  /** Attributes whatever was thrown to a stage. A failure that is thrown again keeps its first attribution. */
  static from(thrown: unknown, stage: string, item: readonly number[], judge?: Judge): StageError {
    if (thrown instanceof StageError) return thrown;
    const data = { ...describeThrown(thrown), stage, item: item.length ? item : undefined };
    const { verdicts, delays } = judge?.(data) ?? {};
    return new StageError({ ...data, ...(verdicts && { verdicts }), ...(delays && { delays }) }, thrown);
  }

  /** The failure as plain data. */
  static dataOf(error: StageError): ErrorData {
    return error.#data;
  }

  /** A key that was added to the error or changed, and that its data therefore lacks. */
  static changedKey(error: StageError): string | undefined {
    const fresh = new StageError(error.#data);
    const differs = (key: string): boolean => key !== "stack" && !isDeepStrictEqual(error[key], fresh[key]);
    return Reflect.ownKeys(error)
      .find((key) => typeof key === "symbol" || differs(key))
      ?.toString();
  }

  /** The very object that was thrown, if that happened in this process. */
  static thrownOf(error: StageError): unknown {
    return error.#thrown;
  }
}

/** Like `typeof`, but it tells null and arrays from objects. */
export function kindOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/** Refuses options that are not an object, or that hold a name which would otherwise be silently ignored. */
export function requireOptions(owner: string, options: unknown, known: readonly string[]): void {
  const expected = `Its options are { ${known.join(", ")} }.`;
  if (kindOf(options) !== "object") throw new UsageError(`${owner} got ${kindOf(options)} for options. ${expected}`);
  const unknown = Object.keys(options as object).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new UsageError(`${owner} has no option "${unknown}". ${expected}`);
}

/** Refuses a number outside the range of an option. */
export function requireNumber(option: string, value: unknown, least: number, kind: "whole number" | "number"): void {
  const valid = kind === "number" ? Number.isFinite(value) : Number.isInteger(value);
  if (valid && (value as number) >= least) return;
  const got = typeof value === "string" ? `the string "${value}"` : String(value);
  throw new UsageError(`${option} must be a ${kind} of at least ${least}, but it is ${got}.`);
}
