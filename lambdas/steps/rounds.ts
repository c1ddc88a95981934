// `withRetry` and `poll` both repeat their steps. Each repetition is a round, and voids the entries of the last.

import type { StageError } from "../../lib/pipeline/errors.ts";
import { has, isNamed } from "../../lib/pipeline/kinds.ts";
import { walk } from "../../lib/pipeline/node.ts";
import { isPastDeadline, nextAttempt } from "../../lib/pipeline/retry.ts";
import { retriesInPlace, timeoutOf } from "../../lib/pipeline/semantics.ts";
import type { Site, SiteOf, SiteThat } from "../../lib/pipeline/site.ts";
import { counts } from "../../lib/store/amendments.ts";
import type { CallEntry, Round, RoundEntry } from "../../lib/store/entries.ts";
import { epochFrom, executionOf, rankFrom } from "../../lib/store/epochs.ts";
import { fromFailure, toFailure } from "../../lib/store/failure.ts";
import { dropRepliesByIndex } from "../../lib/store/replies.ts";
import { retryName } from "../../lib/synth/error-names.ts";
import { wholeSeconds } from "../../lib/synth/retriers.ts";
import { contextFor, scopeOf } from "../shared/context.ts";
import { elapsedIn } from "../shared/limits.ts";
import { logEvent } from "../shared/log.ts";
import type { Position } from "../shared/position.ts";
import { entryOf, putEntry, requiredFor, roundsAround, type Session, termOf } from "../shared/session.ts";
import { mayBeRecovered } from "../shared/thrown.ts";

/** A decision to try again: the error name that makes Step Functions do it, and the delay. */
export interface Retry {
  readonly name: string;
  readonly seconds: number;
}

/** Finds out which round a scope is in. */
export async function beginRound(session: Session, site: SiteThat<"repeats">, position: Position): Promise<void> {
  // A retried Parallel starts again with its first input, and tells its branch nothing.
  const blind = site.kind === "retry" && !retriesInPlace(site);
  const stored = await entryOf<RoundEntry>(session, site, position, blind);
  const outer = requiredFor(session, site, position);
  const entry = counts(stored, outer) ? stored : undefined;
  const budget = entry?.term === termOf(session) ? entry : undefined;
  const since = budget?.since ?? (session.enteredAt || Date.now());
  const round: Round = {
    round: entry?.round ?? 0,
    epoch: entry?.epoch ?? outer,
    since,
    failures: budget?.failures ?? [],
  };
  position.rounds = { ...position.rounds, [site.id]: round };
  position.replay ||= entry !== undefined;
  if (!budget?.retry?.after || site.kind !== "retry") return;
  const { after, ...retry } = budget.retry;
  if (isPastDeadline(site.policies[retry.policy], await elapsedIn(session, site, position, since)))
    throw fromFailure(after);
  // From here on the deadline cannot end this round, even if its invocation is repeated.
  await putEntry(session, site, position, { ...budget, rank: rankFrom(budget.rank, "started"), retry });
}

/** The next round makes its lists anew, so an index may then be that of another item. */
async function dropUnplacedReplies({ store, run }: Session, site: Site, { items }: Position): Promise<void> {
  const listed = walk(site).flatMap((inner) => (inner.kind === "each" ? walk<Site>(inner) : []));
  const names = listed.flatMap((inner) => (inner.kind === "callback" ? inner.name : []));
  if (names.length > 0) await dropRepliesByIndex(store, names, { item: items, execution: run.execution });
}

/** Records whether a round is followed by another. Of several branches that fail at once, the first decides for all. */
async function endRound(
  session: Session,
  site: SiteThat<"repeats">,
  position: Position,
  next?: Partial<RoundEntry>,
): Promise<RoundEntry> {
  if (next) await dropUnplacedReplies(session, site, position);
  const current = position.rounds[site.id] as Round;
  const round = current.round + 1;
  const epoch = epochFrom(session.run.execution, [...roundsAround(site, position).map((outer) => outer.round), round]);
  const term = termOf(session);
  const entry = { ...current, term, rank: rankFrom(term, epoch), ...(next && { ...next, round, epoch }) };
  return putEntry<RoundEntry>(session, site, position, { ...entry, kind: "round" });
}

/** When a poll's round made its last call, if an earlier execution did that. The calls of a list are not read. */
async function replayedEnd(session: Session, site: SiteOf<"poll">, position: Position): Promise<number | undefined> {
  const { execution } = session.run;
  if (execution === 1 || executionOf((position.rounds[site.id] as Round).epoch) === execution) return undefined;
  const inside = walk<Site>(site);
  if (inside.some((step) => has(step, "itemized"))) return undefined;
  const entries = await Promise.all(inside.filter(isNamed).map((step) => entryOf<CallEntry>(session, step, position)));
  const calls = entries.flatMap((entry) => entry?.history.at(-1) ?? []);
  if (calls.length === 0 || calls.some((call) => call.execution === execution)) return undefined;
  return Math.max(...calls.map(({ startedAt, ms }) => startedAt + ms));
}

/** Tests a poll's latest output. Unless that is the last, it ends the round, and gives the seconds until the next. */
export async function testPoll(
  session: Session,
  site: SiteOf<"poll">,
  position: Position,
): Promise<number | undefined> {
  if (await site.until(await position.value.value(), contextFor(session, site, position))) return undefined;
  const { since } = position.rounds[site.id] as Round;
  const seconds = wholeSeconds(site.everyMs);
  const endedAt = await replayedEnd(session, site, position);
  if (endedAt !== undefined) {
    const left = Math.max(0, seconds - Math.floor((Date.now() - endedAt) / 1000));
    // The fresh timeout counts from the first call of this execution.
    await endRound(session, site, position, { since: Date.now() + left * 1000 });
    return left;
  }
  if ((await elapsedIn(session, site, position, since)) + seconds * 1000 > site.timeoutMs) throw timeoutOf(site);
  await endRound(session, site, position, {});
  return seconds;
}

/** Decides whether a `withRetry` tries again after an error. */
export async function decideRetry(
  session: Session,
  scope: SiteOf<"retry">,
  position: Position,
  error: StageError,
): Promise<Retry | undefined> {
  const { since, failures } = position.rounds[scope.id] as Round;
  const elapsed = await elapsedIn(session, scope, position, since);
  const next = nextAttempt(scope, failures, error, elapsed);
  const policy = next && scope.policies[next.policy];
  const inTime = next && (policy?.jitter || !isPastDeadline(policy, elapsed + wholeSeconds(next.delayMs) * 1000));
  const after = policy?.deadlineMs === undefined ? undefined : toFailure(error, mayBeRecovered(scope));
  const changes = inTime
    ? { failures: next.failures, retry: { policy: next.policy, delayMs: next.delayMs, after } }
    : undefined;
  const decided = await endRound(session, scope, position, changes);
  if (!decided.retry) return undefined;
  const seconds = wholeSeconds(decided.retry.delayMs);
  const failed = walk<Site>(scope).find(({ label }) => label === error.stage) ?? scope;
  logEvent({ ...scopeOf(session, failed, position), stage: error.stage }, "retrying", `Trying again in ${seconds} s`);
  return { name: retryName(scope, decided.retry.policy, decided.failures[decided.retry.policy] as number), seconds };
}
