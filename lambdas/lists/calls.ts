// Decides when one invocation of a lane makes a stage's call: how many at once, until when, and what is stored first.

import { setImmediate } from "node:timers/promises";
import { loggableFields } from "../../lib/pipeline/loggable.ts";
import type { Site, SiteOf } from "../../lib/pipeline/site.ts";
import type { CallEntry, Lease } from "../../lib/store/entries.ts";
import type { Load } from "../../lib/synth/protocol.ts";
import type { Pass } from "../limits/pass.ts";
import { scopeOf } from "../shared/context.ts";
import { type LogScope, writeLog } from "../shared/log.ts";
import type { Position } from "../shared/position.ts";
import { idOf, type Session } from "../shared/session.ts";
import { Checkpoint } from "../steps/checkpoint.ts";
import { stageCall } from "../steps/single.ts";
import { GuardedCall } from "./guarded-call.ts";
import { type Item, PARKED } from "./item.ts";
import { LimitedCalls } from "./limited-calls.ts";
import { LoadMeter } from "./meter.ts";
import { FLUSH_AFTER_MS, type Pages } from "./pages.ts";
import { catchingStrays } from "./strays.ts";

/** What the lane lets its calls do. */
export interface CallRules {
  /** The most items that are worked on at once. */
  readonly atOnce: number;
  /** The most calls at once, if more have been too many for a Lambda. */
  readonly share: number | undefined;
  /** The number of the lane. */
  readonly lane: number;
  /** Whether the lane may start more items. */
  readonly mayStart?: () => boolean;
  /** Whether even quick calls are announced. */
  readonly careful: boolean;
  /** Asked once, when the first call has been announced and before it starts. */
  readonly beforeFirst: () => Promise<unknown>;
  /** Told before each later call how the Lambda is coping. It may close the calls. */
  readonly consider?: (load: Load, share: number | undefined) => void;
}

// Time for the last results to be stored and the lane handed on.
const WIND_DOWN_MS = 2000;
// A function with no time to spare starts calls for this long, and ends them this long before its own timeout.
const MARGIN = { share: 1 / 100, mostMs: 1000 };
const MEMORY_SHARE = 0.8;

/** Whether this process has made a call, in any invocation. */
let hasCalled: true | undefined;

/** Leaves a call's lease open, so that it counts as cut short, and has the next call made alone. */
function markSuspect(item: Item, step: string): void {
  const begun = item.entries[step] as CallEntry;
  item.set(step, { ...begun, lease: { ...(begun.lease as Lease), suspect: true } });
}

/** The calls of one invocation. */
export class Calls {
  /** The most calls at once that have fitted in a Lambda, if more have not. */
  share: number | undefined;
  /** How many calls have started. */
  started = 0;
  readonly limited: LimitedCalls;
  readonly #session: Session;
  readonly #scope: LogScope;
  readonly #pages: Pages;
  readonly #rules: CallRules;
  readonly #meter = new LoadMeter();
  /** The number of calls that each item has been let in for. */
  readonly #admitted = new Map<Item, number>();
  readonly #running = new Set<GuardedCall>();
  readonly #abandoned: GuardedCall[] = [];
  readonly #queue: (() => void)[] = [];
  readonly #marginMs: number;
  /** Calls start while more time than this is left, which is settled when the first does. */
  #reserveMs = 0;
  #first: Promise<unknown> | undefined;
  #entered = 0;
  /** How many calls have the Lambda to themselves, or are waiting to. */
  #suspects = 0;
  #idleBytes = 0;
  #isClosed = false;

