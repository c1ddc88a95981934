/** The time that a `withRetry` or `poll` has taken in process. It stands still while a call inside waits for a limit. */
export class Stopwatch {
  readonly #outer: Stopwatch | undefined;
  #since = Date.now();
  #stoppedAt = 0;
  #waiting = 0;

  constructor(outer: Stopwatch | undefined) {
    this.#outer = outer;
  }

  get elapsedMs(): number {
    return (this.#waiting > 0 ? this.#stoppedAt : Date.now()) - this.#since;
  }

  stop(): void {
    if (this.#waiting++ === 0) this.#stoppedAt = Date.now();
    this.#outer?.stop();
  }

  resume(): void {
    if (--this.#waiting === 0) this.#since += Date.now() - this.#stoppedAt;
    this.#outer?.resume();
  }
}
