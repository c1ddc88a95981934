import type { StandardSchemaV1 } from "@standard-schema/spec";
import { checkKey } from "./concurrency.ts";
import type { Context } from "./context.ts";
import { requireNumber } from "./errors.ts";
import { Pipeline } from "./pipeline.ts";
import { callSite } from "./source.ts";
import { named, type StageOptions } from "./stage.ts";
import { functionOf } from "./step.ts";

/** Which signal a `waitFor` takes, and for how long it waits. */
export interface WaitForOptions<Value, In = unknown, Config = unknown>
  extends Pick<StageOptions<unknown, unknown, Value>, "renamedFrom"> {
  /** Gives the key of the signal, a string of up to 200 characters. @default the run id */
  readonly key?: (input: In, context: Context<Config>) => string;
  /** After this long without the signal, the step fails with `SignalTimeout`. */
  readonly timeoutMs: number;
  /** A Standard Schema for the signal's value. An invalid signal is refused, and the step goes on waiting. */
  readonly output?: StandardSchemaV1<unknown, Value>;
}

/** Gives the value of the signal with this name and the run's id as its key. It holds no Lambda while it waits. */
export function waitFor<Value = unknown>(
  name: string,
  options: WaitForOptions<Value> & { readonly key?: undefined },
): Pipeline<unknown, Value>;
/** Gives the value of the signal with this name and key, whether that comes before or after the run gets here. */
// biome-ignore lint/suspicious/noExplicitAny: TypeScript infers no type argument once `Value` is written out.
export function waitFor<Value = unknown, In = any, C = unknown>(
  name: string,
  options: WaitForOptions<Value, In, C>,
): Pipeline<In, Value, C>;
export function waitFor(name: string, options: WaitForOptions<unknown>): Pipeline<unknown, unknown> {
  requireNumber(`timeoutMs of waitFor "${name}"`, options?.timeoutMs, 1, "number");
  const subject = `The key of waitFor "${name}"`;
  const { key = (_input, { runId }) => runId, timeoutMs } = options;
  functionOf(subject, key);
  return new Pipeline({
    kind: "callback",
    signal: true,
    ...named(name, callSite(), options, ["key", "timeoutMs", "output", "renamedFrom"]),
    fn: (input, context) => checkKey(subject, key(input, context)),
    timeoutMs,
  });
}
