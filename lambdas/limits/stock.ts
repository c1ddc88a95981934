// The places of one bound that an invocation has. A list uses them again and again with no request, so the table sees a
// few requests a second however high the rate is.
import { LATEST_ARRIVAL_MS } from "../../lib/pipeline/arrival.ts";
import type { Bound } from "../../lib/pipeline/limit.ts";
import type { Session } from "../shared/session.ts";
import { type Account, accountsOf } from "./account.ts";
import type { Answer, Request } from "./ledger.ts";

/** A place, in which a call may start between two times. */
export interface Place {
  readonly account: Account;
  from: number;
  until: number;
}

/** Who a stock belongs to. */
export interface Owner extends Pick<Request, "id" | "holder"> {
  /** Whether it makes many calls, and so keeps places for the next. */
  readonly isLane: boolean;
  expectsMore(): boolean;
  /** How long before it is free a place may be taken. */
  aheadMs(): number;
  /** Its claim, if it has waited long enough to make one. */
  claim(): Request["claim"];
}

// How long the place of a rate stays an invocation's own without a word from it, and how much of that a call needs to start.
const OWN_MS = { granted: 8000, least: 2000 };
// Between looks at a ledger: when places are wanted, when some are to be given back, and otherwise.
const EVERY_MS = { wanting: 250, returning: 50, holding: 1000 };
// The clocks of two Lambdas differ by a little.
const SKEW = { share: 0.003, mostMs: 50 };

/** The places of one bound. */
export class Stock {
  readonly bound: Bound;
  /** Set once every shard has been asked in vain, with the time before which none has a place, if that is known. */
  refusal: { readonly freeAt: number | undefined } | undefined;
  /** The exchange that is under way. */
  exchanging: Promise<void> | undefined;
  readonly #session: Session;
  readonly #owner: Owner;
  readonly #accounts: readonly Account[];
  /** Those that no call has, soonest first. */
  #places: Place[] = [];
  /** Those that a call has. */
  readonly #taken = new Set<Place>();
  /** When each recent call took its place. */
  readonly #uses: number[] = [];
  /** The shard to ask next, and what those before it have said since one last had enough. */
  #cursor: number;
  #refused: (number | undefined)[] = [];
  #askAt = 0;
  #exchangedAt = 0;
  #renewedAt = Date.now();

  constructor(session: Session, owner: Owner, bound: Bound) {
    this.bound = bound;
    this.#session = session;
    this.#owner = owner;
    this.#accounts = accountsOf(session.store.table, bound);
    this.#cursor = Math.floor(Math.random() * this.#accounts.length);
  }

