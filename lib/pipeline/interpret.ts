import { andThen, drive, type Eventually, isPending, pool, type Steps } from "./eventually.ts";
import { Contexts, countingFrame, type Frame, firstFrame, type RunOptions } from "./frame.ts";
import { chain, link, pause, type Run, requireSettled } from "./leaves.ts";
import { limitsIn } from "./limit.ts";
import { noted } from "./lingering.ts";
import { wiringOf } from "./needs.ts";
import { type Node, walk } from "./node.ts";
import { isPastDeadline, nextAttempt } from "./retry.ts";
import { type Progress, progressOf } from "./rounds.ts";
import { runList } from "./run-list.ts";
import { runLoop } from "./run-loop.ts";
import { runSaga, runUndoable, settling, tracked } from "./run-saga.ts";
import { branchInput, isRecoverable, join, route, timeoutOf } from "./semantics.ts";
import { type ParentSite, place, type Site, type SiteOf } from "./site.ts";
import { Stopwatch } from "./stopwatch.ts";
import { checkUndos, touchesSaga } from "./undoing.ts";

function* retry(
  site: SiteOf<"retry">,
  stopwatch: Stopwatch,
  attempt: () => Eventually,
  wait: (ms: number) => Eventually,
): Steps {
  let failures: readonly number[] = [];
  for (;;) {
    try {
      return yield attempt();
    } catch (error) {
      const next = isRecoverable(error) && nextAttempt(site, failures, error, stopwatch.elapsedMs);
      if (!next) throw error;
      failures = next.failures;
      yield wait(next.delayMs);
      // A timer can fire late.
      if (isPastDeadline(site.policies[next.policy], stopwatch.elapsedMs)) throw error;
    }
  }
}

function* poll(
  site: SiteOf<"poll">,
  stopwatch: Stopwatch,
  attempt: () => Eventually,
  isDone: (output: unknown) => Eventually,
  wait: (ms: number) => Eventually,
): Steps {
  for (;;) {
    const output = yield attempt();
    if (yield isDone(output)) return output;
    if (stopwatch.elapsedMs + site.everyMs > site.timeoutMs) throw timeoutOf(site);
    yield wait(site.everyMs);
  }
}

function* recover(attempt: () => Eventually, handle: (error: never) => Eventually): Steps {
  try {
    return yield attempt();
  } catch (error) {
    if (!isRecoverable(error)) throw error;
    return yield handle(error as never);
  }
}

function timedFrame(outer: Frame): Frame & { readonly stopwatch: Stopwatch } {
  return { ...countingFrame(outer), stopwatch: new Stopwatch(outer.stopwatch) };
}

const runsSeveral = ({ kind }: Site): boolean => kind === "fanout" || kind === "each";

/** Whether a site runs several things at once, of which none may be left running beside an undo. */
function mustSettle(site: Site): boolean {
  return runsSeveral(site) && touchesSaga(site);
}

function compileParent(site: ParentSite, sync: boolean): Run {
  const compiled = (site.kind === "chain" ? [] : site.children).map((child) => compile(child, sync));
  const runs = runsSeveral(site) ? compiled.map(mustSettle(site) ? tracked : noted) : compiled;
  const [first, second] = runs as [Run, Run];
  const contexts = new Contexts(site);
  const own = <Result>(result: Eventually<Result>): Eventually<Result> =>
    sync ? (requireSettled(site, result) as Result) : result;
  const waitIn = (frame: Frame) => (ms: number) => pause(ms, sync, frame.options.signal);
  switch (site.kind) {
    case "chain":
      return compile(site, sync);
    case "sequence":
      return (input, frame) =>
        andThen(
          pool(runs.length, 1, (index) => (runs[index] as Run)(input, frame)),
          (results) => results.at(-1),
        );
    case "fanout":
      return (input, frame) => {
        const branch = (index: number): Eventually => (runs[index] as Run)(branchInput(site, input, index), frame);
        return andThen(pool(runs.length, site.parallel ? Infinity : 1, branch), (results) => join(site, results));
      };
    case "each":
      return (input, frame) => runList(site, first, input, frame);
    case "choice":
    case "either":
      return (input, frame) =>
        andThen(own(route(site, input, contexts.next(frame, false))), ({ branch, value }) =>
          (runs[branch] as Run)(value, frame),
        );
    case "fallback":
    case "recover":
      return (input, frame) => {
        const handle = (error: never): Eventually =>
          site.kind === "recover" ? own(site.handler(error, contexts.next(frame, false), input)) : second(input, frame);
        return drive(recover(() => first(input, frame), handle));
      };
    case "loop":
      return (input, frame) => {
        const decide = (given: unknown, output: unknown): Eventually<Progress> =>
          own(progressOf(site, given, output, contexts.next(frame, false)));
        return drive(runLoop(site, runs, decide, input, frame));
      };
    case "saga":
      return site.role === "implicit" ? first : (input, frame) => drive(runSaga(site, runs, input, frame));
    case "undo":
      return (input, frame) => runUndoable(site, first, second, input, frame);
    case "retry":
      return (input, outer) => {
        const frame = timedFrame(outer);
        return drive(retry(site, frame.stopwatch, () => first(input, frame), waitIn(frame)));
      };
    case "poll":
      return (input, outer) => {
        const frame = timedFrame(outer);
        const isDone = (output: unknown): Eventually => own(site.until(output, contexts.next(frame, false)));
        return drive(poll(site, frame.stopwatch, () => first(input, frame), isDone, waitIn(frame)));
      };
  }
}

function compile(site: Site, sync: boolean): Run {
  const steps = site.kind === "chain" ? site.children : [site];
  const compileStep = (parent: ParentSite): Run => {
    const run = compileParent(parent, sync);
    return mustSettle(parent) ? (input, frame) => drive(settling(run, input, frame)) : run;
  };
  return chain(
    steps.map((step) => link(step, sync, compileStep)),
    sync,
  );
}

/** Folds a tree into a function that runs it in this process. Every failure is thrown as a `StageError`. */
export function interpret(node: Node, sync: boolean): (input: unknown, options: RunOptions) => Eventually {
  const root = place(node, {});
  limitsIn(walk(root));
  checkUndos(root);
  const [run, hasNeeds] = [compile(root, sync), wiringOf(root).needed.size > 0];
  return (input, options) => {
    const result = run(input, firstFrame(options, input, hasNeeds));
    const { signal } = options;
    if (!signal || !isPending(result)) return result;
    return result.then((output) => {
      signal.throwIfAborted();
      return output;
    });
  };
}
