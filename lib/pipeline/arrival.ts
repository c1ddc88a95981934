// A server counts a call when its request arrives, which is some time between the call's start and its end. Counting
// from the start would let a late request crowd the next ones. Counting from the end is safe, and wastes a slow call's time.
import type { Bound } from "./limit.ts";

// The share of a rate's period that may be spent, for each call, on being sure.
const SPARE_SHARE = 0.05;
// Enough to load a client and open a connection.
const LATE_MS = { usual: 1000, longest: 5000 };
const CALLS_REMEMBERED = 100;

/** The longest after its start that a call keeps its place of a rate. */
export function latestArrivalMs({ restMs }: Bound): number {
  return Math.min(Math.max(SPARE_SHARE * restMs, LATE_MS.usual), LATE_MS.longest);
}

const idleMs = (): number => performance.eventLoopUtilization().idle;

/** Judges when the calls of one stage, in this process, have reached their server. */
export class Arrivals {
  readonly #spareMs: number;
  readonly #latestMs: number;
  #isWarm = false;
  #calls = 0;
  #meanMs = 0;

  constructor(bound: Bound) {
    this.#spareMs = SPARE_SHARE * bound.restMs;
    this.#latestMs = latestArrivalMs(bound);
  }

  /**
   * Follows a call that starts now, and gives the function that says it has ended. `onArrival` is called once: at that
   * end, unless it comes late. Where calls are slow anyway, it is called once the thread has been idle for the spare time.
   */
  follow(onArrival: () => void): () => void {
    const [startedAt, idleBefore, wasWarm] = [performance.now(), idleMs(), this.#isWarm];
    const allowedIdleMs = this.#meanMs > this.#spareMs ? this.#spareMs : Infinity;
    let hasArrived = false;
    let timer: NodeJS.Timeout;
    const arrive = (): void => {
      if (hasArrived) return;
      hasArrived = true;
      onArrival();
    };
    const look = (): void => {
      const leftMs = Math.min(
        this.#latestMs - (performance.now() - startedAt),
        allowedIdleMs - (idleMs() - idleBefore),
      );
      if (leftMs >= 1) {
        timer = setTimeout(look, leftMs);
        return;
      }
      if (allowedIdleMs === Infinity) this.#note(this.#latestMs);
      arrive();
    };
    timer = setTimeout(look, Math.min(this.#latestMs, allowedIdleMs));
    return () => {
      clearTimeout(timer);
      const ms = Math.min(performance.now() - startedAt, this.#latestMs);
      // The first calls load code and open connections, so the quickest of them stands only until a later one has ended.
      if (wasWarm) this.#note(ms);
      else if (this.#calls === 0) this.#meanMs = this.#isWarm ? Math.min(this.#meanMs, ms) : ms;
      this.#isWarm = true;
      arrive();
    };
  }

  #note(ms: number): void {
    this.#calls = Math.min(this.#calls + 1, CALLS_REMEMBERED);
    this.#meanMs += (ms - this.#meanMs) / this.#calls;
  }
}
