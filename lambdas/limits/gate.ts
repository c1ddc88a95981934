// Lets the calls of one invocation through their stage's limits. They wait here only briefly, and else outside the Lambda.
import { randomUUID } from "node:crypto";
import { Arrivals } from "../../lib/pipeline/arrival.ts";
import { boundsOf, limitsOf } from "../../lib/pipeline/limit.ts";
import type { Session } from "../shared/session.ts";
import { Pass } from "./pass.ts";
import { type Owner, Stock } from "./stock.ts";
import { type Absence, type Caller, idOfCaller, Waiter } from "./waiter.ts";

// Leaving costs a transition for a Task and three for a lane, and each is worth two seconds of a Lambda.
const PATIENCE_MS = { task: 2000, lane: 5000 };
const AHEAD_MS = 2000;
// A call is announced before it starts, which this leaves time for.
const LEAD_MS = 50;
// What the stage's timeout must leave of the Lambda's, to store the outcome.
const WIND_DOWN_MS = 2000;
const CLAIM_AFTER_MS = 1000;
const LONGEST_CLAIM_MS = 60_000;
const SHOW_EVERY_MS = 1000;

/** What this process has seen of each stage's calls, for each of its bounds. */
const arrivalsByStage = new Map<string, readonly (Arrivals | undefined)[]>();

function stocksOf(session: Session, caller: Caller, more: Pick<Owner, "aheadMs" | "claim">): Stock[] {
  const id = idOfCaller(session, caller);
  const { expectsMore = () => false } = caller;
  const owner = { id, expectsMore, holder: id + randomUUID().slice(0, 6), isLane: caller.lane !== undefined, ...more };
  return boundsOf(limitsOf(caller.stage)).map((bound) => new Stock(session, owner, bound));
}

/** Frees the places of a caller whose Lambda has died. */
export async function freePlacesOf(session: Session, caller: Caller): Promise<void> {
  await Promise.all(
    stocksOf(session, caller, { aheadMs: () => 0, claim: () => undefined }).map((stock) => stock.evict()),
  );
}

/** The way through a stage's limits, for one invocation. */
export class Gate {
  readonly waiter: Waiter;
  /** Set once calls have been sent away. */
  absence: Absence | undefined;
  readonly #session: Session;
  readonly #isLane: boolean;
  readonly #mostAbsences: number;
  readonly #stocks: readonly Stock[];
  readonly #arrivals: readonly (Arrivals | undefined)[];
  readonly #line: { resolve(pass: Pass | undefined): void; reject(fault: unknown): void }[] = [];
  /** How many passes are out, and when the last came back. */
  #passes = 0;
  #idleSince = Date.now();
  #reviewedAt = Date.now();
  #shownAt = Date.now();
  #wasWaiting = false;
  #shortOf: Stock | undefined;
  #fault: unknown;
  #isShut = false;
  #isClosed = false;
  #timer: NodeJS.Timeout | undefined;
  #next: NodeJS.Immediate | undefined;

  /** `mostAbsences` is how many the history has room for. */
  constructor(session: Session, caller: Caller, mostAbsences = Infinity) {
    this.waiter = new Waiter(session, caller);
    this.#session = session;
    this.#isLane = caller.lane !== undefined;
    this.#mostAbsences = mostAbsences;
    this.#stocks = stocksOf(session, caller, {
      aheadMs: () => Math.max(0, Math.min(AHEAD_MS, this.#spareMs)),
      claim: () => {
        const [now, { since }] = [Date.now(), this.waiter];
        return now - since >= CLAIM_AFTER_MS ? { since, until: now } : undefined;
      },
    });
    const { name } = caller.stage;
    this.#arrivals =
      arrivalsByStage.get(name) ??
      this.#stocks.map(({ bound }) => (bound.kind === "rate" ? new Arrivals(bound) : undefined));
    arrivalsByStage.set(name, this.#arrivals);
  }

  /** Waits for a call's places. It gets none if the gate is shut, or if it has an `absence` to wait out. */
  admit(): Promise<Pass | undefined> {
    return new Promise((resolve, reject) => {
      this.#line.push({ resolve, reject });
      this.#reviewSoon();
    });
  }

  /** Lets no more calls through. */
  shut(): void {
    this.#isShut = true;
    this.#reviewSoon();
  }

  /** Gives back every place but those of calls that are still running. Any that a fault leaves taken run out. */
  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    const { note, freeAt = 0 } = this.absence ?? {};
    const latest = Math.max(freeAt, Date.now()) + LONGEST_CLAIM_MS;
    const claim = note?.waiting && { since: this.waiter.since, until: Math.min(note.waiting.until, latest) };
    await Promise.allSettled([
      this.waiter.save(note),
      ...this.#stocks.map((stock) => stock.close(stock === this.#shortOf ? claim : undefined)),
    ]);
  }

