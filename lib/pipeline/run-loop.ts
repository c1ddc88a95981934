// A `loop` or `paginate` in an in-process run.
import type { Eventually, Steps } from "./eventually.ts";
import { fingerprint } from "./fingerprint.ts";
import { type Frame, itemFrame } from "./frame.ts";
import type { Run } from "./leaves.ts";
import { type Progress, requireRound } from "./rounds.ts";
import type { SiteOf } from "./site.ts";

/** Runs rounds until `decide` says that one is the last. Only a `paginate` has a body. */
export function* runLoop(
  site: SiteOf<"loop">,
  [step, body]: readonly Run[],
  decide: (input: unknown, output: unknown) => Eventually<Progress>,
  first: unknown,
  outer: Frame,
): Steps {
  const results: unknown[] = [];
  // Where nothing can run a second time, a round's number tells it from every other.
  const mayRepeat = outer.calls !== undefined || outer.options.runId !== undefined;
  for (let round = 0, input = first; ; round++) {
    requireRound(site, round);
    const given = mayRepeat || body ? fingerprint(input) : undefined;
    const added = mayRepeat ? `/${given}` : "";
    const frame = { ...itemFrame(outer, round), salt: outer.salt + added, roundInputs: outer.roundInputs + added };
    const output = yield (step as Run)(input, frame);
    // A fetch may have moved its own query on, which is then no repeat.
    const query = body && fingerprint(input) === given ? input : undefined;
    const { isLast, next, page } = (yield decide(query, output)) as Progress;
    if (body) results.push(yield body(page, frame));
    if (isLast) return body ? results : next;
    input = next;
  }
}
