import { inspect } from "node:util";
import type { Limit } from "../limit.ts";
import type { StepTypes } from "../node.ts";
import type { RetryPolicy } from "../retry.ts";

const LONGEST_CODE = 36;
const LONGEST_TYPE = 48;

/** Text on one line, cut short if it is long. */
export function shorten(text: string, longest = LONGEST_CODE): string {
  const characters = [...text.replace(/[\s\p{Cc}\p{Cs}]+/gu, " ").trim()];
  return characters.length > longest ? `${characters.slice(0, longest - 1).join("")}…` : characters.join("");
}

/** A function's name, else the expression of a short arrow function, else nothing. */
export function describeFunction(fn: (...args: never[]) => unknown): string | undefined {
  // An arrow function written as poll's option takes the option's name.
  if (fn.name && fn.name !== "until") return shorten(fn.name);
  const expression = /^(?:async\s*)?(?:\([^()]*\)|[\w$]+)\s*=>\s*([^{\s].*)$/s.exec(String(fn))?.[1];
  return expression && shorten(expression);
}

/** A constant, much as it was written. */
export function describeValue(value: unknown): string {
  return shorten(inspect(value, { depth: 1, breakLength: Infinity, maxArrayLength: 12, maxStringLength: 80 }));
}

/** A step's types, on one line if they fit. */
export function describeTypes(types: StepTypes): string[] {
  const lines = [shorten(types.in, LONGEST_TYPE), `→ ${shorten(types.out, LONGEST_TYPE)}`];
  return lines.join(" ").length > LONGEST_CODE ? lines : [lines.join(" ")];
}

/** Units of time with their milliseconds, longest first. */
export const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

/** A duration in the largest unit that divides it. */
export function describeDuration(ms: number): string {
  const [unit, size] = UNITS.find(([, length]) => ms >= length && ms % length === 0) ?? ["ms", 1];
  return `${ms / size} ${unit}`;
}

/** Such as "limit crm: 10 per 1 s, 5 at once". */
export function describeLimit({ name, calls, perMs, atOnce }: Limit): string {
  const bounds = [calls && `${calls} per ${describeDuration(perMs)}`, atOnce && `${atOnce} at once`];
  return `limit ${shorten(name)}: ${bounds.filter(Boolean).join(", ")}`;
}

/** Such as "up to 5 attempts on Throttled within 1 min". */
export function describeRetry(policies: readonly RetryPolicy[]): string {
  const describe = ({ maxAttempts, on, deadlineMs, retryAfterMs }: RetryPolicy): string => {
    const errors = on?.map((matcher) => (typeof matcher === "string" ? matcher : matcher.name));
    return [
      maxAttempts === 1 ? "no retry" : `up to ${maxAttempts} attempts`,
      ...(errors ? ["on", shorten(errors.join(", "))] : []),
      ...(deadlineMs === undefined ? [] : ["within", describeDuration(deadlineMs)]),
      ...(retryAfterMs ? ["when the error says"] : []),
    ].join(" ");
  };
  return policies.map(describe).join("; ");
}
