// What a round of a `loop` or `paginate` means. The in-process interpreter and the Lambdas both call these.
import { isDeepStrictEqual } from "node:util";
import type { Context } from "./context.ts";
import { kindOf, namedError } from "./errors.ts";
import { andThen, type Eventually } from "./eventually.ts";
import type { SiteOf } from "./site.ts";

type LoopSite = SiteOf<"loop">;

/** What follows from the output of a loop's step, or of a fetch. */
export interface Progress {
  readonly isLast: boolean;
  /** The input of the next round. After the last round of a `loop`, its output. */
  readonly next: unknown;
  /** What the body of a `paginate` gets. */
  readonly page?: unknown;
}

/** Whether a loop is a `paginate`, which has a body after its fetch, and gathers the bodies' results. */
export function isPaginated(site: Pick<LoopSite, "until">): boolean {
  return site.until === undefined;
}

function pageIn(site: LoopSite, input: unknown, output: unknown): Progress {
  const fetch = `The fetch in "${site.label}"`;
  if (kindOf(output) !== "object" || !("page" in (output as object))) {
    const got = kindOf(output) === "object" ? "an object with no page" : kindOf(output);
    throw new TypeError(`${fetch} must give { page, next }, but gave ${got}.`);
  }
  const { page, next } = output as { page: unknown; next?: unknown };
  // Taking a cursor under another name for the end would lose every later page.
  const [other] = Object.keys(output as object).filter((key) => key !== "page");
  if (other !== undefined && !("next" in (output as object))) {
    throw new TypeError(
      `${fetch} must give { page, next }, but gave ${other} and no next. After the last page, give next: null.`,
    );
  }
  const isLast = next === undefined || next === null;
  if (!isLast && isDeepStrictEqual(next, input)) {
    throw namedError(
      "PageRepeated",
      `${fetch} gave its own input as next, so it would never end. Give the next page's cursor, or null after the last.`,
    );
  }
  return { isLast, next: isLast ? undefined : next, page };
}

/** Decides how a loop goes on, given a round's input and the output of its first child. */
export function progressOf(site: LoopSite, input: unknown, output: unknown, context: Context): Eventually<Progress> {
  if (!site.until) return pageIn(site, input, output);
  return andThen(site.until(output, context), (isLast) => ({
    isLast: Boolean(isLast),
    next: output,
  })) as Eventually<Progress>;
}

/** Refuses a round, counting from 0, that is one more than the loop may have. */
export function requireRound({ label, maxRounds }: LoopSite, round: number): void {
  if (round < maxRounds) return;
  throw namedError(
    "TooManyRounds",
    `${label} has not ended after ${maxRounds} rounds. If it needs more, raise its maxRounds and resume the run.`,
  );
}
