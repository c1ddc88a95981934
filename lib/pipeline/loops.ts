// `loop` and `paginate`, and the checks of their options.
import type { Context } from "./context.ts";
import { requireNumber, requireOptions, UsageError } from "./errors.ts";
import { Pipeline } from "./pipeline.ts";
import { functionOf, type Known, nodesOf, type Step } from "./step.ts";

/** How long a loop may go on. */
export interface RoundOptions {
  /** With more rounds to go, it fails with `TooManyRounds`. A run can then be resumed with a higher number. @default 10,000 */
  readonly maxRounds?: number;
}

/** When a `loop` ends. */
export interface LoopOptions<State, Config = unknown> extends RoundOptions {
  /** Whether this output is the last. It must be pure. */
  readonly until: (output: State, context: Context<Config>) => boolean | Promise<boolean>;
}

/** What the fetch of a `paginate` gives: a page, and unless that is the last, the input of the next fetch. */
export interface Page<Content, Query> {
  readonly page: Content;
  readonly next?: Query | null;
}

type KeysOf<Union> = Union extends unknown ? keyof Union : never;

// Since `next` is optional, a fetch that calls it something else would compile, and end after one page.
type GivesNext<Fetched> =
  "next" extends KeysOf<Fetched> ? unknown : "The fetch must give { page, next }: it has no next.";

const DEFAULT_ROUNDS = 10_000;
const MOST_ROUNDS = 50_000_000;

function checkedRounds(name: string, { maxRounds = DEFAULT_ROUNDS }: RoundOptions): number {
  requireNumber(`${name}: maxRounds`, maxRounds, 1, "whole number");
  if (maxRounds > MOST_ROUNDS) throw new UsageError(`${name}: maxRounds is at most ${MOST_ROUNDS}.`);
  return maxRounds;
}

/** Feeds a step its own output, round after round, and gives the first output that passes a test. */
export function loop<State, Out extends State, Needs, C = unknown>(
  step: Step<State, Out, Needs>,
  options: LoopOptions<Known<Out>, C>,
): Pipeline<State, Out, Needs & C> {
  requireOptions("loop", options, ["until", "maxRounds"]);
  return new Pipeline({
    kind: "loop",
    until: functionOf("loop: until", options.until),
    maxRounds: checkedRounds("loop", options),
    children: nodesOf("loop", [step]),
  });
}

/** Fetches page after page, takes each through `body` before it fetches the next, and gives the bodies' results. */
export function paginate<
  Query,
  Fetched extends Page<unknown, Known<Query>> & GivesNext<Fetched>,
  Result,
  FetchNeeds,
  BodyNeeds,
>(
  fetch: Step<Query, Fetched, FetchNeeds>,
  body: Step<Known<Fetched>["page"], Result, BodyNeeds>,
  options: RoundOptions = {},
): Pipeline<Query, Result[], FetchNeeds & BodyNeeds> {
  requireOptions("paginate", options, ["maxRounds"]);
  const children = nodesOf("paginate", [fetch, body]);
  return new Pipeline({ kind: "loop", maxRounds: checkedRounds("paginate", options), children });
}
