// How busy a list's calls keep a Lambda.
import type { Load } from "../../lib/synth/protocol.ts";

// A process's first call also loads code and opens connections, so it counts only if it is slower than that could be.
const WARM_UP_MS = 2000;
// One stretch as long as this many calls may be a garbage collection or a lazy start, which more lanes would not shorten.
const PAUSE = { calls: 10, leastMs: 100, mostMs: 5000, everyMs: 60_000 };

let hasCalled = false;
/** When this process last left a pause out of a load. */
let excusedAt = -Infinity;

/**
 * Measures the load of one invocation. The thread counts as busy only while a call is running, so however slow the
 * machine makes the runtime's work between instant calls, they do not seem to fill it.
 */
export class LoadMeter {
  readonly #mayExcuse = performance.now() - excusedAt > PAUSE.everyMs;
  #isWarm = hasCalled;
  #calls = 0;
  #running = 0;
  #latest: ReturnType<typeof performance.eventLoopUtilization> | undefined;
  #wallMs = 0;
  #busyMs = 0;
  /** The most that the thread has been busy with no call starting or ending. */
  #longestMs = 0;

  get load(): Load {
    this.#lap();
    if (!this.#isWarm && this.#busyMs < WARM_UP_MS) return { calls: 0, busyMs: 0, wallMs: this.#wallMs };
    const pauseMs = this.#excusePause();
    return { calls: this.#calls, busyMs: this.#busyMs - pauseMs, wallMs: this.#wallMs - pauseMs };
  }

  /** Notes that a call starts. */
  start(): void {
    this.#lap();
    this.#latest ??= performance.eventLoopUtilization();
    if (this.#calls === 1 && !this.#isWarm) {
      if (this.#busyMs < WARM_UP_MS) this.#calls = this.#wallMs = this.#busyMs = this.#longestMs = 0;
      this.#isWarm = true;
    }
    this.#calls++;
    this.#running++;
    hasCalled = true;
  }

  /** Notes that a call ends. */
  end(): void {
    this.#lap();
    this.#running--;
  }

  #lap(): void {
    const before = this.#latest;
    if (!before) return;
    this.#latest = performance.eventLoopUtilization();
    const activeMs = this.#latest.active - before.active;
    this.#wallMs += activeMs + this.#latest.idle - before.idle;
    if (this.#running === 0) return;
    this.#busyMs += activeMs;
    this.#longestMs = Math.max(this.#longestMs, activeMs);
  }

  /** How much longer than a usual call the longest stretch was, if that was a pause. */
  #excusePause(): number {
    const longestMs = this.#longestMs;
    if (!this.#mayExcuse || this.#calls < 2 || longestMs < PAUSE.leastMs || longestMs > PAUSE.mostMs) return 0;
    const usualMs = (this.#busyMs - longestMs) / (this.#calls - 1);
    if (longestMs < PAUSE.calls * usualMs) return 0;
    excusedAt = performance.now();
    return longestMs - usualMs;
  }
}
