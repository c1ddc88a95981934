// Turns a tree into graphs with one op a state. It builds backwards: each function is told what comes next.

import { combinatorName, has, isNamed } from "../pipeline/kinds.ts";
import { isNeeded } from "../pipeline/needs.ts";
import { walk } from "../pipeline/node.ts";
import { retriesInPlace } from "../pipeline/semantics.ts";
import { childOf, type Site, type SiteOf } from "../pipeline/site.ts";
import { mayBeCutOff } from "../pipeline/undoing.ts";
import {
  type AwaitedSite,
  type Catcher,
  type FallbackSite,
  handlersOf,
  type Op,
  type State,
  type SuppliedState,
  type TaskState,
} from "./flow.ts";
import { type ListBody, listBody } from "./list-body.ts";
import { lowerList } from "./lower-list.ts";
import { lowerRelay } from "./lower-relay.ts";
import { isCallout, type Relay, relayOf } from "./relay.ts";
import { outermostRelays } from "./relayed.ts";

/** The graph that a site is lowered into. */
interface Graph {
  /** Collects the body of every list. */
  readonly lists: Map<number, ListBody>;
  /** The nearest fallback whose states are in the same graph. */
  readonly catchers: readonly Catcher[];
  readonly inMapRun: boolean;
  /** The end of the errand that this is, if it is one. */
  readonly yieldsTo?: State;
}

type Next = State | undefined;

function run(op: Op, next: Next, { catchers }: Pick<Graph, "catchers">, title = op.site.label): TaskState {
  return { type: "task", title, ops: [op], next, catchers };
}

/** A Choice cannot end a graph, so its targets must be states. */
function orEnd(next: Next, site: Site): State {
  return next ?? { type: "pass", title: `${site.label} done` };
}

function titleOf(site: Site): string {
  const names = walk(site)
    .filter(isNamed)
    .map(({ name }) => name);
  return `${combinatorName(site)}(${[...new Set(names)].join(", ")})`;
}

function lowerFanout(site: SiteOf<"fanout">, next: Next, graph: Graph): State {
  const inner = { ...graph, catchers: [] };
  const branches = site.children.map((child, index) => {
    const body = lower(child, undefined, inner);
    return site.split ? run({ kind: "branch", site, index }, body, inner) : body;
  });
  return { type: "parallel", title: titleOf(site), site, branches, next, catchers: graph.catchers };
}

function lowerRetry(site: SiteOf<"retry">, next: Next, graph: Graph): State {
  const attempt: Op = { kind: "attempt", site };
  if (retriesInPlace(site)) {
    const stage = lower(childOf(site), next, graph) as TaskState;
    return { ...stage, ops: [attempt, ...stage.ops], retry: site };
  }
  const inner = { ...graph, catchers: [] };
  const branches = [run(attempt, lower(childOf(site), undefined, inner), inner)];
  return { type: "parallel", title: titleOf(site), site, branches, next, catchers: graph.catchers };
}

function lowerFallback(site: FallbackSite, next: Next, graph: Graph): State {
  const alternative = has(site, "alternative")
    ? lower(childOf(site, 1), run({ kind: "settle", site }, next, graph), graph)
    : run({ kind: "recover", site }, next, graph);
  const restore = run({ kind: "restore", site }, alternative, graph);
  const target = run({ kind: "divert", site }, restore, graph);
  const guarded = { ...graph, catchers: [{ scope: site, target }] };
  return run({ kind: "guard", site }, lower(childOf(site), next, guarded), guarded);
}

function lowerPoll(site: SiteOf<"poll">, next: Next, graph: Graph): State {
  const title = titleOf(site);
  const wait: State = { type: "wait", title: `${title} pause` };
  const choice: State = { type: "choice", title: `${title} done?`, targets: [wait, orEnd(next, site)] };
  const body = lower(childOf(site), run({ kind: "until", site }, choice, graph), graph);
  wait.next = run({ kind: "attempt", site }, body, graph, title);
  return run({ kind: "hold", site }, wait.next, graph, `before ${title}`);
}

function lowerAwaited(site: AwaitedSite, next: Next, graph: Graph): State {
  const accept = run({ kind: "accept", site }, next, graph, `${site.name} result`);
  const work: TaskState | SuppliedState =
    site.kind === "task"
      ? { type: "supplied", title: site.name, site, next: accept }
      : {
          ...run({ kind: "send", site }, accept, { catchers: [] }),
          step: has(site, "deployed") ? site.name : undefined,
          yieldsTo: graph.yieldsTo,
        };
  const choice: State = { type: "choice", title: `${site.name} needed?`, targets: [orEnd(next, site), work] };
  if (site.kind === "callback" || handlersOf(site).length > 0) {
    work.rescue = run({ kind: "reject", site }, choice, graph, `${site.name} failed`);
  }
  return { ...run({ kind: "ask", site }, choice, graph, `before ${site.name}`), yieldsTo: graph.yieldsTo };
}

