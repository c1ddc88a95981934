// A call that shares its Lambda gets from the runtime what it would otherwise get from Lambda: a timeout, and a crash.
import { kindOf, namedError } from "../../lib/pipeline/errors.ts";
import { LAMBDA_TIMEOUT } from "../../lib/synth/error-names.ts";
import { abortTimeIn } from "../shared/session.ts";
import { owning } from "./strays.ts";

const busyMs = (): number => performance.eventLoopUtilization().active;

/** One call of a stage that lists call. */
export class GuardedCall {
  /** Whether other calls have run beside it. The time for which they may have held the thread is then not its own. */
  shared = false;
  /** Whether it has been given up on, and may be going on. */
  abandoned = false;
  readonly #controller = new AbortController();
  readonly #timeoutMs: number | undefined;
  #startedAt = 0;
  #busyBefore = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(timeoutMs: number | undefined) {
    this.#timeoutMs = timeoutMs;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  abort(): void {
    this.#controller.abort();
  }

  /**
   * An uncaught error fails a call that has run alone. One that has not may only have opened the connection on which
   * another's callback threw, so the error goes to `onDoubt`, and the call has no outcome.
   */
  run(call: () => unknown, onDoubt?: (error: unknown) => void): Promise<unknown> {
    return new Promise((resolve, reject) => {
      let isOver = false;
      const settle = (how: (outcome: unknown) => void, outcome: unknown): void => {
        this.abandoned = false;
        if (isOver) return;
        isOver = true;
        clearTimeout(this.#timer);
        // A call that blocks the thread keeps its timer from firing.
        if (this.#leftMs(this.#timeoutMs) < 0) reject(this.#timeoutError());
        else how(outcome);
      };
      const giveUp = (end: () => void): boolean => {
        if (isOver) return false;
        [isOver, this.abandoned] = [true, true];
        clearTimeout(this.#timer);
        this.abort();
        end();
        return true;
      };
      if (this.#timeoutMs) {
        [this.#startedAt, this.#busyBefore] = [performance.now(), busyMs()];
        this.#after(abortTimeIn(this.#timeoutMs), () => {
          this.abort();
          this.#after(this.#timeoutMs as number, () => giveUp(() => reject(this.#timeoutError())));
        });
      }
      const onStray = (name: string, error: unknown): boolean => {
        const message = error instanceof Error ? `${error.name}: ${error.message}` : `A ${kindOf(error)} was thrown.`;
        return giveUp(() => (this.shared && onDoubt ? onDoubt(error) : reject(namedError(name, message))));
      };
      owning(onStray, async () => call()).then(
        (value) => settle(resolve, value),
        (error) => settle(reject, error),
      );
    });
  }

  #leftMs(allowedMs = Infinity): number {
    if (allowedMs === Infinity) return allowedMs;
    return allowedMs - (performance.now() - this.#startedAt) + (this.shared ? busyMs() - this.#busyBefore : 0);
  }

  #after(allowedMs: number, act: () => void): void {
    const leftMs = this.#leftMs(allowedMs);
    if (leftMs <= 0) act();
    else this.#timer = setTimeout(() => this.#after(allowedMs, act), leftMs + 1);
  }

  #timeoutError(): Error {
    return namedError(LAMBDA_TIMEOUT, `Task timed out after ${((this.#timeoutMs ?? 0) / 1000).toFixed(2)} seconds`);
  }
}
