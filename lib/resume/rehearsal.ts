// Takes a stored run through the new code without calling a stage: maps and tests are evaluated, finished work gives its
// stored result, and whatever lies behind unfinished work is looked through for work that has finished too early.

import type { Context } from "../pipeline/context.ts";
import type { StageError } from "../pipeline/errors.ts";
import { has, isNamed } from "../pipeline/kinds.ts";
import { isNeeded, needsOf } from "../pipeline/needs.ts";
import { walk } from "../pipeline/node.ts";
import { blame, branchInput, isRecoverable, join, route, timeoutOf } from "../pipeline/semantics.ts";
import { childOf, listsAround, type Site, type SiteOf, type SiteThat } from "../pipeline/site.ts";
import { amendmentOf, isFinished } from "../store/amendments.ts";
import type { Ref } from "../store/blobs.ts";
import type { CallEntry, MarkEntry } from "../store/entries.ts";
import { epochFrom } from "../store/epochs.ts";
import { fromFailure } from "../store/failure.ts";
import { ServiceFault } from "../store/fault.ts";
import type { StoredStep } from "../store/layout.ts";
import { LazyValue } from "../store/lazy-value.ts";
import { callMayBeRunning } from "../store/leases.ts";
import { restartIdOf } from "../store/loops.ts";
import { digestOfNeeds } from "../store/needs.ts";
import type { StoredItem } from "../store/stored-run.ts";
import {
  causesOf,
  digestOf,
  type Flow,
  firstObstacle,
  type ItemVisit,
  type Obstacle,
  type RehearsalPass,
  withUnfinished,
} from "./pass.ts";
import { handleOf, PROBLEMS } from "./problems.ts";
import { downstreamOf, hasGenerations } from "./reruns.ts";
import { checkTwins } from "./twin-taps.ts";