  constructor(session: Session, list: Site, position: Position, pages: Pages, rules: CallRules) {
    const { remainingMs, signal } = session;
    this.#session = session;
    this.#scope = scopeOf(session, list, position);
    this.limited = new LimitedCalls(session, {
      position,
      lane: { list, number: rules.lane },
      expectsMore: () => this.#queue.length > 0 || rules.mayStart?.() === true,
    });
    this.#pages = pages;
    this.#rules = rules;
    this.share = rules.share;
    this.#marginMs = Math.min(remainingMs() * MARGIN.share, MARGIN.mostMs);
    signal.addEventListener("abort", () => {
      for (const call of this.#running) call.abort();
    });
  }

  get load(): Load {
    return this.#meter.load;
  }

  /** Whether no more calls start. Every invocation makes its first, so a lane always gets on. */
  get isClosed(): boolean {
    return this.#isClosed || this.#session.remainingMs() < this.#reserveMs;
  }

  get isIdle(): boolean {
    return this.#admitted.size === 0;
  }

  close(): void {
    this.#isClosed = true;
    this.limited.shut();
    this.#wakeAll();
  }

  /** Does some work that makes calls, and stores everything. A fault of the store ends it, once the rest is over. */
  async during(work: readonly (() => Promise<void>)[]): Promise<void> {
    const attempt = (part: () => Promise<void>): Promise<void> =>
      part().catch((fault) => {
        this.close();
        throw fault;
      });
    await catchingStrays(this.#logStray, async () => {
      const fault = (await Promise.allSettled(work.map(attempt))).find((result) => result.status === "rejected");
      await this.#pages.end();
      if (fault) throw fault.reason;
    }).finally(() => {
      this.#pages.abandon();
      return this.limited.close();
    });
    // Only this stops a call that was given up on. The state that takes over finds everything in the journal.
    if (this.#abandoned.some(({ abandoned }) => abandoned)) process.exit(1);
  }

  /** Makes a call and stores its outcome, or parks the item. */
  async make(item: Item, site: SiteOf<"stage">, position: Position, opened: Checkpoint): Promise<void> {
    for (let checkpoint = opened; ; checkpoint = await Checkpoint.open(item.session, site, position)) {
      const isSuspect = checkpoint.stored?.lease?.suspect === true;
      const since = Date.now();
      await this.#enter(item, isSuspect);
      let pass: Pass | undefined;
      try {
        if (site.limits) pass = await this.limited.admit(item, site, checkpoint, since);
        if (await this.#prepare(item, checkpoint, pass)) return await this.#run(item, site, position, checkpoint, pass);
        item.set(idOf(this.#session, site), checkpoint.stored);
      } finally {
        pass?.drop();
        this.#leave(item, isSuspect);
      }
    }
  }

  readonly #logStray = (error: unknown): void =>
    writeLog(this.#scope, "ERROR", "An error was not caught, and is charged to no call.", loggableFields({ error }));

  async #enter(item: Item, isSuspect: boolean): Promise<void> {
    if (isSuspect) this.#suspects++;
    const hasRoom = (): boolean =>
      (isSuspect ? this.#entered : this.#suspects) === 0 &&
      this.#entered < (this.share ?? Infinity) &&
      (this.#admitted.has(item) || this.#admitted.size < this.#rules.atOnce);
    while (!this.isClosed && !hasRoom()) await new Promise<void>((resolve) => this.#queue.push(resolve));
    if (this.isClosed) {
      this.close();
      throw PARKED;
    }
    this.#entered++;
    this.#admitted.set(item, (this.#admitted.get(item) ?? 0) + 1);
  }

  #leave(item: Item, isSuspect: boolean): void {
    const count = (this.#admitted.get(item) as number) - 1;
    if (count > 0) this.#admitted.set(item, count);
    else this.#admitted.delete(item);
    this.#entered--;
    if (this.#suspects > 0) this.#wakeAll();
    else if (count === 0 || this.share) this.#queue.shift()?.();
    if (isSuspect) this.#suspects--;
  }

  #wakeAll(): void {
    for (const wake of this.#queue.splice(0)) wake();
  }

  /** Announces a call, and says whether it may still start. */
  async #prepare(item: Item, checkpoint: Checkpoint, pass?: Pass): Promise<boolean> {
    const lease: Lease = { until: this.#pages.until, used: hasCalled };
    await checkpoint.begin({ lease });
    // Nothing acts on a result before it is stored.
    if (item.unstored || this.#pages.mustAnnounce) await this.#pages.flush();
    item.unstored = false;
    this.#first ??= this.#rules.beforeFirst();
    await this.#first;
    if (pass) await pass.ready();
    // Each call starts in a turn of its own, so the one before has shown what it takes, and its result has been copied.
    await setImmediate();
    if (this.#isShortOfMemory()) this.share = this.#running.size;
    if (this.started > 0 && !this.#isClosed) this.#rules.consider?.(this.load, this.share);
    return !this.isClosed && pass?.isValid !== false && this.#running.size < (this.share ?? Infinity);
  }

  #isShortOfMemory(): boolean {
    const { size } = this.#running;
    if (this.started > 0 && size === 0) return false;
    const bytes = process.memoryUsage.rss();
    this.#idleBytes ||= bytes;
    return size > 0 && bytes + (bytes - this.#idleBytes) / size > MEMORY_SHARE * this.#session.memoryMb * 2 ** 20;
  }

  async #run(
    item: Item,
    site: SiteOf<"stage">,
    position: Position,
    checkpoint: Checkpoint,
    pass?: Pass,
  ): Promise<void> {
    const { remainingMs, timeoutMs = Infinity } = this.#session;
    this.#reserveMs ||= Math.min(timeoutMs + WIND_DOWN_MS, remainingMs() - this.#marginMs);
    const guarded = new GuardedCall(Math.min(timeoutMs, remainingMs() - this.#marginMs));
    const bare = stageCall(item.session, site, position, checkpoint.attempt, guarded.signal);
    const call = pass?.around(bare) ?? bare;
    const [other] = this.#running;
    if (other) other.shared = guarded.shared = true;
    this.#running.add(guarded);
    this.started++;
    hasCalled = true;
    this.#meter.start();
    const startedAt = performance.now();
    try {
      await new Promise<void>((resolve, reject) => {
        const onDoubt = (error: unknown): void => {
          this.#logStray(error);
          markSuspect(item, idOf(this.#session, site));
          reject(PARKED);
        };
        checkpoint.run((input) => guarded.run(() => call(input), onDoubt)).then(resolve, reject);
      });
    } finally {
      this.#meter.end();
      this.#running.delete(guarded);
      if (guarded.abandoned) {
        this.#abandoned.push(guarded);
        this.close();
      }
      // Slow calls are written one by one, so announcing them is free. Quick ones share a write, and go unannounced.
      this.#pages.exact = this.#rules.careful || performance.now() - startedAt >= FLUSH_AFTER_MS;
    }
  }
}
