/** The embedded cloud's time. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Resolves after `ms` on this clock, or rejects with the signal's reason. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  /** Moves time forward at once. Everything that falls due fires, task-token timeouts included. */
  advance(ms: number): void;
}

/** How a clock departs from real time. */
export interface ClockOptions {
  /** Jump to the next timer whenever no real work is in flight. Default: false. */
  readonly virtualTime?: boolean;
  /** Let virtual time jump to a task token's timeout too, when nobody is going to answer. Default: false. */
  readonly skipTokenTimeouts?: boolean;
  /** The time to start from. Default: the real time. */
  readonly now?: Date | number;
}

interface Timer {
  readonly due: number;
  readonly skippable: boolean;
  readonly inBackground: boolean;
  /** Whether something waits for this timer in the background, so that time jumps to it if to nothing else. */
  readonly isAwaited: () => boolean;
  /** It ends a whole run, or a wait that others end. Time stops at it on the way to another timer, but does not jump for its sake. */
  readonly isDeadline: boolean;
  readonly fire: () => void;
}

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/** Real time plus an offset, which grows when virtual time jumps. */
export class CloudClock implements Clock {
  /** How far it is ahead of real time, in milliseconds. */
  offset = 0;
  onAdvance: (() => void) | undefined;
  readonly #options: ClockOptions;
  /** Soonest first. */
  readonly #timers: Timer[] = [];
  #workInFlight = 0;
  #wake: NodeJS.Timeout | undefined;
  #jump: NodeJS.Immediate | undefined;

  constructor(options: ClockOptions = {}) {
    this.#options = options;
    if (options.now !== undefined) this.offset = Number(options.now) - Date.now();
  }

  /** Whether this clock can differ from the real one without a call to `advance`. */
  get departsFromRealTime(): boolean {
    return this.isVirtual || this.#options.now !== undefined;
  }

  get isVirtual(): boolean {
    return this.#options.virtualTime === true;
  }

  now(): number {
    return Date.now() + this.offset;
  }

  sleep(ms: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => {
        cancel();
        reject(signal?.reason);
      };
      const cancel = this.after(ms, () => {
        signal?.removeEventListener("abort", abort);
        resolve();
      });
      signal?.addEventListener("abort", abort, { once: true });
    });
  }

  advance(ms: number): void {
    if (!(Number.isFinite(ms) && ms >= 0)) throw new RangeError(`The clock only moves forward, but got ${ms} ms.`);
    this.offset += Math.ceil(ms);
    this.onAdvance?.();
    this.#fireDue();
  }

  /** Calls `fire` after `ms`, unless the returned function is called first. Virtual time never jumps for a timer `inBackground`, nor stops at it. */
  after(
    ms: number,
    fire: () => void,
    { awaitsAnswer = false, inBackground = false, isDeadline = false, isAwaited = (): boolean => false } = {},
  ): () => void {
    const skippable = !awaitsAnswer || this.#options.skipTokenTimeouts === true;
    const timer = { due: this.now() + ms, skippable, inBackground, isDeadline, isAwaited, fire };
    const position = this.#timers.findLastIndex((other) => other.due <= timer.due) + 1;
    this.#timers.splice(position, 0, timer);
    if (position === 0) this.#arm();
    else this.#considerJump();
    return () => {
      const index = this.#timers.indexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
      if (index === 0) this.#arm();
      else this.#considerJump();
    };
  }

  /** Runs real work, during which virtual time does not jump. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    this.#workInFlight++;
    try {
      return await work();
    } finally {
      this.#workInFlight--;
      this.#considerJump();
    }
  }

  /** Sleeps in the midst of some pieces of real work, which do not keep virtual time from jumping meanwhile. */
  idle(pieces: number, ms: number, onEnd: () => void): () => void {
    let isIdle = true;
    const end = (): void => {
      if (!isIdle) return;
      isIdle = false;
      this.#workInFlight += pieces;
      cancel();
      onEnd();
    };
    this.#workInFlight -= pieces;
    const cancel = this.after(ms, end);
    return end;
  }

  #fireDue(): void {
    while (this.#timers[0] && this.#timers[0].due <= this.now()) this.#timers.shift()?.fire();
    this.#arm();
  }

  #arm(): void {
    clearTimeout(this.#wake);
    const next = this.#timers[0];
    if (!next) return;
    this.#wake = setTimeout(() => this.#fireDue(), Math.max(0, Math.min(next.due - this.now(), LONGEST_TIMEOUT_MS)));
    this.#considerJump();
  }

  #considerJump(): void {
    if (!this.#options.virtualTime || this.#jump || this.#timers.length === 0) return;
    // One turn of the event loop lets whatever has just been woken start its next piece of work.
    this.#jump = setImmediate(() => {
      this.#jump = undefined;
      const [next, ...later] = this.#timers.filter(({ inBackground }) => !inBackground);
      const mayJump = next?.skippable || (next?.isDeadline && later.find(({ isDeadline }) => !isDeadline)?.skippable);
      const goal = mayJump ? next : this.#timers.find(({ isAwaited, due }) => due <= (next?.due ?? due) && isAwaited());
      if (goal && this.#workInFlight === 0) this.advance(Math.max(0, goal.due - this.now()));
    });
  }
}
