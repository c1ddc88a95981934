import type { RunFinished } from "../../store/events.ts";
import { faults, type Proceed } from "../cloud/index.ts";
import { type StepCall, StepScript } from "./script.ts";
import { callScriptedTask, type DeployedPlan, invokeScripted } from "./stubs.ts";

/** What a test has told a job, and seen of it. It outlasts redeploys. */
export class Harness {
  readonly scripts = new Map<string, StepScript>();
  readonly logs: Record<string, unknown>[] = [];
  readonly events: RunFinished[] = [];
  readonly #watchers = new Set<() => void>();
  /** The step behind each function name. */
  readonly functions = new Map<string, { readonly step: string; readonly isTask: boolean }>();
  /** Every plan deployed so far, by shape: a run in flight stays on its own. */
  readonly plans = new Map<string, DeployedPlan>();

  script(step: string): StepScript {
    const script = this.scripts.get(step) ?? new StepScript();
    this.scripts.set(step, script);
    return script;
  }

  log(line: string): void {
    try {
      this.logs.push({ message: line, ...JSON.parse(line.startsWith("{") ? line : "{}") });
    } catch {
      this.logs.push({ message: line });
    }
  }

  async invoke(name: string, payload: unknown, proceed: Proceed): Promise<unknown> {
    const target = this.functions.get(name);
    if (!target) return proceed(payload);
    const script = this.script(target.step);
    if (script.takeThrottle()) throw faults.throttle();
    try {
      if (target.isTask) return await callScriptedTask(script, target.step, payload, proceed);
      return await invokeScripted(
        this.plans.get((payload as { shape: string }).shape) as DeployedPlan,
        script,
        payload,
        proceed,
      );
    } finally {
      for (const watcher of [...this.#watchers]) watcher();
    }
  }

  /** Resolves with a step's nth call, once the invocation that made it has ended. */
  call(step: string, nth: number): Promise<StepCall> {
    return new Promise((resolve) => {
      const look = (): void => {
        const call = this.script(step).calls[nth - 1];
        if (!call) return;
        this.#watchers.delete(look);
        resolve(call);
      };
      this.#watchers.add(look);
      look();
    });
  }
}
