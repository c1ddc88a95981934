import { inspect } from "node:util";
import { causeLines, fieldOf, shorten, summarize } from "../../lib/pipeline/error-summary.ts";
import { FatalError, namedError, type StageError } from "../../lib/pipeline/errors.ts";
import { has } from "../../lib/pipeline/kinds.ts";
import { blame, isRecoverable } from "../../lib/pipeline/semantics.ts";
import { ancestors, type Site } from "../../lib/pipeline/site.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import { framesOf } from "../../lib/store/failure.ts";
import { ServiceFault } from "../../lib/store/fault.ts";
import type { LazyValue } from "../../lib/store/lazy-value.ts";
import { READY, unhandledName } from "../../lib/synth/error-names.ts";
import type { Whereabouts } from "./position.ts";
import type { Session } from "./session.ts";

const LONGEST_MESSAGE = 2000;

/** An error for Step Functions to route by `name`. It carries only a short message, the stack and the causes into the history. */
export function routed(name: string, original: Pick<Error, "message" | "stack">): Error {
  const error = namedError(name, shorten(original.message, LONGEST_MESSAGE));
  // Lambda logs the stack, which is all that the log gets of an error in a map, tap or test.
  const causes = causeLines(summarize(original)).map((line) => `\n${line}`);
  error.stack = `${name}: ${shorten(original.message, 200)}${framesOf(original.stack)}${shorten(causes.join(""), LONGEST_MESSAGE)}`;
  return error;
}

/** An error that no Retry or Catch lists, so the execution fails in the state that threw it. */
export function unhandled(error: Error): Error {
  return routed(unhandledName(error.name), error);
}

function withholdFields(thrown: unknown): void {
  if (Object(thrown) !== thrown) return;
  const shown = { ...summarize(thrown), stack: fieldOf(thrown, "stack") };
  for (const method of ["toJSON", inspect.custom]) {
    Reflect.defineProperty(thrown as object, method, { value: () => shown, configurable: true });
  }
}

/** Lambda's runtime logs all the fields of an error that nobody caught. This leaves it only the summary to log. */
export function guardStrayErrors(): void {
  // A process may make many handlers.
  process.off("uncaughtExceptionMonitor", withholdFields).off("unhandledRejection", withholdFields);
  process.on("uncaughtExceptionMonitor", withholdFields);
  // Where nothing else listens, a rejection becomes an uncaught exception, and a listener would swallow it.
  if (process.listenerCount("unhandledRejection") > 0) process.prependListener("unhandledRejection", withholdFields);
}

/** The error of a Lambda that has outlived its round. Nobody is waiting for it, and the run goes on. */
export const SUPERSEDED = "Superseded";

/** Ends a state that was about to wait for something which is there already. It is nobody's failure. */
export class Ready extends Error {
  override name = READY;
  override message = "There is no need to wait.";
}

/** Whether an error only says that this invocation's work is no longer wanted. Whoever has taken over does the rest. */
export function isCutOff(error: StageError): boolean {
  return [SUPERSEDED, "RunDisowned"].includes(error.name) && !isRecoverable(error);
}

/** Whether an `onFailure` might receive this site's error, and with it the error's fields. */
export function mayBeRecovered(site: Site): boolean {
  return ancestors(site).some((scope) => has(scope, "passesError"));
}

/** Attributes an error to a site. A passing fault of our store is thrown on instead, to be retried. */
export function attribute(site: Site, thrown: unknown, items: readonly number[]): StageError {
  if (thrown instanceof Ready) throw thrown;
  if (!(thrown instanceof ServiceFault)) return blame(site, thrown, items);
  if (thrown.transient) throw thrown;
  return blame(site, new FatalError(thrown.name, thrown.message), items);
}

/** A site's output as an entry holds it. A value that cannot be stored is that site's error. */
export function storable({ plan }: Session, site: Site, value: LazyValue, { items }: Whereabouts): Promise<Ref> {
  return value.ref(plan.inlineBytes).catch((thrown) => Promise.reject(attribute(site, thrown, items)));
}