  /** How much longer calls can wait here and still get their stage's whole timeout. */
  get #spareMs(): number {
    const { remainingMs, timeoutMs = Infinity } = this.#session;
    return remainingMs() - timeoutMs - WIND_DOWN_MS;
  }

  readonly #reviewSoon = (): void => {
    this.#next ??= setImmediate(() => {
      this.#next = undefined;
      if (!this.#isClosed) this.#review();
    });
  };

  #review(): void {
    const now = Date.now();
    if (this.#wasWaiting) this.waiter.waitedMs += now - this.#reviewedAt;
    this.#reviewedAt = now;
    const leadMs = this.#session.idle ? 0 : LEAD_MS;
    const isShort = (stock: Stock): boolean => stock.readyAt > now + leadMs;
    const isOpen = !this.#isShut && !this.absence && !this.#fault;
    while (isOpen && this.#line.length > 0 && !this.#stocks.some(isShort)) this.#line.shift()?.resolve(this.#pass());
    const leaveAt = isOpen && this.#line.length > 0 ? this.#considerLeaving(now, isShort) : Infinity;
    if (!isOpen || this.absence) {
      for (const { resolve, reject } of this.#line.splice(0)) this.#fault ? reject(this.#fault) : resolve(undefined);
    }
    this.#wasWaiting = this.#line.length > 0;
    const readyAt = this.#wasWaiting ? Math.max(...this.#stocks.map((stock) => stock.readyAt)) - leadMs : Infinity;
    this.#wakeAt(Math.min(leaveAt, readyAt, this.#show(now), ...this.#restock(now, isShort)));
  }

  #pass(): Pass {
    this.#passes++;
    this.waiter.served();
    return new Pass(this.#stocks, this.#arrivals, this.#reviewSoon, () => {
      this.#passes--;
      this.#idleSince = Date.now();
    });
  }

  /** The stock that is known to get no place for a while, if there is one. */
  #farthest(now: number): Stock | undefined {
    return this.#stocks.find(({ readyAt, refusal }) => readyAt === Infinity && (refusal?.freeAt ?? 0) > now + AHEAD_MS);
  }

  /** Sends the calls away if that is cheaper than to wait, or else gives the time when it will be. */
  #considerLeaving(now: number, isShort: (stock: Stock) => boolean): number {
    const short = this.#farthest(now) ?? this.#stocks.find(({ readyAt }) => readyAt === Infinity);
    this.#shortOf = short ?? this.#stocks.find(isShort);
    // While calls are running, waiting costs nothing.
    if (!short?.refusal || short.exchanging || this.#passes > 0) return Infinity;
    const { freeAt } = short.refusal;
    const patienceMs = this.waiter.isBack ? 0 : PATIENCE_MS[this.#isLane ? "lane" : "task"];
    const leaveAt = Math.min(this.#idleSince + patienceMs, now + this.#spareMs);
    if (leaveAt > Math.max(now, (freeAt ?? 0) - AHEAD_MS / 2)) return leaveAt;
    this.absence = this.waiter.plan(short.bound.limit.name, freeAt, this.#mostAbsences);
    return Infinity;
  }

  /**
   * Starts the exchanges that are due, and gives the times of the next. A bound is asked only once those before it have a
   * place, and none keeps places while another is far from having one.
   */
  #restock(now: number, isShort: (stock: Stock) => boolean): number[] {
    const far = this.#farthest(now);
    let hasEarlier = true;
    return this.#stocks.map((stock) => {
      const waiting = (far ? stock === far : hasEarlier) ? this.#line.length : 0;
      const isWanting = waiting > 0 && isShort(stock);
      hasEarlier &&= stock.readyAt < Infinity;
      const dueAt = this.#fault ? Infinity : stock.dueAt(waiting, isWanting);
      if (dueAt > now) return dueAt;
      stock
        .exchange(waiting, isWanting)
        .catch((fault) => {
          this.#fault = fault;
        })
        .then(this.#reviewSoon);
      return Infinity;
    });
  }

  #show(now: number): number {
    if (now >= this.#shownAt + SHOW_EVERY_MS && !this.absence) {
      this.#shownAt = now;
      this.waiter.show(this.#wasWaiting ? this.#shortOf?.bound.limit.name : undefined);
    }
    return (this.#wasWaiting || this.waiter.isShown) && !this.absence ? this.#shownAt + SHOW_EVERY_MS : Infinity;
  }

  #wakeAt(time: number): void {
    clearTimeout(this.#timer);
    if (time === Infinity) return;
    const ms = Math.max(1, Math.ceil(time - Date.now()));
    this.#timer = setTimeout(this.#reviewSoon, ms);
    const isIdle = this.#wasWaiting && this.#passes === 0 && !this.#stocks.some(({ exchanging }) => exchanging);
    if (isIdle) this.#session.idle?.(ms).then(this.#reviewSoon);
  }
}
