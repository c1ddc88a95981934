// Holds one call of a rehearsal against what the run has stored about it.
import type { StageError } from "../pipeline/errors.ts";
import { isNamed } from "../pipeline/kinds.ts";
import { needsOf } from "../pipeline/needs.ts";
import { walk } from "../pipeline/node.ts";
import { blame } from "../pipeline/semantics.ts";
import { isUndoStep, type Site, type SiteOf } from "../pipeline/site.ts";
import type { Ref } from "../store/blobs.ts";
import type { CallEntry } from "../store/entries.ts";
import { fromFailure } from "../store/failure.ts";
import { ServiceFault } from "../store/fault.ts";
import { LazyValue } from "../store/lazy-value.ts";
import { callMayBeRunning } from "../store/leases.ts";
import { digestOfNeeds } from "../store/needs.ts";
import type { StoredItem } from "../store/stored-run.ts";
import {
  causesOf,
  type Flow,
  hasChangedHands,
  type ItemVisit,
  type Obstacle,
  type RehearsalPass,
  withUnfinished,
} from "./pass.ts";
import { PROBLEMS } from "./problems.ts";

/** Reports finished work that lies behind an obstacle. */
export function objectTo(pass: RehearsalPass, obstacle: Obstacle, site: Site, item: StoredItem): void {
  const [{ findings, idOf }, { reason, cause, error }] = [pass, obstacle];
  const finished = { item, id: idOf(site), site };
  if (reason === "unfinished") {
    for (const unfinished of causesOf(obstacle, pass) as Site[])
      findings.object(PROBLEMS.order(unfinished, site), finished, unfinished);
  } else if (reason === "bypassed") findings.object(PROBLEMS.bypassed(cause, site), finished);
  else findings.object(PROBLEMS.error(cause, error as StageError, site), finished);
}

/** Notes which stored steps have had the input that a site gets now. */
export async function gatherVotes(
  { findings, rivalsOf }: RehearsalPass,
  site: Site,
  value: LazyValue,
  { item }: ItemVisit,
): Promise<void> {
  for (const id of rivalsOf(site)) {
    const entry = item.entries[id];
    if (entry && "input" in entry && entry.input === (await value.digest()))
      findings.vote(site, id, item.finished(id) ? 2 : 1);
  }
}

/** Notes that the steps in a loop or list may run for rounds or items that no rehearsal can know of. */
export function noteAhead(
  { findings }: RehearsalPass,
  scope: SiteOf<"loop" | "each">,
  { obstacle }: Flow,
  { handled, isClosed }: ItemVisit,
): void {
  if (handled || isClosed?.() || (obstacle && obstacle.reason !== "unfinished")) return;
  const isWork = (site: Site): boolean => !(isUndoStep(site) && site.parent?.kind === "undo");
  for (const step of walk<Site>(scope, isWork).filter(isWork))
    findings.tally(step).ahead ??= scope.kind === "loop" ? "rounds" : "items";
}

/** Runs code of the user's on a value that is known. An error stands in the way of what follows. */
export async function attempt(
  site: Site,
  flow: Flow,
  visit: ItemVisit,
  fn: (value: LazyValue) => Promise<Flow>,
): Promise<Flow> {
  try {
    return flow.value ? await fn(flow.value) : flow;
  } catch (thrown) {
    if (thrown instanceof ServiceFault) throw thrown;
    return { obstacle: flow.obstacle ?? { reason: "failing", cause: site, error: blame(site, thrown, visit.indices) } };
  }
}

/** The digest of what a stage would get as its needs. */
async function needsDigest(pass: RehearsalPass, site: Site, visit: ItemVisit): Promise<string | undefined> {
  const resultOf = (source: Site, within: ItemVisit | undefined): LazyValue | undefined =>
    within && (within.results.get(source)?.value ?? resultOf(source, within.outer));
  const needs = needsOf(site).map(
    ([name, source]) => [name, typeof source === "string" ? pass[source] : resultOf(source, visit)] as const,
  );
  if (needs.length === 0) return undefined;
  return needs.every(([, value]) => value) ? digestOfNeeds(needs as [string, LazyValue][]) : "";
}

/** Whether the caller has accepted that a step runs again, because its entry is now kept elsewhere. */
export function isLost({ findings, idOf }: RehearsalPass, site: Site, item: StoredItem): boolean {
  return (
    hasChangedHands(item, idOf(site), site) && [site, walk(site).find(isNamed)].some((one) => findings.accepts(one))
  );
}

/** Gives a finished call's result, or makes an unfinished one the obstacle to what follows. */
export async function rehearseCall(pass: RehearsalPass, site: Site, given: Flow, visit: ItemVisit): Promise<Flow> {
  const { findings, idOf, store, hindsight } = pass;
  const { item } = visit;
  const id = idOf(site);
  let digest: string | undefined;
  const { value, obstacle } = await attempt(site, given, visit, async (input) => {
    digest = await input.digest();
    return given;
  });
  if (value) await gatherVotes(pass, site, value, visit);
  if (item.path.length === 0 && callMayBeRunning(item.entries[id], hindsight)) findings.running.add(site.label);
  const entry = isLost(pass, site, item) ? undefined : item.counting<CallEntry>(id);
  const tally = findings.tally(site);
  const hasSameNeeds = async (): Promise<boolean> => entry?.needs === (await needsDigest(pass, site, visit));
  if (entry?.done) {
    if (obstacle) objectTo(pass, obstacle, site, item);
    else if (entry.input !== digest) findings.object(PROBLEMS.input(site), { item, id, site });
    else if (!(await hasSameNeeds())) findings.object(PROBLEMS.needs(site), { item, id, site });
    if (pass.madeAlternatives.has(site)) findings.object(PROBLEMS.madeAlternative(site), { item, id, site });
    if (obstacle?.reason !== "bypassed" && !visit.isUndone) tally.reused++;
    pass.unknownConfigs.reused(site, id, item);
    return { value: LazyValue.ofRef(store, entry.value as Ref), obstacle };
  }
  // A crash or timeout is stored with no word of the needs.
  const hasFailedSo = entry?.failure && entry.input === digest && (!entry.needs || (await hasSameNeeds()));
  if (visit.handled && !obstacle && entry?.failure && hasFailedSo) {
    return { obstacle: { reason: "unfinished", cause: site, error: fromFailure(entry.failure) } };
  }
  if (!visit.handled && (obstacle?.reason ?? "unfinished") === "unfinished") {
    pass.successions.wouldRun(site, digest);
    if (!visit.isClosed?.()) {
      tally.run++;
      if (item.entries[id]) tally.tried ??= entry ? "failed" : "setAside";
      visit.toRun.add(site);
    }
  }
  return { obstacle: obstacle ? withUnfinished(obstacle, site) : { reason: "unfinished", cause: site } };
}
