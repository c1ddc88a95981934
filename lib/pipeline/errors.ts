/** A mistake in how stepline was called or a pipeline was defined. The message says how to put it right. */
export class UsageError extends Error {
  override name = "UsageError";
}

/** Ends a run at once: no `withRetry`, `orElse` or `onFailure` sees it, because none of them could help. */
export class FatalError extends Error {
  constructor(name: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = name;
  }
}

/** An error of ours that handlers see like any error of a stage, and can match by name. */
export function namedError(name: string, message: string): Error {
  return Object.assign(new Error(message), { name });
}

/** Any class of errors, whatever its constructor takes. */
export type ErrorClass = abstract new (...args: never[]) => Error;

/** A failure as plain data, which can cross from one Lambda to another. */
export interface ErrorData {
  readonly name: string;
  readonly message: string;
  readonly stage: string;
  readonly item?: readonly number[];
  readonly stack?: string;
  /** The names of the error's class and of its ancestors. */
  readonly classes: readonly string[];
  readonly fields: Readonly<Record<string, unknown>>;
}

const RESERVED_FIELDS = new Set(["name", "message", "stack", "stage", "item", "cause", "is", "data", "__proto__"]);

function describeThrown(thrown: unknown): Omit<ErrorData, "stage" | "item"> {
  if (typeof thrown !== "object" || thrown === null) {
    return { name: "Error", message: String(thrown), classes: ["Error"], fields: {} };
  }
  const classes: string[] = [];
  for (let proto = Object.getPrototypeOf(thrown); proto && proto !== Object.prototype; ) {
    classes.push(String(proto.constructor?.name));
    proto = Object.getPrototypeOf(proto);
  }
  const { name, message, stack } = thrown as Partial<Error>;
  const fields = Object.entries(thrown).filter(
    ([key, value]) => !RESERVED_FIELDS.has(key) && Object(value) !== value && typeof value !== "symbol",
  );
  return {
    name: typeof name === "string" && name ? name : "Error",
    message: typeof message === "string" ? message : "An object without a message was thrown.",
    stack: typeof stack === "string" ? stack : undefined,
    classes,
    fields: Object.fromEntries(fields),
  };
}

/** What `onFailure` receives, in process and deployed: the error's name, message and primitive own fields. */
export class StageError extends Error {
  [field: string]: unknown;
  /** The stage that failed, or a description such as "map after parse". */
  readonly stage: string;
  /** Inside lists, the item's indices, outermost first. */
  readonly item?: readonly number[];
  readonly #data: ErrorData;
  readonly #thrown: unknown;

  constructor(data: ErrorData, thrown?: unknown) {
    super(data.message);
    Object.assign(this, data.fields);
    this.name = data.name;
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
  static from(thrown: unknown, stage: string, item: readonly number[]): StageError {
    if (thrown instanceof StageError) return thrown;
    return new StageError({ ...describeThrown(thrown), stage, item: item.length ? item : undefined }, thrown);
  }

  /** The failure as plain data. */
  static dataOf(error: StageError): ErrorData {
    return error.#data;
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
