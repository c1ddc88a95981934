// Limits in process. They hold across all the runs of the process.
import { Arrivals, followCall, type Held } from "./arrival.ts";
import { FatalError } from "./errors.ts";
import { drive, type Eventually, type Steps } from "./eventually.ts";
import type { Frame } from "./frame.ts";
import { type Bound, boundsOf, type Limit, limitsDiffer, termsOf } from "./limit.ts";

type Pause = (ms: number, sync: boolean, signal: AbortSignal | undefined) => Eventually;

/** The places of one bound. */
class Places {
  readonly bound: Bound;
  #taken = 0;
  /** When each place that is resting is free, soonest first. */
  readonly #resting: number[] = [];

  constructor(bound: Bound) {
    this.bound = bound;
  }

  /** How long until a place is free; infinite if one has to be given back first. */
  get waitMs(): number {
    const now = Date.now();
    while ((this.#resting[0] ?? Infinity) <= now) this.#resting.shift();
    return this.#taken + this.#resting.length < this.bound.places ? 0 : (this.#resting[0] ?? Infinity) - now;
  }

  take(): void {
    this.#taken++;
  }

  giveBack(): void {
    this.#taken--;
    this.#resting.push(Date.now() + this.bound.restMs);
  }
}

/** A limit in this process, and how many calls are waiting for it or running under it. */
interface Shared {
  readonly terms: string;
  readonly places: Partial<Record<Bound["kind"], Places>>;
  calls: number;
}

/** The calls of one use of a stage that wait, oldest first. */
interface Line {
  readonly places: readonly Places[];
  readonly starts: Set<() => void>;
}

const shared = new Map<string, Shared>();
/** The line that was served longest ago comes first. */
const lines = new Map<object, Line>();
let alarm: { readonly at: number; readonly controller: AbortController } | undefined;

/** A name that no call is using may be given other bounds. */
function sharedFor(limit: Limit, terms: string): Shared {
  const known = shared.get(limit.name);
  if (known?.terms === terms) return known;
  if (known?.calls) throw new FatalError("UsageError", limitsDiffer(limit.name, `${known.terms}, in use,`, terms));
  const places = Object.fromEntries(boundsOf([limit]).map((bound) => [bound.kind, new Places(bound)]));
  const fresh = { terms, places, calls: 0 };
  shared.set(limit.name, fresh);
  return fresh;
}

const waitFor = (places: readonly Places[]): number => Math.max(...places.map(({ waitMs }) => waitMs));

/** Starts what can start, a call from each line in turn, and wakes when the next can. */
function serve(pause: Pause): void {
  let soonestMs = Infinity;
  for (const [key, line] of lines) {
    const [start] = line.starts;
    const waitMs = start ? waitFor(line.places) : 0;
    if (waitMs > 0) {
      soonestMs = Math.min(soonestMs, waitMs);
      continue;
    }
    start?.();
    lines.delete(key);
    if (line.starts.size > 0) lines.set(key, line);
  }
  const at = Date.now() + soonestMs;
  if (alarm && alarm.at <= at && at < Infinity) return;
  alarm?.controller.abort();
  alarm = at < Infinity ? { at, controller: new AbortController() } : undefined;
  if (!alarm) return;
  const set = alarm;
  const ring = (): void => {
    if (alarm === set) alarm = undefined;
    serve(pause);
  };
  Promise.resolve(pause(soonestMs, false, set.controller.signal)).then(ring, () => {});
}

function queue(key: object, places: readonly Places[], { options: { signal } }: Frame, pause: Pause): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const line = lines.get(key) ?? { places, starts: new Set() };
    // A signal warns of more than ten listeners, and one that depends on it adds none.
    const own = signal && AbortSignal.any([signal]);
    const leave = (): void => {
      line.starts.delete(start);
      reject(own?.reason);
      serve(pause);
    };
    const start = (): void => {
      line.starts.delete(start);
      own?.removeEventListener("abort", leave);
      for (const one of places) one.take();
      resolve();
    };
    own?.addEventListener("abort", leave);
    line.starts.add(start);
    lines.set(key, line);
    serve(pause);
  });
}

function block(stage: string, places: readonly Places[], pause: Pause): void {
  for (let waitMs = waitFor(places); waitMs > 0; waitMs = waitFor(places)) {
    if (waitMs === Infinity) {
      const full = places.find((one) => one.waitMs === Infinity)?.bound.limit.name;
      const message = `"${stage}" would wait for ever for limit "${full}": a synchronous run keeps the calls that hold it from ending. Use .run().`;
      throw new FatalError("UsageError", message);
    }
    pause(waitMs, true, undefined);
  }
  for (const one of places) one.take();
}

/** Makes a stage's calls wait for its limits. */
export function limited(
  { name, limits = [] }: { readonly name: string; readonly limits?: readonly Limit[] },
  sync: boolean,
  pause: Pause,
  call: (input: unknown, frame: Frame) => Eventually,
): typeof call {
  if (limits.length === 0) return call;
  const bounds = boundsOf(limits);
  const terms = limits.map(termsOf);
  const arrivals = bounds.map((bound) => (bound.kind === "rate" ? new Arrivals(bound) : undefined));

  function* wait(places: readonly Places[], frame: Frame): Steps<void> {
    frame.stopwatch?.stop();
    try {
      yield sync ? block(name, places, pause) : queue(bounds, places, frame, pause);
    } finally {
      frame.stopwatch?.resume();
    }
  }

  function* held(input: unknown, frame: Frame): Steps {
    const uses = limits.map((limit, index) => sharedFor(limit, terms[index] as string));
    const places = bounds.map(({ limit, kind }) => shared.get(limit.name)?.places[kind] as Places);
    const heldAs = (one: Places, index: number): Held => ({
      arrivals: arrivals[index],
      giveBack: () => {
        one.giveBack();
        serve(pause);
      },
    });
    let followed: ReturnType<typeof followCall> | undefined;
    for (const use of uses) use.calls++;
    try {
      yield* wait(places, frame);
      followed = followCall(places.map(heldAs));
      frame.options.signal?.throwIfAborted();
      return yield followed.make(() => call(input, frame));
    } finally {
      for (const use of uses) use.calls--;
      followed?.ended();
    }
  }
  return (input, frame) => drive(held(input, frame));
}
