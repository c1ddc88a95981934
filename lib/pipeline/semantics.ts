// What single steps mean. The in-process interpreter and the Lambda runtime both call these, so they cannot disagree.

import { types } from "node:util";
import type { Context } from "./context.ts";
import type { Either } from "./either.ts";
import { FatalError, kindOf, namedError, StageError } from "./errors.ts";
import { andThen, drive, type Eventually, type Steps } from "./eventually.ts";
import type { UserFunction } from "./node.ts";
import { askedDelays, misleadingNames } from "./retry.ts";
import type { NamedSite, Site, SiteOf } from "./site.ts";
import { validate } from "./validate.ts";
import { YEAR_MS } from "./year.ts";

/** The input of a named step, as its schema returns it. */
export function checkInput(site: NamedSite, input: unknown): Eventually {
  return validate(site.input, input, `The input of "${site.name}"`);
}

/** The output of a named step, as its schema returns it. */
export function checkOutput(site: NamedSite, output: unknown): Eventually {
  return validate(site.output, output, `The output of "${site.name}"`);
}

/** Puts a step's schemas around the function that does its work. */
export function withSchemas(site: NamedSite, fn: UserFunction): UserFunction {
  if (!site.input && !site.output) return fn;
  return (input, ...rest) =>
    andThen(checkInput(site, input), (valid) => andThen(fn(valid, ...rest), (output) => checkOutput(site, output)));
}

/** The branch that a value takes, and what that branch receives. */
export interface Route {
  readonly branch: number;
  readonly value: unknown;
}

/** Evaluates the tests of an `if`, or opens an `Either`. */
export function route(site: SiteOf<"choice" | "either">, value: unknown, context: Context): Eventually<Route> {
  if (site.kind === "either") {
    const either = value as Either<unknown, unknown> | undefined;
    const branch = ["left", "right"].indexOf(either?.side ?? "");
    if (branch < 0) throw new TypeError("either needs a value made by left() or right().");
    return { branch, value: either?.value };
  }
  function* firstMatch(tests: readonly UserFunction[]): Steps<Route> {
    for (const [branch, test] of tests.entries()) if (yield test(value, context)) return { branch, value };
    return { branch: tests.length, value };
  }
  return drive(firstMatch(site.tests)) as Eventually<Route>;
}

/** What one branch of a fan-out receives. */
export function branchInput(site: SiteOf<"fanout">, value: unknown, branch: number): unknown {
  if (!site.split) return value;
  if (!Array.isArray(value)) throw new TypeError("pair needs an array with one element for each of its pipelines.");
  return value[branch];
}

/** The tuple or record that a fan-out gives. */
export function join({ keys }: SiteOf<"fanout">, results: unknown[]): unknown {
  return keys ? Object.fromEntries(keys.map((key, index) => [key, results[index]])) : results;
}

/** When a `sleepUntil` ends. */
export function timeToWake(site: SiteOf<"sleep">, input: unknown, context: Context): Eventually<number> {
  return andThen(site.at?.(input, context), (date) => {
    const time = types.isDate(date) ? date.getTime() : undefined;
    if (time === undefined || Number.isNaN(time)) {
      const got = time === undefined ? `${kindOf(date)}. Wrap it in new Date(...)` : "an invalid one";
      throw new TypeError(`${site.label} needs a Date, but got ${got}.`);
    }
    if (time - Date.now() <= YEAR_MS) return time;
    const when = new Date(time).toISOString();
    throw new RangeError(`${site.label} would wait until ${when}, and a run can wait for a year at most.`);
  }) as Eventually<number>;
}

/** The error of a `poll`, `callback` or `waitFor` whose time is up. */
export function timeoutOf(site: SiteOf<"poll" | "callback">): Error {
  if (site.kind === "callback" && site.signal)
    return namedError("SignalTimeout", `"${site.name}" got no signal within ${site.timeoutMs} ms.`);
  return site.kind === "poll"
    ? namedError("PollTimeout", `${site.label} did not reach its goal within ${site.timeoutMs} ms.`)
    : namedError("CallbackTimeout", `"${site.name}" got no reply within ${site.timeoutMs} ms.`);
}

/** Whether a `withRetry` covers just one stage, which Step Functions can retry in place. */
export function retriesInPlace(site: Site): boolean {
  return site.kind === "retry" && site.children[0]?.kind === "stage";
}

function retriesAround(site: Site): SiteOf<"retry">[] {
  const scopes: SiteOf<"retry">[] = [];
  for (let scope = site.parent; scope; scope = scope.parent) if (scope.kind === "retry") scopes.push(scope);
  return scopes;
}

/** Attributes an error to the step in which it was thrown. */
export function blame(site: Site, thrown: unknown, items: readonly number[]): StageError {
  return StageError.from(thrown, site.label, items, (data) => ({
    verdicts: misleadingNames(retriesAround(site), data, thrown),
    delays: askedDelays(retriesAround(site), data, thrown),
  }));
}

/** Whether `withRetry`, `orElse` and `onFailure` get to see this error. */
export function isRecoverable(error: unknown): error is StageError {
  return error instanceof StageError && !(StageError.thrownOf(error) instanceof FatalError);
}
