// A server counts a call when its request arrives, which is some time between the call's start and its end. Counting
// from the start would let a late request crowd the next ones. Counting from the end is safe, and wastes a slow call's time.
import type { Bound } from "./limit.ts";
import { watchRequests } from "./requests.ts";

// The share of a rate's period that may be spent, for each call, on being sure.
const SPARE_SHARE = 0.05;
// Enough to load a client and open a connection.
const LATE_MS = { usual: 1000, longest: 5000 };
const CALLS_REMEMBERED = 100;
// A stage is expected to send as many requests as any of its calls has in these last periods, or calls if that is more.
const RECENT = { periods: 3, calls: 20 };

/** The longest after its start that a call keeps its place of a rate. */
export const LATEST_ARRIVAL_MS = LATE_MS.longest;

const idleMs = (): number => performance.eventLoopUtilization().idle;

/** What is to be told of a call: that it has sent a request, and that it has ended. */
interface Follower {
  sent?(): void;
  ended(): void;
}

/** Judges when the calls of one stage, in this process, have reached their server. */
export class Arrivals {
  readonly #spareMs: number;
  readonly #lateMs: number;
  readonly #recentCalls: number;
  #isWarm = false;
  #calls = 0;
  #meanMs = 0;
  /** How many calls have sent a request, and that count when one last sent its first, its second, and so on. */
  #senders = 0;
  readonly #sentAt: number[] = [];

  constructor({ places, restMs }: Bound) {
    this.#spareMs = SPARE_SHARE * restMs;
    this.#lateMs = Math.min(Math.max(this.#spareMs, LATE_MS.usual), LATE_MS.longest);
    this.#recentCalls = Math.max(RECENT.periods * places, RECENT.calls);
  }

  /**
   * Follows a call that starts now. `onArrival` is called once: at its end, unless that comes late. Where calls are slow
   * anyway, it is called once the call has sent the requests that it is expected to, and the thread has been idle for the spare time.
   */
  follow(onArrival: () => void): Follower {
    const [startedAt, wasWarm] = [performance.now(), this.#isWarm];
    const allowedIdleMs = this.#meanMs > this.#spareMs ? this.#spareMs : Infinity;
    let [requests, firstSentAt, idleBefore, hasArrived] = [0, startedAt, idleMs(), false];
    let timer: NodeJS.Timeout;
    const arrive = (): void => {
      if (hasArrived) return;
      hasArrived = true;
      onArrival();
    };
    const look = (): void => {
      const expectsMore = this.#senders - (this.#sentAt[requests] ?? -Infinity) < this.#recentCalls;
      const lateAt = expectsMore && requests === 0 ? Infinity : firstSentAt + this.#lateMs;
      const leftMs = Math.min(
        Math.min(lateAt, startedAt + LATEST_ARRIVAL_MS) - performance.now(),
        allowedIdleMs - (expectsMore ? 0 : idleMs() - idleBefore),
      );
      if (leftMs >= 1) {
        timer = setTimeout(look, Math.min(leftMs, this.#lateMs));
        return;
      }
      if (allowedIdleMs === Infinity) this.#note(this.#lateMs);
      arrive();
    };
    timer = setTimeout(look, Math.min(this.#lateMs, allowedIdleMs));
    const sent = (): void => {
      if (requests === 0) [this.#senders, firstSentAt] = [this.#senders + 1, performance.now()];
      this.#sentAt[requests++] = this.#senders;
      idleBefore = idleMs();
    };
    const ended = (): void => {
      clearTimeout(timer);
      const ms = Math.min(performance.now() - startedAt, this.#lateMs);
      // The first calls load code and open connections, so the quickest of them stands only until a later one has ended.
      if (wasWarm) this.#note(ms);
      else if (this.#calls === 0) this.#meanMs = this.#isWarm ? Math.min(this.#meanMs, ms) : ms;
      this.#isWarm = true;
      arrive();
    };
    return { sent, ended };
  }

  #note(ms: number): void {
    this.#calls = Math.min(this.#calls + 1, CALLS_REMEMBERED);
    this.#meanMs += (ms - this.#meanMs) / this.#calls;
  }
}

/** A place that a call has. One of a rate has `arrivals`, and any other is kept until the call ends. */
export interface Held {
  readonly arrivals: Arrivals | undefined;
  giveBack(): void;
}

/** Follows a call that starts now, and gives each of its places back in time. The call is made through `make`. */
export function followCall(places: readonly Held[]): { make<Result>(call: () => Result): Result; ended(): void } {
  const followers = places.map(({ arrivals, giveBack }): Follower => arrivals?.follow(giveBack) ?? { ended: giveBack });
  const onSent = (): void => {
    for (const { sent } of followers) sent?.();
  };
  return {
    make: (call) => (followers.some(({ sent }) => sent) ? watchRequests(onSent, call) : call()),
    ended: () => {
      for (const { ended } of followers) ended();
    },
  };
}
