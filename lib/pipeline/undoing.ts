// What undoing means. The in-process interpreter, the synthesizer and the Lambdas all ask here.
import { summarize } from "./error-summary.ts";
import { FatalError, StageError, UsageError } from "./errors.ts";
import type { RunOptions } from "./frame.ts";
import { has } from "./kinds.ts";
import { walk } from "./node.ts";
import { ancestors, childOf, isUndoStep, type Site, type SiteOf } from "./site.ts";

/** What an `undo` gets. */
export interface Undone<In, Out> {
  readonly input: In;
  /** Undefined if the step did not finish. It may still have had its effect. */
  readonly output: Out | undefined;
}

/** A site whose first child has an undo step: an `undo`, or a `withResource`, whose undo step is its release. */
export type Undoable = SiteOf<"undo" | "saga">;

/** The name of the error of a run that could not clean up. */
export const UNDO_FAILED = "UndoFailed";

/** The option in which an in-process run notes the errors that its sagas are being undone for. */
export const UNDOING_FOR: unique symbol = Symbol("undoing for");

/** The options of a run that may note them. */
export interface UndoingOptions extends RunOptions {
  readonly [UNDOING_FOR]?: Set<Error>;
}

/** Whether a step has an undo or a release. */
export function isUndoable(site: Site): site is Undoable {
  return site.kind === "undo" || (site.kind === "saga" && site.role === "resource");
}

/** The steps that undo or release, among some sites. */
export function undoStepsIn(site: Site): Site[] {
  return walk(site, (inner) => inner === site || !isUndoStep(inner)).filter(
    (inner) => inner !== site && isUndoStep(inner),
  );
}

/** A saga and the steps in it, without those that undo or release. */
export function workIn(saga: Site): Site[] {
  const isWork = (site: Site): boolean => !isUndoStep(site);
  return walk(saga, isWork).filter(isWork);
}

/** The sagas that would undo a site, innermost first. An undo step is not undone, so the search ends at one. */
export function sagasAround(site: Site): SiteOf<"saga">[] {
  const way = [site, ...ancestors(site)];
  const end = way.findIndex(isUndoStep);
  return way.slice(1, end < 0 ? undefined : end + 1).filter((scope) => scope.kind === "saga");
}

/**
 * Whether a saga's failure goes straight to the one around it. One that runs again leaves its undoing to that one, which has
 * to undo the steps that followed its first time before it.
 */
export function failsSagaAround(saga: SiteOf<"saga">): boolean {
  const [[outer], around] = [sagasAround(saga), ancestors(saga)];
  if (!outer || outer.role === "implicit" || saga.role === "implicit") return false;
  return !around.slice(0, around.indexOf(outer)).some((scope) => has(scope, "catches"));
}

/** Whether a site is a saga, lies in one or holds one. */
export function touchesSaga(site: Site): boolean {
  return [...ancestors(site), ...walk(site)].some(({ kind }) => kind === "saga");
}

/**
 * Whether a site is a `withResource` whose acquiring undoes nothing if it fails. That may still have made the resource, so
 * it keeps its idempotency keys, and its next try finds what it made.
 */
export function acquiresPlainly(site: SiteOf<"saga">): boolean {
  return site.role === "resource" && !walk(childOf(site)).some(({ kind }) => kind === "undo" || kind === "saga");
}

/** Whether a site is a `withResource` that holds an undo. A repeat has new idempotency keys, so its effects would stand twice. */
export function isUndoneToRepeat(site: SiteOf<"saga">): boolean {
  return site.role === "resource" && workIn(site).some(({ kind }) => kind === "undo");
}

/** Whether a site is a task that a saga may have to undo. Nothing tells when a task has ended once it is cut off, so it runs on. */
export function isOutwaited(site: Site): boolean {
  return site.kind === "task" && sagasAround(site).some(({ role }) => role !== "implicit");
}

/** Whether a failure or a stop may end a site at once. */
export function mayBeCutOff(site: Site): boolean {
  return !walk(site).some(isOutwaited);
}

/** Refuses an `undo` that nothing would run. */
export function checkUndos(root: Site): void {
  for (const site of walk(root)) {
    if (site.kind !== "undo" || sagasAround(site).some(({ role }) => role === "saga")) continue;
    throw new UsageError(
      `The undo of "${walk(childOf(site)).findLast((step) => "name" in step)?.label ?? site.label}" is outside any ` +
        "saga, so it would never run. Put saga(...) around the steps that must all happen, or none.",
    );
  }
}

/** Whether an error says that some work is neither complete nor undone. */
export function isUndoFailure(error: unknown): boolean {
  return error instanceof StageError && error.name === UNDO_FAILED;
}

/** The error of a run whose undo or release failed, with the error that called for it. No handler sees it. */
export function undoFailed(failure: StageError, first: unknown): StageError {
  if (isUndoFailure(first)) return first as StageError;
  if (isUndoFailure(failure)) return failure;
  const line = ({ name, message }: Pick<Error, "name" | "message">): string => `${name}: ${message}`;
  const message =
    `"${failure.stage}" could not clean up, and a resume or a stop tries it again first. It failed with ${line(failure)}` +
    (first === undefined ? "" : `\nIt was cleaning up after ${line(summarize(first))}`);
  const errors = first === undefined ? [failure] : [first, failure];
  const error = Object.assign(new FatalError(UNDO_FAILED, message), { errors });
  return StageError.from(error, failure.stage, failure.item ?? []);
}
