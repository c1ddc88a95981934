// In process, the branches and items beside a failure go on after their run has ended. A run that holds a place must know of them.
import { isPending } from "./eventually.ts";
import type { RunOptions } from "./frame.ts";
import type { Run } from "./leaves.ts";

/** The option in which a run notes its branches and items that have not ended. */
export const UNFINISHED: unique symbol = Symbol("unfinished");

/** The options of a run that may note them. */
export interface NotingOptions extends RunOptions {
  readonly [UNFINISHED]?: Set<PromiseLike<unknown>>;
}

/** Notes a branch or an item while it runs. */
export function noted(run: Run): Run {
  return (input, frame) => {
    const result = run(input, frame);
    const unfinished = (frame.options as NotingOptions)[UNFINISHED];
    if (!unfinished || !isPending(result)) return result;
    const forget = (): boolean => unfinished.delete(result);
    unfinished.add(result);
    result.then(forget, forget);
    return result;
  };
}