  /** When its next place is free. */
  get readyAt(): number {
    const now = Date.now();
    while ((this.#places[0]?.until ?? Infinity) < now + OWN_MS.least) this.#return(this.#places.shift() as Place);
    return this.#places[0]?.from ?? Infinity;
  }

  take(): Place {
    const place = this.#places.shift() as Place;
    this.#taken.add(place);
    if (this.bound.restMs > 0) this.#uses.push(Date.now());
    return place;
  }

  /** Takes a place back, which rests first if a call was made in it. */
  giveBack(place: Place, wasUsed: boolean): void {
    const { restMs } = this.bound;
    const now = Date.now();
    this.#taken.delete(place);
    if (wasUsed) place.from = now + restMs + Math.ceil(Math.min(restMs * SKEW.share, SKEW.mostMs));
    if (this.#owner.isLane && !place.account.owes && place.from <= now + this.#owner.aheadMs()) this.#keep(place);
    else this.#return(place);
  }

  /** When the table is next to be told or asked something. `isShort` means that calls are waiting for this bound. */
  dueAt(waiting: number, isShort: boolean): number {
    if (this.exchanging) return Infinity;
    const hasSurplus = (this.bound.kind === "atOnce" || !this.#owner.expectsMore()) && this.#places.length > waiting;
    const isReturning = hasSurplus || this.#accounts.some(({ returns }) => returns.length > 0);
    const isHolding = this.#places.length > 0 || (this.#owner.isLane && this.#taken.size > 0);
    return Math.min(
      isShort && this.#places.length < this.#wanted(waiting, true) ? this.#askAt : Infinity,
      isReturning ? this.#exchangedAt + EVERY_MS.returning : Infinity,
      isHolding ? this.#renewedAt + EVERY_MS.holding : Infinity,
    );
  }

  /** Gives back what it does not need, keeps the rest its own, and asks a shard for what it lacks. */
  exchange(waiting: number, isShort: boolean): Promise<void> {
    const now = Date.now();
    const wanted = this.#wanted(waiting, isShort);
    for (const place of this.#places.splice(wanted)) this.#return(place);
    const lacking = isShort && now >= this.#askAt ? wanted - this.#places.length : 0;
    const renews = now >= this.#renewedAt + EVERY_MS.holding;
    if (renews) this.#renewedAt = now;
    const asked = lacking > 0 ? this.#accounts[this.#cursor] : undefined;
    const exchanges = this.#accounts
      .filter((account) => account === asked || account.returns.length > 0 || (renews && account.held > 0))
      .map(async (account) => {
        const given = await this.#exchangeWith(account, account === asked ? lacking : 0);
        if (account === asked) this.#learn(given, lacking);
      });
    this.exchanging = Promise.allSettled(exchanges).then(async () => {
      [this.exchanging, this.#exchangedAt] = [undefined, Date.now()];
      await Promise.all(exchanges);
    });
    return this.exchanging;
  }

  /** Gives back every place that no call has, and leaves a claim if one is given. */
  async close(claim?: Request["claim"]): Promise<void> {
    await this.exchanging?.catch(() => {});
    const claimed = claim && this.#accounts[0];
    for (let isFirst = true; ; isFirst = false) {
      for (const place of this.#places.splice(0)) this.#return(place);
      const due = this.#accounts.filter((account) => account.returns.length > 0 || (isFirst && account === claimed));
      const answers = await Promise.all(due.map((account) => account.exchange(() => this.#request(0, claim))));
      if (due.length === 0 || answers.includes(undefined)) return;
    }
  }

  /** Frees the places of the owner's invocations that have died. */
  async evict(): Promise<void> {
    await Promise.all(this.#accounts.map((account) => account.exchange(() => ({ ...this.#request(0), evicts: true }))));
  }

  /** One place for each call that waits, and those that the pace of recent calls needs, or twice that to speed up. */
  #wanted(waiting: number, isShort: boolean): number {
    if (!this.#owner.expectsMore()) return waiting;
    const since = Date.now() - Math.min(this.bound.restMs, this.#owner.aheadMs());
    while ((this.#uses[0] ?? Infinity) <= since) this.#uses.shift();
    return waiting + this.#uses.length * (isShort ? 2 : 1);
  }

  #keep(place: Place): void {
    this.#places.splice(this.#places.findLastIndex(({ from }) => from <= place.from) + 1, 0, place);
  }

  #return({ account, from }: Place): void {
    account.returns.push(from);
    account.owes = false;
    if (from >= (this.refusal?.freeAt ?? Date.now())) return;
    // What the shards have said leaves this place out.
    [this.refusal, this.#refused, this.#askAt] = [undefined, [], 0];
  }

  /** How long after the last moment at which a call may start in a place it may still be in use. */
  get #tailMs(): number {
    return this.bound.kind === "rate" ? LATEST_ARRIVAL_MS : -OWN_MS.least;
  }

  #request(wants: number, claim?: Request["claim"]): Omit<Request, "keeps" | "returns"> {
    const { id, holder, isLane } = this.#owner;
    const { hostId, remainingMs } = this.#session;
    const now = Date.now();
    // A call that keeps the thread busy could not say that it is still running, so it has until its Lambda's timeout.
    const until = now + Math.ceil(this.bound.kind === "rate" ? OWN_MS.granted + this.#tailMs : remainingMs());
    return { id, holder, hostId, until, wants, by: now + this.#owner.aheadMs(), defers: isLane, claim };
  }

  async #exchangeWith(account: Account, wants: number): Promise<Answer | undefined> {
    const mayClaim = wants > 0 && this.#places.length === 0 && account === this.#accounts[0];
    const given = await account.exchange(() => this.#request(wants, mayClaim ? this.#owner.claim() : undefined));
    if (!given) return undefined;
    const [now, until] = [Date.now(), given.until - this.#tailMs];
    for (const place of [...this.#places, ...this.#taken]) {
      if (place.account === account && place.until > now) place.until = until;
    }
    for (const from of given.granted) this.#keep({ account, from, until });
    const owed = given.owes ? this.#places.findIndex((place) => place.account === account) : -1;
    if (owed >= 0) this.#return(this.#places.splice(owed, 1)[0] as Place);
    return given;
  }

  #learn(given: Answer | undefined, wanted: number): void {
    if (given?.granted.length) this.refusal = undefined;
    if (given?.granted.length === wanted) {
      this.#refused = [];
      return;
    }
    this.#cursor = (this.#cursor + 1) % this.#accounts.length;
    if (this.#refused.push(given?.freeAt) < this.#accounts.length) return;
    const soonest = Math.min(...this.#refused.splice(0).map((freeAt) => freeAt ?? Number.NaN));
    this.refusal = { freeAt: Number.isFinite(soonest) ? soonest : undefined };
    const againAt = Date.now() + EVERY_MS.wanting * Math.sqrt(this.#accounts.length) * (0.5 + Math.random());
    this.#askAt = Math.max(againAt, (this.refusal.freeAt ?? 0) - this.#owner.aheadMs() / 2);
  }
}