function lowerEach(site: SiteOf<"each">, next: Next, { lists, catchers, inMapRun, yieldsTo }: Graph): State {
  const body = lists.get(site.id) ?? listBody(site);
  lists.set(site.id, body);
  return lowerList(body, orEnd(next, site), {
    title: titleOf(site),
    catchers,
    inMapRun,
    yieldsTo,
    lowerCallout: errandsIn(lists),
  });
}

/** Lowers errands. A branch that has no states of its own becomes a relay. */
function errandsIn(lists: Graph["lists"]): (site: Site, end: State, inMapRun: boolean) => State {
  return (site, end, inMapRun) => {
    const graph = { lists, catchers: [], inMapRun, yieldsTo: end };
    return isCallout(site) ? lowerStep(site, end, graph) : relayed(relayOf(site), end, graph);
  };
}

function relayed(relay: Relay, next: Next, { lists, catchers, inMapRun, yieldsTo }: Graph): State {
  const title = relay.windsDown ? "Wind down" : titleOf(relay.site);
  const context = { title, catchers, inMapRun, yieldsTo, lowerErrand: errandsIn(lists) };
  return lowerRelay(relay, orEnd(next, relay.site), context);
}

function lower(site: Site, next: Next, graph: Graph): State {
  const after = isNeeded(site) ? run({ kind: "keep", site }, next, graph, `keep ${site.label}`) : next;
  // A relay keeps the results of all its steps itself.
  return outermostRelays(site).has(site) ? relayed(relayOf(site), next, graph) : lowerStep(site, after, graph);
}

function lowerStep(site: Site, next: Next, graph: Graph): State {
  switch (site.kind) {
    case "loop":
    case "saga":
    case "undo":
      return relayed(relayOf(site), next, graph);
    case "runInput":
    case "previous":
      return run({ kind: site.kind, site }, next, graph);
    case "stage":
      return { ...run({ kind: "stage", site }, next, graph), step: site.name };
    case "constant":
      return run({ kind: "constant", site }, next, graph);
    case "map":
      return run({ kind: "map", site }, next, graph);
    case "tap":
      return run({ kind: "tap", site }, next, graph);
    case "sleep": {
      const wait: State = { type: "wait", title: site.label, next };
      return run({ kind: site.at ? "sleepUntil" : "sleep", site }, wait, graph, `before ${site.label}`);
    }
    case "chain":
      return site.children.reduceRight<Next>((rest, child) => lower(child, rest, graph), next) as State;
    case "sequence":
      return site.children.reduceRight<Next>(
        (rest, child, index) => run({ kind: index ? "restore" : "hold", site }, lower(child, rest, graph), graph),
        next,
      ) as State;
    case "choice":
    case "either": {
      const targets = site.children.map((child) => lower(child, next, graph));
      return run({ kind: "route", site }, { type: "choice", title: site.label, targets }, graph, `test ${site.label}`);
    }
    case "fanout":
      return lowerFanout(site, next, graph);
    case "retry":
      return lowerRetry(site, next, graph);
    case "fallback":
    case "recover":
      return lowerFallback(site, next, graph);
    case "poll":
      return lowerPoll(site, next, graph);
    case "callback":
    case "task":
      return lowerAwaited(site, next, graph);
    case "each":
      return lowerEach(site, next, graph);
  }
}

function afterWatch(site: Site, graph: Graph): State {
  if (mayBeCutOff(site)) return { type: "timedOut", title: "Out of time" };
  const freeze = run({ kind: "freeze", site }, undefined, graph, "Let tasks end");
  return Object.assign(freeze, { next: freeze });
}

function watchOver(site: Site, body: State, graph: Graph): State {
  const watch = {
    ...run({ kind: "watch", site }, undefined, graph, "Watch for a stop"),
    rescue: afterWatch(site, graph),
  };
  const succeeded = run({ kind: "close", site }, undefined, graph, "Finished after all");
  const targets: State[] = [{ type: "failAgain", title: "Failed" }, succeeded];
  const woundDown: State = { type: "choice", title: "Wound down", targets, afterWindDown: true };
  const rescue = relayed(relayOf(site, true), woundDown, graph);
  const watched: State = { type: "watched", title: "Run", branches: [body, watch], rescue };
  targets.push(watched);
  return watched;
}

/** The graph of a whole job, and the body of each of its lists by site id. */
export function lowerJob(site: Site, watched: boolean): { start: State; lists: ReadonlyMap<number, ListBody> } {
  const graph = { lists: new Map<number, ListBody>(), catchers: [], inMapRun: false };
  const steps = lower(site, run({ kind: "close", site }, undefined, graph, "Finish run"), graph);
  const body = watched ? watchOver(site, steps, graph) : steps;
  const rescue = run({ kind: "duplicate", site }, undefined, graph, "Already started");
  return { start: { ...run({ kind: "open", site }, body, graph, "Start run"), rescue }, lists: graph.lists };
}
