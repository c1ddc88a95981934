// What EventBridge's rules do for a deployed job: they hear of executions that end, and of each minute.
import { setMaxListeners } from "node:events";
import type { CloudClock } from "../clock.ts";
import type { ExecutionDescription, MachineRules } from "./types.ts";

const MINUTE_MS = 60_000;

/** The rules of every machine. As on AWS, a handler that fails has only lost its event. */
export class Rules {
  readonly #clock: CloudClock;
  readonly #byMachine = new Map<string, MachineRules>();
  readonly #closing = new AbortController();
  readonly #atWork = new Set<Promise<unknown>>();
  readonly #awaited = new Set<string>();
  #cancelMinute: (() => void) | undefined;

  constructor(clock: CloudClock) {
    this.#clock = clock;
    // Any number of executions may end together.
    setMaxListeners(0, this.#closing.signal);
  }

  set(machineArn: string, rules: MachineRules): void {
    // With no sweep, they are only for the runs that an earlier deployment has queued.
    if (!rules.onMinute && !this.#byMachine.has(machineArn)) return;
    this.#byMachine.set(machineArn, rules);
    if (!this.#cancelMinute) this.#awaitMinute();
  }

  async ended(execution: ExecutionDescription): Promise<void> {
    const rules = this.#byMachine.get(execution.stateMachineArn);
    const { signal } = this.#closing;
    if (!rules || execution.status === "SUCCEEDED") return;
    for (const ms of rules.waitsMs) {
      if (ms > 0) await this.#clock.sleep(ms, signal).catch(() => {});
      if (signal.aborted || (await this.#run(() => rules.onEnded(execution, ms === rules.waitsMs.at(-1))))) return;
    }
  }

  /** Lets the handlers that are at work finish, and starts no more. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.#cancelMinute?.();
    await Promise.all(this.#atWork);
  }

  #awaitMinute(): void {
    const fire = (): void => {
      this.#awaitMinute();
      for (const [arn, { onMinute }] of this.#byMachine) {
        this.#run(async () => ((await onMinute?.()) ? this.#awaited.add(arn) : this.#awaited.delete(arn)));
      }
    };
    this.#cancelMinute = this.#clock.after(MINUTE_MS, fire, {
      inBackground: true,
      isAwaited: () => this.#awaited.size > 0,
    });
  }

  #run(handler: () => Promise<unknown>): Promise<unknown> {
    const work = this.#clock.during(handler).catch(() => false);
    this.#atWork.add(work);
    return work.finally(() => this.#atWork.delete(work));
  }
}
