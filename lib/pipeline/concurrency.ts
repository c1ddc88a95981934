// How many runs of a job may go on at once, and which of them count against each other.
import { summarize } from "./error-summary.ts";
import { kindOf, namedError, requireNumber, requireOptions, UsageError } from "./errors.ts";
import { functionOf } from "./step.ts";

/** A bound on a job's runs. The excess is queued, oldest first. */
export interface Concurrency<In = never> {
  /** The most runs at once, for each key. From 1 to 250. */
  readonly limit: number;
  /** Runs count against each other only if this gives the same string. @default all runs do */
  readonly key?: (input: In) => string;
}

// One table item names all the holders, and must stay under 400 KB with the longest run ids.
const MOST_RUNS = 250;
const LONGEST_KEY = 200;

/** Refuses a `concurrency` option that is not one. */
export function requireConcurrency(job: string, concurrency: Concurrency | undefined): void {
  if (concurrency === undefined) return;
  requireOptions(`The concurrency of job "${job}"`, concurrency, ["limit", "key"]);
  const { limit, key } = concurrency;
  const option = `The concurrency limit of job "${job}"`;
  requireNumber(option, limit, 1, "whole number");
  if (limit > MOST_RUNS) throw new UsageError(`${option} is at most ${MOST_RUNS}, but it is ${limit}.`);
  if (key !== undefined) functionOf(`The concurrency key of job "${job}"`, key);
}

/** A key of runs or of signals, or a `ValidationError` that says why it cannot be one. */
export function checkKey(subject: string, key: unknown): string {
  if (typeof key !== "string") {
    const remedy = typeof key === "number" ? " Convert it with String()." : "";
    const kind = key instanceof Promise ? "a promise" : `of type ${kindOf(key)}`;
    throw namedError("ValidationError", `${subject} must be a string, but it is ${kind}.${remedy}`);
  }
  if (key.length <= LONGEST_KEY) return key;
  throw namedError(
    "ValidationError",
    `${subject} has ${key.length} characters, and the most is ${LONGEST_KEY}. Use an id or a hash.`,
  );
}

/** The concurrency key of a run, if its job has keys. `input` is as the job's schema returned it. */
export function concurrencyKeyOf(
  { name, concurrency }: { readonly name: string; readonly concurrency?: Concurrency },
  input: unknown,
): string | undefined {
  if (!concurrency?.key) return undefined;
  const subject = `The concurrency key of job "${name}"`;
  let key: unknown;
  try {
    key = concurrency.key(input as never);
  } catch (error) {
    throw namedError("ValidationError", `${subject} could not be made from the input: ${summarize(error).message}`);
  }
  return checkKey(subject, key);
}
