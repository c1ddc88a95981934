// The steps of an in-process run that have no children, and the chain that calls them.

import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import type { Context } from "./context.ts";
import { FatalError } from "./errors.ts";
import { andThen, type Eventually, isPending } from "./eventually.ts";
import { Contexts, eitherSignal, type Frame } from "./frame.ts";
import { has, isNamed } from "./kinds.ts";
import { isNeeded, needsOf, type Source } from "./needs.ts";
import type { UserFunction } from "./node.ts";
import { limited } from "./run-limited.ts";
import { blame, checkInput, checkOutput, timeoutOf, timeToWake, withSchemas } from "./semantics.ts";
import type { ParentSite, Site, SiteOf } from "./site.ts";
import { isUndoFailure } from "./undoing.ts";

/** A compiled piece of a pipeline. */
export type Run = (input: unknown, frame: Frame) => Eventually;

/** One step of a chain. */
export interface Link {
  readonly site: Site;
  readonly run: Run;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Waits, by blocking the thread if the run is synchronous. */
export function pause(ms: number, sync: boolean, signal: AbortSignal | undefined): Eventually {
  if (sync) return Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  const waited = setTimeout(Math.min(ms, LONGEST_TIMER_MS), undefined, { signal });
  return ms > LONGEST_TIMER_MS ? waited.then(() => pause(ms - LONGEST_TIMER_MS, sync, signal)) : waited;
}

/** Why a synchronous run cannot take this step. */
function notSynchronous(site: Site): FatalError {
  return new FatalError("UsageError", `"${site.label}" is asynchronous. Use effects.promise or .run() to run it.`);
}

/** Refuses a promise in a synchronous run. */
export function requireSettled(site: Site, value: Eventually): unknown {
  if (!isPending(value)) return value;
  // Nobody will wait for it, and its failure must not end the process.
  value.then(undefined, () => {});
  throw notSynchronous(site);
}

function supplied<Fn>(functions: Readonly<Record<string, Fn>> | undefined, option: string, name: string): Fn {
  if (!functions || !Object.hasOwn(functions, name))
    throw new FatalError("UsageError", `Nothing fills "${name}" in process. Pass run(input, { ${option}: { ... } }).`);
  if (typeof functions[name] === "function") return functions[name];
  throw new FatalError("UsageError", `"${name}" in the option ${option} must be a function that gives the value.`);
}

async function runCallback(site: SiteOf<"callback">, input: unknown, context: Context, frame: Frame): Promise<unknown> {
  const option = site.signal ? "signals" : "replies";
  const reply = supplied(frame.options[option], option, site.name);
  const token = site.signal ? (site.fn(input, context) as string) : randomUUID();
  if (!site.signal) await site.fn(await checkInput(site, input), { ...context, token } as Context);
  const answered = new AbortController();
  const over = eitherSignal(answered.signal, frame.options.signal);
  const timeout = Promise.resolve(pause(site.timeoutMs, false, over)).then(() => {
    throw timeoutOf(site);
  });
  try {
    return await checkOutput(site, await Promise.race([timeout, (async () => reply(token))()]));
  } finally {
    answered.abort();
  }
}

function resultOf(source: Source, frame: Frame): unknown {
  if (source === "runInput") return frame.input;
  return source === "previous" ? frame.options.previous : frame.results?.[source.id];
}

function needsIn(frame: Frame, needs: ReturnType<typeof needsOf>): Record<string, unknown> {
  return Object.fromEntries(needs.map(([name, source]) => [name, resultOf(source, frame)]));
}

function keeping({ id }: Site, run: Run): Run {
  return (input, frame) =>
    andThen(run(input, frame), (result) => {
      (frame.results as Record<number, unknown>)[id] = result;
      return result;
    });
}

/** Compiles a step, leaving those with children to `compileParent`. */
export function link(site: Site, sync: boolean, compileParent: (site: ParentSite) => Run): Link {
  const contexts = new Contexts(site);
  const counted = isNamed(site);
  const ours = (run: Run): Link => ({ site, run: isNeeded(site) ? keeping(site, run) : run });
  const user = (fn: UserFunction): Link => ours((input, frame) => fn(input, contexts.next(frame, counted)));
  const declaredAsync = "fn" in site && site.fn.constructor.name === "AsyncFunction";
  if (sync && (declaredAsync || has(site, "awaitsReply"))) throw notSynchronous(site);
  switch (site.kind) {
    case "stage": {
      const [fn, needs] = [withSchemas(site, site.fn), needsOf(site)];
      const call: Run = site.needs
        ? (input, frame) => fn(input, contexts.next(frame, true), needsIn(frame, needs))
        : (input, frame) => fn(input, contexts.next(frame, true));
      return ours(limited(site, sync, pause, call));
    }
    case "runInput":
    case "previous":
      return ours((_, frame) => resultOf(site.kind, frame));
    case "map":
      return user(site.fn);
    case "tap":
      return user((input, context) => andThen(site.fn(input, context), () => input));
    case "constant":
      return ours(() => site.value);
    case "sleep":
      return ours((input, frame) => {
        const wait = (ms: number): Eventually => andThen(pause(ms, sync, frame.options.signal), () => input);
        if (!site.at) return wait(site.ms);
        return andThen(timeToWake(site, input, contexts.next(frame, false)), (time) =>
          time > Date.now() ? wait(time - Date.now()) : input,
        );
      });
    case "callback":
      return ours((input, frame) => runCallback(site, input, contexts.next(frame, true), frame));
    case "task":
      return ours((input, frame) => {
        const fill = supplied(frame.options.tasks, "tasks", site.name);
        return withSchemas(site, (valid) => fill(valid))(input, contexts.next(frame, true));
      });
    default:
      return ours(compileParent(site));
  }
}

/** Runs links in a loop, so that a long chain needs no stack, and attributes each error to the link that threw it. */
export function chain(links: readonly Link[], sync: boolean): Run {
  async function finish(from: number, pending: PromiseLike<unknown>, frame: Frame): Promise<unknown> {
    let index = from;
    const { signal } = frame.options;
    try {
      let value = await pending;
      while (++index < links.length) {
        signal?.throwIfAborted();
        value = (links[index] as Link).run(value, frame);
        if (isPending(value)) value = await value;
      }
      return value;
    } catch (error) {
      throw signal?.aborted && !isUndoFailure(error)
        ? signal.reason
        : blame((links[index] as Link).site, error, frame.items);
    }
  }

  return (input, frame) => {
    let index = 0;
    let value = input;
    if (!sync) frame.options.signal?.throwIfAborted();
    try {
      for (; index < links.length; index++) {
        value = (links[index] as Link).run(value, frame);
        if (!isPending(value)) continue;
        return sync ? requireSettled((links[index] as Link).site, value) : finish(index, value, frame);
      }
    } catch (error) {
      throw blame((links[index] as Link).site, error, frame.items);
    }
    return value;
  };
}
