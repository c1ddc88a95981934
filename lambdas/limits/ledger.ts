// Who has the places of one shard of a bound. Pure. Holders are recorded, each with the time when it is over at the
// latest, so none can keep a place for ever.

/** Some places, and when they are free. */
type Resting = readonly [freeAt: number, count: number];

/** A waiter for whom lists leave a place, so that a long list starves nobody. */
export interface Claim {
  readonly id: string;
  /** The one that has waited longest has the claim. */
  readonly since: number;
  readonly until: number;
}

/** The places of a shard. Those that it does not mention are free. */
export interface Ledger {
  /** Soonest first. */
  readonly resting: readonly Resting[];
  readonly holders: Readonly<Record<string, readonly [count: number, until: number]>>;
  readonly claim?: Claim;
  /** As in a lease. */
  readonly hostId?: string;
}

/** What a holder tells a ledger, and asks of it. */
export interface Request {
  /** Names the waiter. With the invocation's own suffix, it names the holder. */
  readonly id: string;
  readonly holder: string;
  readonly hostId: string | undefined;
  /** How many places it keeps, and when it is done with them at the latest. */
  readonly keeps: number;
  readonly until: number;
  /** When each place that it gives back is free. */
  readonly returns: readonly number[];
  /** How many more it wants, of those that are free by a time. */
  readonly wants: number;
  readonly by: number;
  /** Whether it leaves a place for the claim of another, and its own claim, should it get nothing. */
  readonly defers: boolean;
  readonly claim?: Omit<Claim, "id">;
  /** Whether the waiter's other holders have died. */
  readonly evicts?: boolean;
}

/** A ledger's answer. */
export interface Answer {
  /** What to store, if anything has changed that others need to know. */
  readonly ledger?: Ledger;
  /** When each place that was granted is free, and until when the holder's places are its own. */
  readonly granted: readonly number[];
  readonly until: number;
  /** No other place is free before this. It is unknown while others may give one back at any time. */
  readonly freeAt?: number;
  /** Whether the holder is to give back a place, for a claim that finds them all held. */
  readonly owes: boolean;
}

/** How many places a shard has, and how long each rests. */
export interface Shard {
  readonly places: number;
  readonly restMs: number;
}

// So that a ledger stays within one write unit, at the price of resting under 2% longer.
const MOST_TIMES = 64;
const RENEW_AFTER_MS = 2000;

const total = (counts: readonly number[]): number => counts.reduce((sum, count) => sum + count, 0);

function compacted(resting: readonly Resting[], { restMs }: Shard, now: number): Resting[] {
  const current = resting.filter(([freeAt, count]) => freeAt > now && count > 0);
  const step = current.length > MOST_TIMES ? Math.ceil(restMs / MOST_TIMES) || 1 : 1;
  const counts = new Map<number, number>();
  for (const [freeAt, count] of current) {
    const time = Math.ceil(freeAt / step) * step;
    counts.set(time, (counts.get(time) ?? 0) + count);
  }
  return [...counts].sort(([a], [b]) => a - b);
}

/** The ledger without the asking holder, and with the places of those that are over resting. */
function swept(ledger: Ledger, shard: Shard, request: Request, now: number): Ledger {
  const resting = [...ledger.resting, ...request.returns.map((freeAt): Resting => [freeAt, 1])];
  const holders = Object.entries(ledger.holders).filter(([holder, [count, until]]) => {
    if (holder === request.holder) return false;
    const isDead = ledger.hostId !== request.hostId || (request.evicts && holder.startsWith(request.id));
    if (until > now && !isDead) return true;
    resting.push([Math.min(until, now) + shard.restMs, count]);
    return false;
  });
  const claim = ledger.claim && ledger.claim.until > now ? ledger.claim : undefined;
  return { resting: compacted(resting, shard, now), holders: Object.fromEntries(holders), claim };
}

/** Takes the places that are wanted, soonest first, after passing over some. */
function take(available: readonly Resting[], passed: number, { wants, by }: Request) {
  const granted: number[] = [];
  let freeAt = Infinity;
  let toPass = passed;
  const left = available.map(([time, count]): Resting => {
    const open = Math.max(0, count - toPass);
    toPass -= count - open;
    const taken = time <= by ? Math.min(open, wants - granted.length) : 0;
    for (let place = 0; place < taken; place++) granted.push(time);
    if (open > taken) freeAt = Math.min(freeAt, time);
    return [time, count - taken];
  });
  return { granted, left, freeAt };
}

function claimAfter(standing: Claim | undefined, { id, claim }: Request, isServed: boolean): Claim | undefined {
  if (standing?.id === id && isServed) return undefined;
  if (isServed || !claim) return standing;
  const stands = standing && (standing.id === id ? standing.until >= claim.until : standing.since <= claim.since);
  return stands ? standing : { id, since: claim.since, until: claim.until + RENEW_AFTER_MS };
}

/** Answers a request. Said twice, it gives no place away twice, so a write whose response was lost can be made again. */
export function answer(stored: Ledger, shard: Shard, request: Request, now: number): Answer {
  const { holder, keeps, hostId } = request;
  const { resting, holders, claim } = swept(stored, shard, request, now);
  const others = total(Object.values(holders).map(([count]) => count));
  const free = shard.places - others - keeps - total(resting.map(([, count]) => count));
  const deferred = request.defers && claim?.id !== request.id ? claim : undefined;
  const passed = Math.max(0, -free) + (deferred ? 1 : 0);
  const { granted, left, freeAt } = take([[now, Math.max(0, free)], ...resting], passed, request);
  const count = keeps + granted.length;
  const nextClaim = claimAfter(claim, request, granted.length > 0);
  const [storedCount, storedUntil] = stored.holders[holder] ?? [0, 0];
  const hasChanged =
    granted.length + request.returns.length > 0 ||
    count !== storedCount ||
    (count > 0 && request.until > storedUntil + RENEW_AFTER_MS) ||
    nextClaim !== claim ||
    Object.keys(stored.holders).some((other) => other !== holder && !(other in holders));
  const ledger: Ledger = {
    resting: compacted(left, shard, now),
    holders: { ...holders, ...(count > 0 && { [holder]: [count, request.until] }) },
    claim: nextClaim,
    hostId,
  };
  return {
    ledger: hasChanged ? ledger : undefined,
    granted,
    until: hasChanged ? request.until : storedUntil,
    freeAt: others > 0 ? undefined : Math.min(freeAt, deferred?.until ?? Infinity),
    owes: deferred !== undefined && others + count >= shard.places,
  };
}
