// Sagas and resources in an in-process run.

import { StageError } from "./errors.ts";
import { andThen, type Eventually, isPending, type Steps } from "./eventually.ts";
import { fingerprint } from "./fingerprint.ts";
import { eitherSignal, type Frame, type Started, type UndoLog } from "./frame.ts";
import type { Run } from "./leaves.ts";
import type { SiteOf } from "./site.ts";
import {
  acquiresPlainly,
  failsSagaAround,
  isUndoFailure,
  isUndoneToRepeat,
  UNDOING_FOR,
  type Undoable,
  type UndoingOptions,
  undoFailed,
} from "./undoing.ts";

/** Runs a step, having noted how to undo it. */
export function runUndoable(site: Undoable, step: Run, undo: Run, input: unknown, frame: Frame): Eventually {
  const releases = site.kind === "saga";
  // A repeat with another input or other keys has an effect of its own.
  const work = frame.calls && !releases ? `${frame.salt}/${fingerprint(input)}` : "";
  const key = frame.scope + site.key + work;
  // What has stopped the work must not stop its undoing.
  const { signal: _signal, ...options } = frame.options;
  const salt = work || frame.salt;
  const unstoppable = { ...frame, options, salt, callSignal: undefined, undoLog: undefined, running: undefined };
  const earlier = frame.undoLog?.get(key) as Started | undefined;
  const started: Started = {
    releases,
    finished: releases || earlier?.outcome ? undefined : earlier?.finished,
    run: () =>
      releases
        ? started.finished && undo(started.finished.output, unstoppable)
        : undo({ input, output: started.finished?.output }, unstoppable),
  };
  // A repeat of the same work keeps its place, since later steps have built on it.
  frame.undoLog?.set(key, started);
  return andThen(step(input, frame), (output) => {
    started.finished = { output };
    return output;
  });
}

/** Runs an undo step once, and gives its error. */
function* undo(started: Started): Steps<StageError | undefined> {
  if (started.outcome) return started.outcome.error;
  try {
    yield started.run();
    started.outcome = {};
  } catch (error) {
    started.outcome = { error: error as StageError };
  }
  return started.outcome.error;
}

/** Undoes last first, and gives the first error. After one, the order is kept by running only releases. */
function* undoAll(log: UndoLog, onlyReleases = false, from = 0): Steps<StageError | undefined> {
  let failure: StageError | undefined;
  for (const record of [...log.values()].slice(from).reverse()) {
    const isBlocked = onlyReleases || failure !== undefined;
    if (!("log" in record) && isBlocked && !record.releases) continue;
    const error = yield* "log" in record ? undoAll(record.log, isBlocked, record.from) : undo(record);
    failure ??= error;
  }
  return failure;
}

/** Runs a `saga` or `withResource`. */
export function* runSaga(site: SiteOf<"saga">, runs: readonly Run[], input: unknown, outer: Frame): Steps {
  const [first, body, release] = runs as [Run, Run, Run];
  const key = outer.scope + site.key;
  const earlier = outer.undoLogs?.get(key);
  const leftover = earlier && isUndoneToRepeat(site) ? yield* undoAll(earlier) : undefined;
  if (leftover) throw undoFailed(leftover, undefined);
  const attempt = outer.calls?.get(key) ?? 0;
  const listedAs = `${key}/${attempt}${outer.salt}`;
  // With another resource it is the same saga, and undoing only the repeat could leave half of the first time standing.
  const logKey = site.role === "saga" ? `${key}/${attempt}${outer.roundInputs}` : listedAs;
  const runsAgain = outer.undoLogs?.has(site.role === "saga" ? logKey : key);
  const undoLog: UndoLog = outer.undoLogs?.get(logKey) ?? new Map();
  outer.undoLogs?.set(logKey, undoLog);
  // Like a step, it keeps its place unless it has another input.
  const place = outer.calls && site.role === "saga" ? `${listedAs}/${fingerprint(input)}` : listedAs;
  if (!outer.undoLog?.has(place)) outer.undoLog?.set(place, { log: undoLog, from: undoLog.size });
  const frame = { ...outer, undoLog, salt: attempt > 0 ? `${outer.salt}/${site.key}-${attempt}` : outer.salt };
  let output: unknown;
  let keepsKeys = acquiresPlainly(site);
  const use = (resource: unknown): Eventually => {
    keepsKeys = false;
    return body(resource, frame);
  };
  try {
    output = yield site.role === "resource"
      ? andThen(runUndoable(site, first, release, input, frame), use)
      : first(input, frame);
    // A stop during its last step undoes it too.
    if (site.role === "saga") outer.options.signal?.throwIfAborted();
  } catch (error) {
    if (!keepsKeys) outer.calls?.set(key, attempt + 1);
    if (runsAgain && failsSagaAround(site)) throw error;
    const errors = (outer.options as UndoingOptions)[UNDOING_FOR];
    if (error instanceof StageError) errors?.add(error);
    const failure = yield* undoAll(undoLog);
    errors?.delete(error as Error);
    throw failure ? undoFailed(failure, error) : error;
  }
  if (site.role !== "resource") return output;
  outer.calls?.set(key, attempt + 1);
  outer.undoLogs?.set(key, undoLog);
  const failure = yield* undo(undoLog.get(key) as Started);
  if (failure) throw undoFailed(failure, undefined);
  return output;
}

/** Lets `settling` know of a branch or an item while it runs. */
export function tracked(run: Run): Run {
  return (input, frame) => {
    const result = run(input, frame);
    const { running } = frame;
    if (!running || !isPending(result)) return result;
    running.add(result);
    result.then(
      () => running.delete(result),
      (error) => isUndoFailure(error) || running.delete(result),
    );
    return result;
  };
}

/** Makes a fan-out or list that fails stop the rest of its work, and wait for it, so that none of it overlaps an undo. */
export function* settling(run: Run, input: unknown, outer: Frame): Steps {
  const [controller, running] = [new AbortController(), new Set<PromiseLike<unknown>>()];
  const signal = eitherSignal(controller.signal, outer.options.signal);
  try {
    return yield run(input, { ...outer, options: { ...outer.options, signal }, running });
  } catch (error) {
    controller.abort();
    const settled = (running.size > 0 ? yield Promise.allSettled(running) : []) as PromiseRejectedResult[];
    throw settled.map(({ reason }) => reason).find(isUndoFailure) ?? error;
  }
}
