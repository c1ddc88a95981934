// The steps that mean the same in a Task of their own and in a lane.

import type { StageError } from "../../lib/pipeline/errors.ts";
import { has } from "../../lib/pipeline/kinds.ts";
import { blame, route, timeToWake, withSchemas } from "../../lib/pipeline/semantics.ts";
import { childOf, type Site, type SiteOf, type SiteThat } from "../../lib/pipeline/site.ts";
import { PROBLEMS, resumeRefused } from "../../lib/resume/problems.ts";
import { amendmentOf, isFinished } from "../../lib/store/amendments.ts";
import { finishedIn, type SleepEntry } from "../../lib/store/entries.ts";
import { epochFrom, RANKS } from "../../lib/store/epochs.ts";
import { toFailure } from "../../lib/store/failure.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { printingAs } from "../shared/console.ts";
import { contextFor, scopeOf } from "../shared/context.ts";
import { withFilesHint } from "../shared/missing-file.ts";
import type { Position } from "../shared/position.ts";
import { entryOf, epochFor, idOf, putEntry, requiredFor, type Session, termOf } from "../shared/session.ts";
import { finishedStepIn } from "../shared/stored-work.ts";
import { Checkpoint } from "./checkpoint.ts";

/** Whether a step has finished, and that still counts. */
export async function hasFinished(session: Session, site: Site, position: Position): Promise<boolean> {
  const entry = await entryOf(session, site, position);
  return entry !== undefined && isFinished(entry, requiredFor(session, site, position));
}

/** Whether a resume has decided that a step counts as finished. */
function isSettled(session: Session, site: Site, position: Position): boolean {
  const { settled } = amendmentOf(session.amendments, idOf(session, site), position.path);
  return settled > 0 && epochFrom(settled) >= requiredFor(session, site, position);
}

/** Stores that a tap has finished, or that an `orElse` has settled on its alternative. */
export async function mark(session: Session, site: Site, position: Position): Promise<void> {
  await putEntry(session, site, position, { kind: "mark", ...finishedIn(epochFor(session, site, position)) });
}

/** The function that makes a stage's call. */
export function stageCall(
  session: Session,
  site: SiteOf<"stage">,
  position: Position,
  attempt: number,
  signal?: AbortSignal,
): (input: unknown) => unknown {
  const call = withSchemas(site, (input, context) =>
    session.callStep(site, position.items, input, context, position.needs),
  );
  return async (input) => {
    try {
      return await printingAs(scopeOf(session, site, position, attempt), () =>
        call(input, contextFor(session, site, position, attempt, signal)),
      );
    } catch (error) {
      throw withFilesHint(error);
    }
  };
}

/** Applies a map. */
export async function map(session: Session, site: SiteOf<"map">, position: Position): Promise<void> {
  const value = await site.fn(await position.value.value(), contextFor(session, site, position));
  position.value = LazyValue.ofValue(session.store, value);
}

/** Calls a tap, unless it has finished. */
export async function tap(session: Session, site: SiteOf<"tap">, position: Position): Promise<void> {
  if (isSettled(session, site, position) || (await hasFinished(session, site, position))) return;
  const value = await position.value.value();
  try {
    await site.fn(value, contextFor(session, site, position));
  } catch (thrown) {
    // The check of a resume cannot call a tap to see whether a failure that was dealt with would still happen.
    const [epoch, error] = [epochFor(session, site, position), blame(site, thrown, position.items)];
    const input = await position.value.digest().catch(() => undefined);
    const rank = RANKS.ended(epoch, termOf(session));
    await putEntry(session, site, position, { kind: "mark", rank, epoch, input, failure: toFailure(error, false) });
    throw error;
  }
  await mark(session, site, position);
}

/** Calls the handler of an `onFailure`, unless it has finished. The position has the scope's input. */
export async function recover(session: Session, site: SiteOf<"recover">, position: Position): Promise<void> {
  const checkpoint = await Checkpoint.open(session, site, position);
  const error = position.error as StageError;
  position.error = undefined;
  if (!checkpoint.replay())
    await checkpoint.run((input) => site.handler(error, contextFor(session, site, position), input));
}

type Span = Pick<SleepEntry, "since" | "until">;

/** A `sleep` lasts as long as the code now says, from when it first began. */
function spanOfSleep({ ms }: SiteOf<"sleep">, begun: Span | undefined): Span {
  // An entry that does not say when it began keeps its end, unless that is more than the whole duration away.
  const since = begun ? (begun.since ?? Math.min(begun.until - ms, Date.now())) : Date.now();
  return begun?.until === since + ms ? begun : { since, until: since + ms };
}

/** The date of a `sleepUntil`. One that is still to come is worked out again after an edit, which may have corrected it. */
async function spanToDate(
  session: Session,
  site: SiteOf<"sleep">,
  position: Position,
  begun: SleepEntry | undefined,
): Promise<Span> {
  if (begun && (begun.until <= Date.now() || begun.epoch >= epochFrom(session.run.unchangedSince ?? 0))) return begun;
  return { until: await timeToWake(site, await position.value.value(), contextFor(session, site, position)) };
}

/** When a sleep ends. */
export async function wakeTime(session: Session, site: SiteOf<"sleep">, position: Position): Promise<number> {
  const stored = await entryOf<SleepEntry>(session, site, position);
  const input = site.at && (await position.value.digest());
  const begun = isFinished(stored, requiredFor(session, site, position)) && stored.input === input ? stored : undefined;
  const span = site.at ? await spanToDate(session, site, position, begun) : spanOfSleep(site, begun);
  if (span === begun) return span.until;
  const entry: SleepEntry = { kind: "sleep", ...finishedIn(epochFor(session, site, position)), ...span, input };
  return (await putEntry(session, site, position, entry)).until;
}

/** The branch that a value takes. A route needs no entry: work that finished in another branch shows that it has changed. */
export async function chooseBranch(
  session: Session,
  site: SiteOf<"choice" | "either">,
  position: Position,
): Promise<number> {
  const { branch, value } = await route(site, await position.value.value(), contextFor(session, site, position));
  for (const other of position.replay ? site.children.toSpliced(branch, 1) : []) {
    const finished = await finishedStepIn(session, other, position);
    if (finished) throw resumeRefused(PROBLEMS.route(site.label, finished));
  }
  if (site.kind === "either") position.value = LazyValue.ofValue(session.store, value);
  return branch;
}

/** Whether a scope has dealt with a failure before, so that its primary is not tried again. */
export async function hasFallenBack(
  session: Session,
  site: SiteThat<"fallsBack">,
  position: Position,
): Promise<boolean> {
  if (!position.replay) return false;
  if (await hasFinished(session, site, position)) return true;
  if (!has(site, "alternative")) return false;
  // Half an alternative is as binding as a whole one: a refunded order must not be shipped.
  if (isSettled(session, site, position)) return true;
  const required = requiredFor(session, site, position);
  return (await finishedStepIn(session, childOf(site, 1), position, required)) !== undefined;
}
