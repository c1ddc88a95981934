import { kindOf, requireNumber, requireOptions, UsageError } from "./errors.ts";
import { type CallSite, callSite, describeSource } from "./source.ts";

/** The bounds of a limit: a rate, a number of calls at once, or both. */
export type LimitOptions =
  | {
      /** The most calls that start in any `perMs`. */
      readonly calls: number;
      readonly perMs: number;
      /** The most calls that run at once. @default no bound */
      readonly atOnce?: number;
    }
  | { readonly calls?: undefined; readonly perMs?: undefined; readonly atOnce: number };

/** A bound on the calls of the stages that name it. Limits with the same name and bounds are one limit. */
export type Limit = LimitOptions & {
  readonly kind: "stepline.limit";
  readonly name: string;
  readonly source: CallSite;
};

/** One bound of a limit, as places. A call takes one, which is free again `restMs` after it is given back. */
export interface Bound {
  readonly limit: Limit;
  /** A place of a rate is given back once the call has reached its server, and any other when the call ends. */
  readonly kind: "rate" | "atOnce";
  readonly places: number;
  readonly restMs: number;
}

// An execution lasts a year at most.
const LONGEST_PERIOD_MS = 365 * 86_400_000;

/**
 * Makes a limit, which a stage takes in its `limits`. It holds across items, attempts, stages and runs, and across jobs
 * that share a table.
 */
export function limit(name: string, options: LimitOptions): Limit {
  if (typeof name !== "string" || !/^[A-Za-z0-9][\w.-]{0,63}$/.test(name)) {
    const got = typeof name === "string" ? JSON.stringify(name) : kindOf(name);
    throw new UsageError(`A limit's name is 1 to 64 letters, digits, ".", "-" or "_", but it is ${got}.`);
  }
  requireOptions(`Limit "${name}"`, options, ["calls", "perMs", "atOnce"]);
  const { calls, perMs, atOnce } = options;
  if ((calls === undefined) !== (perMs === undefined) || (calls ?? atOnce) === undefined) {
    throw new UsageError(
      `Limit "${name}" needs calls together with perMs, or atOnce, or all three: { calls: 10, perMs: 1000, atOnce: 5 }.`,
    );
  }
  for (const [option, value] of Object.entries({ calls, perMs, atOnce })) {
    if (value === undefined) continue;
    requireNumber(`${option} of limit "${name}"`, value, 1, option === "perMs" ? "number" : "whole number");
  }
  if (perMs !== undefined && perMs > LONGEST_PERIOD_MS) {
    throw new UsageError(`Limit "${name}" cannot be met: its perMs is ${perMs}, and no run can wait for over a year.`);
  }
  return Object.freeze({ kind: "stepline.limit", name, calls, perMs, atOnce, source: callSite() }) as Limit;
}

/** The bounds of a limit as they were written, such as `{ calls: 10, perMs: 1000 }`. */
export function termsOf({ calls, perMs, atOnce }: LimitOptions): string {
  const given = Object.entries({ calls, perMs, atOnce }).filter(([, value]) => value !== undefined);
  return `{ ${given.map(([option, value]) => `${option}: ${value}`).join(", ")} }`;
}

/** The refusal of two limits, each described by its terms and where it is. */
export function limitsDiffer(name: string, first: string, second: string): string {
  return (
    `Two different limits are named "${name}": ${first} and ${second}. ` +
    "A name stands for one limit: define it once and import it, or rename one."
  );
}

/** Each limit once, in the order of their names. It refuses two different ones with the same name. */
export function distinctLimits(limits: readonly Limit[]): Limit[] {
  const named = new Map<string, Limit>();
  const described = (one: Limit): string => `${termsOf(one)} at ${describeSource(one.source)}`;
  for (const one of limits) {
    const other = named.get(one.name) ?? one;
    if (termsOf(other) !== termsOf(one)) throw new UsageError(limitsDiffer(one.name, described(other), described(one)));
    named.set(one.name, other);
  }
  return [...named.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The limits of a step. */
export function limitsOf(step: { readonly kind: string; readonly limits?: readonly Limit[] }): readonly Limit[] {
  return step.limits ?? [];
}

/** The limits of some steps, each once. */
export function limitsIn(steps: readonly { readonly kind: string }[]): Limit[] {
  return distinctLimits(steps.flatMap(limitsOf));
}

/** The `limits` option of a stage, checked. */
export function checkedLimits(stage: string, { limits }: { readonly limits?: unknown }): { limits?: readonly Limit[] } {
  if (limits === undefined) return {};
  if (!Array.isArray(limits) || !limits.every((one) => one?.kind === "stepline.limit")) {
    throw new UsageError(
      `The limits of "${stage}" must be a list of what limit() makes, such as [limit("api", { atOnce: 5 })].`,
    );
  }
  return limits.length > 0 ? { limits: Object.freeze(distinctLimits(limits)) } : {};
}

/** The bounds of a stage's limits, in the order in which every caller takes them, so that none waits for another in a circle. */
export function boundsOf(limits: readonly Limit[]): Bound[] {
  return [
    ...limits.flatMap((limit): Bound[] =>
      limit.atOnce ? [{ limit, kind: "atOnce", places: limit.atOnce, restMs: 0 }] : [],
    ),
    // Clocks count whole milliseconds.
    ...limits.flatMap((limit): Bound[] =>
      limit.calls ? [{ limit, kind: "rate", places: limit.calls, restMs: Math.ceil(limit.perMs) + 1 }] : [],
    ),
  ];
}
