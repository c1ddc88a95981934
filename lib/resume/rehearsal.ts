// Takes a stored run through the new code without calling a stage: maps and tests are evaluated, finished work gives its
// stored result, and whatever lies behind unfinished work is looked through for work that has finished too early.

import type { Context } from "../pipeline/context.ts";
import { has, isNamed } from "../pipeline/kinds.ts";
import { isNeeded } from "../pipeline/needs.ts";
import { walk } from "../pipeline/node.ts";
import { blame, branchInput, isRecoverable, join, route, timeoutOf } from "../pipeline/semantics.ts";
import { childOf, type Site, type SiteOf, type SiteThat } from "../pipeline/site.ts";
import { amendmentOf } from "../store/amendments.ts";
import type { MarkEntry } from "../store/entries.ts";
import { epochFrom } from "../store/epochs.ts";
import { fromFailure } from "../store/failure.ts";
import { LazyValue } from "../store/lazy-value.ts";
import { hasWorkInAlternative } from "./alternatives.ts";
import { attempt, isLost, objectTo, rehearseCall } from "./call-rehearsal.ts";
import { digestOf, type Flow, firstObstacle, type ItemVisit, type RehearsalPass } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";
import { repair } from "./repair.ts";
import { checkTwins } from "./twin-taps.ts";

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
    const within = chosen === undefined ? { ...visit, mayBePassedBy: true } : visit;
    const outcome = await rehearse(pass, child, isOpen ? inner : { obstacle: bypassed }, within);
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

async function fallBack(pass: RehearsalPass, site: SiteThat<"fallsBack">, flow: Flow, visit: ItemVisit): Promise<Flow> {
  const { findings, idOf, execution } = pass;
  const { item } = visit;
  const id = idOf(site);
  const alternative = (): Promise<Flow> =>
    has(site, "alternative") ? rehearse(pass, childOf(site, 1), flow, visit) : rehearseCall(pass, site, flow, visit);
  const { settled } = amendmentOf(findings.amendments, id, item.path);
  let hasDecided = item.finished(id) !== undefined && !isLost(pass, site, item);
  let stays = has(site, "alternative") && settled > 0 && epochFrom(settled) >= item.required(id);
  stays ||= has(site, "alternative") && (await hasWorkInAlternative(pass, site, item));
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
  pass.onStep?.(site, flow, visit);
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
      return rehearseCall(pass, site, flow, visit);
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
