// A loop calls every function from one place, where V8 can neither predict nor inline the call. For a chain that runs
// often, this writes the loop out. The generated text holds nothing of the user's.
import { type Eventually, isPending } from "./eventually.ts";
import type { Frame } from "./frame.ts";
import type { Link, Run } from "./leaves.ts";

/** What a chain does when the link at an index does not simply return. */
export interface Detours {
  /** The link gave a promise. This finishes the whole chain. */
  suspend(index: number, pending: PromiseLike<unknown>, frame: Frame): Eventually;
  /** The link threw. This gives the error to throw instead. */
  fail(index: number, thrown: unknown, frame: Frame): unknown;
}

// V8 inlines only so much into one function.
const LINKS_PER_SEGMENT = 16;

function segment(links: readonly Link[], from: number, { suspend, fail }: Detours): Run {
  const own = links.slice(from, from + LINKS_PER_SEGMENT);
  const constants = own.map((_, i) => `const { fn: fn${i}, contexts: contexts${i} } = links[${i}];`);
  const calls = own.map(
    ({ contexts, counted }, i) => `
      index = ${from + i};
      value = fn${i}(value, ${contexts ? `contexts${i}.next(frame, ${counted})` : "frame"});
      if (typeof value === "object" && isPending(value)) return suspend(index, value, frame);`,
  );
  const source = `${constants.join("")}
    return (value, frame) => {
      let index;
      try { ${calls.join("")} return value; } catch (error) { throw fail(index, error, frame); }
    };`;
  return new Function("links", "isPending", "suspend", "fail", source)(own, isPending, suspend, fail);
}

/** The same as looping over the links, but faster once V8 has optimized it. Gives nothing where that is forbidden. */
export function unroll(links: readonly Link[], detours: Detours): Run | undefined {
  const segments: Run[] = [];
  try {
    for (let from = 0; from < links.length; from += LINKS_PER_SEGMENT) segments.push(segment(links, from, detours));
  } catch (error) {
    // Node was started with --disallow-code-generation-from-strings.
    if (error instanceof EvalError) return undefined;
    throw error;
  }
  return (input, frame) => {
    let value = input;
    for (let index = 0; index < segments.length && !(index && isPending(value)); index++) {
      value = (segments[index] as Run)(value, frame);
    }
    return value;
  };
}
