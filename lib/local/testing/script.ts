// What a test has asked to happen to each step, and what has happened.
import type { CallbackContext } from "../../pipeline/stage.ts";

/** Something that can go wrong with a step. An `Error` is thrown in place of the call. */
export type Fault = Error | "throttle" | "timeout" | "crash";

/** Which calls a fault hits. */
export interface FaultOptions {
  /** How many; `Infinity` is allowed. @default 1 */
  readonly times?: number;
  /** Only calls for the item with these indices, outermost first. A throttle hits whole invocations. @default any */
  readonly item?: readonly number[];
  /** Makes a crash or timeout come after the stage's work and before its checkpoint. @default false */
  readonly afterEffect?: boolean;
}

/** One call of a stage, of a callback's `send`, or of the function that fills a task. */
export interface StepCall {
  readonly stage: string;
  readonly input: unknown;
  /** Which use of the stage in the pipeline, counting from 1. This and the rest are absent for a task. */
  readonly use?: number;
  readonly runId?: string;
  readonly item?: readonly number[];
  readonly attempt?: number;
  readonly idempotencyKey?: string;
  /** The token that a callback's `send` was given. */
  readonly token?: string;
}

/** A function that replaces a step. It runs in the test's process, with the stage's needs; for a task it gets no context. */
// biome-ignore lint/suspicious/noExplicitAny: each replacement declares its own input, config and needs.
export type Replacement = (input: any, context: CallbackContext<any>, needs: any) => unknown;

type Pending = FaultOptions & { readonly fault: Fault; left: number };

/** The replacements, faults and calls of one step. */
export class StepScript {
  replacement: Replacement | undefined;
  readonly calls: StepCall[] = [];
  #faults: Pending[] = [];

  /** Whether the test has a say in the step's calls. */
  get isStubbed(): boolean {
    return this.replacement !== undefined || this.#faults.length > 0;
  }

  inject(fault: Fault, options: FaultOptions): void {
    this.#faults.push({ ...options, fault, left: options.times ?? 1 });
  }

  /** Forgets the replacement and the faults, but not the calls. */
  restore(): void {
    this.replacement = undefined;
    this.#faults = [];
  }

  /** Uses up one throttle, if any is left. */
  takeThrottle(): boolean {
    return this.#take(({ fault }) => fault === "throttle") !== undefined;
  }

  /** Uses up the next fault for a call. */
  takeFault(item: readonly number[] | undefined): Pending | undefined {
    return this.#take(
      (pending) => pending.fault !== "throttle" && (!pending.item || pending.item.join() === item?.join()),
    );
  }

  #take(applies: (pending: Pending) => boolean): Pending | undefined {
    const found = this.#faults.find((pending) => pending.left > 0 && applies(pending));
    if (found) found.left--;
    this.#faults = this.#faults.filter(({ left }) => left > 0);
    return found;
  }
}