/** Reports finished work that lies behind an obstacle. */
export function objectTo(pass: RehearsalPass, obstacle: Obstacle, site: Site, item: StoredItem): void {
  const [{ findings, idOf }, { reason, cause, error }] = [pass, obstacle];
  const finished = { item, id: idOf(site), site };
  if (reason === "unfinished") {
    for (const unfinished of causesOf(obstacle, pass) as Site[])
      findings.object(PROBLEMS.order(unfinished, site), finished, unfinished);
  } else if (reason === "bypassed") findings.object(PROBLEMS.route(cause.label, handleOf(site)), finished);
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

/** Begins a new generation of all that depends on a scope of `holder`, and of the scope's own work on `item`, if it can. */
export function repair(
  { findings, idOf, execution }: RehearsalPass,
  scope: Site,
  holder: StoredItem,
  item = holder,
): boolean {
  const lists = listsAround(scope);
  const loops = lists.filter((list) => list.kind === "loop");
  const stuck = loops.find((loop) => walk(childOf(loop)).includes(scope));
  if (stuck) {
    findings.object(PROBLEMS.repairInLoop(stuck), { item, id: idOf(scope), site: stuck });
    return false;
  }
  const own = [scope, ...scope.children.slice(1).flatMap((child) => walk(child))].filter(hasGenerations);
  for (const site of own) findings.amend(item.path, idOf(site), { generation: execution });
  for (const site of downstreamOf(scope, "keepRounds").slice(1)) {
    // A list around the scope has not changed its mind about any other item.
    const depth = lists.includes(site)
      ? lists.indexOf(site) + 1
      : listsAround(site).filter((list) => lists.includes(list)).length;
    findings.amend(holder.path.slice(0, depth), idOf(site), { generation: execution });
  }
  for (const loop of loops) {
    findings.amend(holder.path.slice(0, lists.indexOf(loop)), restartIdOf(idOf(loop)), { generation: execution });
  }
  findings.repaired = true;
  return true;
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

function compute(
  pass: RehearsalPass,
  site: Site,
  flow: Flow,
  visit: ItemVisit,
  fn: (value: unknown, context: Context) => unknown,
): Promise<Flow> {
  return attempt(site, flow, visit, async (value) => {
    const result = await fn(await value.value(), pass.contextOf(site, visit.item.path));
    return { value: LazyValue.ofValue(pass.store, result), obstacle: flow.obstacle };
  });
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

async function call(pass: RehearsalPass, site: Site, given: Flow, visit: ItemVisit): Promise<Flow> {
  const { findings, idOf, store, hindsight } = pass;
  const { item } = visit;
  const id = idOf(site);
  pass.onCall?.(site, given, visit);
  let digest: string | undefined;
  const { value, obstacle } = await attempt(site, given, visit, async (input) => {
    digest = await input.digest();
    return given;
  });
  if (value) await gatherVotes(pass, site, value, visit);
  if (item.path.length === 0 && callMayBeRunning(item.entries[id], hindsight)) findings.running.add(site.label);
  const entry = item.counting<CallEntry>(id);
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

/** A tap stands in nobody's way, unless its failure is the one that was dealt with. */
async function tap({ idOf }: RehearsalPass, site: Site, flow: Flow, { item, handled }: ItemVisit): Promise<Flow> {
  const entry = handled && !flow.obstacle ? item.counting<MarkEntry>(idOf(site)) : undefined;
  if (!entry?.failure || entry.input !== (await digestOf(flow.value))) return flow;
  return { obstacle: { reason: "unfinished", cause: site, error: fromFailure(entry.failure) } };
}

async function branch(
  pass: RehearsalPass,
  site: SiteOf<"choice" | "either">,
  flow: Flow,
  visit: ItemVisit,
): Promise<Flow> {
  let chosen: number | undefined;
  const inner = await compute(pass, site, flow, visit, async (value, context) => {
    const taken = await route(site, value, context);
    chosen = taken.branch;
    return taken.value;
  });
  let result: Flow = { obstacle: inner.obstacle };
  for (const [index, child] of site.children.entries()) {
    const isOpen = chosen === undefined || chosen === index;
    const bypassed =
      flow.obstacle?.reason === "bypassed" ? flow.obstacle : ({ reason: "bypassed", cause: site } as const);
    const outcome = await rehearse(pass, child, isOpen ? inner : { obstacle: bypassed }, visit);
    if (chosen === index) result = outcome;
  }
  return result;
}

async function fanOut(pass: RehearsalPass, site: SiteOf<"fanout">, flow: Flow, visit: ItemVisit): Promise<Flow> {
  const results: Flow[] = [];
  for (const [index, child] of site.children.entries()) {
    const input = site.split
      ? await compute(pass, site, flow, visit, (value) => branchInput(site, value, index))
      : flow;
    results.push(await rehearse(pass, child, input, visit));
  }
  const obstacle = results.map((result) => result.obstacle).reduce(firstObstacle, flow.obstacle);
  if (!results.every(({ value }) => value)) return { obstacle };
  return attempt(site, { ...results[0], obstacle }, visit, async () => {
    const values = await Promise.all(results.map(({ value }) => value?.value()));
    const joined = LazyValue.ofValue(pass.store, join(site, values));
    await pass.unknownConfigs.joined(site, results, joined, visit.item);
    return { value: joined, obstacle };
  });
}

/** Whether a stage has finished in an alternative, as the code has it now or as it was before that stage was removed. */
async function hasWorkInAlternative(
  { idOf, matched }: RehearsalPass,
  site: Site,
  { item }: ItemVisit,
): Promise<boolean> {
  const id = idOf(site);
  const inside = new Set(site.children.slice(1).flatMap((child) => walk(child).filter(isNamed).map(idOf)));
  const isInside = (step: StoredStep): boolean =>
    inside.has(step.id) || (!matched.has(step.id) && has(step, "named") && !!step.alternativeOf?.includes(id));
  // Running such a stage again, with `--from`, is no reason to leave the alternative.
  const required = item.required(id);
  const list = listsAround(site).map(idOf).at(-1);
  const here = item.run.membersOf(list).some((step) => isInside(step) && isFinished(item.entries[step.id], required));
  return here || (await item.findFinished(isInside, list)) !== undefined;
}

async function fallBack(pass: RehearsalPass, site: SiteThat<"fallsBack">, flow: Flow, visit: ItemVisit): Promise<Flow> {
  const { findings, idOf, execution } = pass;
  const { item } = visit;
  const id = idOf(site);
  const alternative = (): Promise<Flow> =>
    has(site, "alternative") ? rehearse(pass, childOf(site, 1), flow, visit) : call(pass, site, flow, visit);
  const { settled } = amendmentOf(findings.amendments, id, item.path);
  let hasDecided = item.finished(id) !== undefined;
  let stays = has(site, "alternative") && settled > 0 && epochFrom(settled) >= item.required(id);
  stays ||= has(site, "alternative") && (await hasWorkInAlternative(pass, site, visit));
  if (pass.repairs && item.path.length > 0 && (stays || hasDecided) && repair(pass, site, item))
    stays = hasDecided = false;
  if (stays && !hasDecided) findings.amend(item.path, id, { settled: execution });
  if (stays) return alternative();

  const primary = await rehearse(pass, childOf(site), flow, hasDecided ? { ...visit, handled: true } : visit);
  const fails = !flow.obstacle && isRecoverable(primary.obstacle?.error);
  if (!hasDecided) return fails ? alternative() : primary;
  if (!flow.obstacle && !fails) findings.object(PROBLEMS.handled(site), { item, id, site });
  if (has(site, "alternative") && flow.obstacle?.reason === "unfinished") objectTo(pass, flow.obstacle, site, item);
  return alternative();
}

async function poll(pass: RehearsalPass, site: SiteOf<"poll">, flow: Flow, visit: ItemVisit): Promise<Flow> {
  const latest = await rehearse(pass, childOf(site), flow, visit);
  return attempt(site, latest, visit, async (value) => {
    if (await site.until(await value.value(), pass.contextOf(site, visit.item.path))) return latest;
    const error = visit.handled ? blame(site, timeoutOf(site), visit.indices) : undefined;
    if (!error) for (const step of walk<Site>(site).filter(isNamed)) pass.findings.tally(step).run++;
    return { obstacle: latest.obstacle ?? { reason: "unfinished", cause: site, error } };
  });
}

async function inOrder(
  pass: RehearsalPass,
  site: SiteOf<"chain" | "sequence">,
  flow: Flow,
  visit: ItemVisit,
): Promise<Flow> {
  let last = flow;
  for (const child of site.children) {
    last = await rehearse(pass, child, site.kind === "chain" ? last : { ...flow, obstacle: last.obstacle }, visit);
  }
  return last;
}

/** What would come of one step. */
export async function rehearse(pass: RehearsalPass, site: Site, flow: Flow, visit: ItemVisit): Promise<Flow> {
  const result = await outcomeOf(pass, site, flow, visit);
  if (isNeeded(site)) visit.results.set(site, result);
  return result;
}

async function outcomeOf(pass: RehearsalPass, site: Site, flow: Flow, visit: ItemVisit): Promise<Flow> {
  switch (site.kind) {
    case "runInput":
    case "previous": {
      const value = pass[site.kind];
      return { value, obstacle: flow.obstacle ?? (value ? undefined : { reason: "unfinished", cause: site }) };
    }
    case "loop":
      return pass.rehearseLoop(pass, site, flow, visit);
    case "saga":
      return pass.rehearseSaga(pass, site, flow, visit);
    case "undo":
      return pass.rehearseUndo(pass, site, flow, visit);
    case "stage":
    case "callback":
    case "task":
      return call(pass, site, flow, visit);
    case "constant":
      return { value: LazyValue.ofValue(pass.store, site.value), obstacle: flow.obstacle };
    case "map":
      return compute(pass, site, flow, visit, site.fn);
    case "tap":
      checkTwins(pass, site, flow, visit);
      return tap(pass, site, flow, visit);
    case "sleep":
      return flow;
    case "chain":
    case "sequence":
      return inOrder(pass, site, flow, visit);
    case "fanout":
      return fanOut(pass, site, flow, visit);
    case "each":
      return pass.rehearseList(pass, site, flow, visit);
    case "choice":
    case "either":
      return branch(pass, site, flow, visit);
    case "fallback":
    case "recover":
      return fallBack(pass, site, flow, visit);
    case "retry":
      return rehearse(pass, childOf(site), flow, visit);
    case "poll":
      return poll(pass, site, flow, visit);
  }
}
