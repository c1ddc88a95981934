// Which sites run as relays. A relay has no state for each of its steps: its Lambdas interpret them, around one Choice.
// So it can wait for as long as they decide, undo in any order, and go on in another execution's history.
import type { Job } from "../pipeline/job.ts";
import { has } from "../pipeline/kinds.ts";
import { limitsIn } from "../pipeline/limit.ts";
import { walk } from "../pipeline/node.ts";
import { ancestors, type Site } from "../pipeline/site.ts";
import { fitsHistory, inlineEventsOf, mostAbsences, mostEvents } from "./history-budget.ts";

// Enough for a Task to look at its limits at least once a minute for six hours.
const FEWEST_ABSENCES = 1000;

const relays = new WeakMap<Site, ReadonlySet<Site>>();
const budgets = new WeakMap<Site, number>();

function needsRelay(site: Site): boolean {
  if (site.kind === "retry") return site.policies.some(({ retryAfterMs }) => retryAfterMs);
  // Every round may have to wait for a limit.
  if (site.kind === "poll") return limitsIn(walk<Site>(site, ({ kind }) => kind !== "each")).length > 0;
  // Each wave of a list adds to the history around it, and there is no end to the waves that one item can take.
  if (site.kind === "each") return walk<Site>(site).some((step) => step.kind === "loop" || isLong(step));
  return has(site, "relayed");
}

function isLong(site: Site): boolean {
  return has(site, "repeats") && !fitsHistory(site, new Set(), 1 / 3);
}

function chooseRelays(root: Site): ReadonlySet<Site> {
  const outside = (chosen: ReadonlySet<Site>): Site[] =>
    walk(root, (site) => !chosen.has(site) && site.kind !== "each");
  const chosen = new Set(walk(root, (site) => !needsRelay(site) && site.kind !== "each").filter(needsRelay));
  while (!fitsHistory(root, chosen) || mostAbsences(root, chosen) < FEWEST_ABSENCES) {
    const repeating = outside(chosen).filter((site) => has(site, "repeats") && !chosen.has(site));
    const [longest = root] = repeating.sort((a, b) => mostEvents(b, chosen) - mostEvents(a, chosen));
    chosen.add(longest);
  }
  return new Set(outside(chosen).filter((site) => chosen.has(site)));
}

/** The relays that the run's own execution starts. Those in lists and in other relays are errands. */
export function outermostRelays(site: Site): ReadonlySet<Site> {
  const root = ancestors(site).at(-1) ?? site;
  const chosen = relays.get(root) ?? chooseRelays(root);
  relays.set(root, chosen);
  return chosen;
}

/** Whether a site's steps are interpreted, so that any of them with states of its own is an errand. */
export function interpretsSteps(site: Site): boolean {
  return site.kind === "each" || outermostRelays(site).has(site);
}

/** The history events that each outermost list or relay of a tree may use in the run's own execution. */
export function inlineEvents(root: Site): number {
  const events = budgets.get(root) ?? inlineEventsOf(root, outermostRelays(root));
  budgets.set(root, events);
  return events;
}

/** Whether a run needs a state that watches it, as it does if a stop or a timeout cannot simply end its execution. */
export function isWatched({ timeoutMs, concurrency }: Job, root: Site): boolean {
  // The machine's own timeout would count the time in the queue.
  return walk(root).some(({ kind }) => kind === "saga") || (timeoutMs !== undefined && concurrency !== undefined);
}
