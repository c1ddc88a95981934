// Polls and retries can fill an execution's history, which no handler survives, so their worst case is worked out.

import { has } from "../pipeline/kinds.ts";
import { limitsOf } from "../pipeline/limit.ts";
import { walk } from "../pipeline/node.ts";
import { delayAfter, type RetryPolicy } from "../pipeline/retry.ts";
import { retriesInPlace } from "../pipeline/semantics.ts";
import type { Site } from "../pipeline/site.ts";
import { YEAR_MS } from "../pipeline/year.ts";
import { wholeSeconds } from "./retriers.ts";

/** The history events that a child execution may use. The rest is for the states that are under way, and their retries. */
export const CHILD_EVENTS = 15_000;

/** What undoing may use before a resume begins, out of the events that the budget leaves over. */
export const UNDO_FIRST_EVENTS = 500;

/** An Express execution has no history to fill. */
export const UNLIMITED_EVENTS = 1e9;

// Of the 25,000, the rest is for the first and last states, and for retries after throttling.
const BUDGET = 22_000;
const TASK = 5;
const RETRY = 3;
const CHOICE_AND_WAIT = 4;
// A Task of its own and a Choice, Wait or Parallel; a list, callback or task takes about twice that.
const OTHER = 9;
// The first and last states of a relay, and enough Maps of legs for a year of states.
const RELAY = 450;

/** How often a policy can retry before its attempts, its deadline, the execution's year or the history runs out. */
function mostRetries(policy: RetryPolicy): number {
  let retries = 0;
  let seconds = 0;
  while (retries < Math.min(policy.maxAttempts - 1, BUDGET)) {
    // Jitter halves a delay on average, and over thousands of retries the average is what counts.
    seconds += wholeSeconds(delayAfter(policy, retries + 1)) / (policy.jitter ? 2 : 1);
    if (seconds * 1000 > Math.min(policy.deadlineMs ?? YEAR_MS, YEAR_MS)) break;
    retries++;
  }
  return retries;
}

/** The most events that a site adds to the run's own history, if each list or relay in it uses `inlineEvents` there. */
export function mostEvents(site: Site, relays: ReadonlySet<Site>, inlineEvents = 0): number {
  if (relays.has(site) || has(site, "relayed")) return RELAY + inlineEvents;
  if (has(site, "ownStates")) return 3 * OTHER + (site.kind === "each" ? inlineEvents : 0);
  const children = site.children.map((child) => mostEvents(child, relays, inlineEvents));
  const together = children.reduce((sum, events) => sum + events, 0);
  switch (site.kind) {
    case "stage":
      return TASK;
    case "chain":
      return together;
    case "choice":
    case "either":
      return OTHER + Math.max(...children);
    case "poll": {
      const everySeconds = wholeSeconds(site.everyMs);
      // A resume replays the last round before its own first call.
      return (Math.floor(site.timeoutMs / 1000 / everySeconds) + 2) * (together + CHOICE_AND_WAIT);
    }
    case "retry": {
      const retries = site.policies.reduce((sum, policy) => sum + mostRetries(policy), 0);
      return OTHER + together + retries * (retriesInPlace(site) ? RETRY : together);
    }
    case "constant":
    case "runInput":
    case "previous":
    case "undo":
    case "map":
    case "tap":
    case "sleep":
    case "sequence":
    case "fanout":
    case "fallback":
    case "recover":
      return OTHER + together;
  }
}

/** Whether a site takes at most a share of the history. */
export function fitsHistory(site: Site, relays: ReadonlySet<Site>, share = 1): boolean {
  return mostEvents(site, relays) <= BUDGET * share;
}

/** The history events that each outermost list or relay may use in the run's own execution, each time it runs. */
export function inlineEventsOf(root: Site, relays: ReadonlySet<Site>): number {
  const fixed = mostEvents(root, relays);
  // Half, because a list that goes on in other executions still adds events for each wave.
  return Math.floor((BUDGET - fixed) / Math.max(1, mostEvents(root, relays, 1) - fixed) / 2);
}

/** How often each Task that waits for a limit may be retried. Lanes have the other half of what is spare. */
export function mostAbsences(root: Site, relays: ReadonlySet<Site>): number {
  const isStatic = (site: Site): boolean => site.kind !== "each" && !relays.has(site);
  const limited = walk(root, isStatic).filter((site) => limitsOf(site).length > 0);
  return Math.max(1, Math.floor((BUDGET - mostEvents(root, relays)) / 2 / RETRY / limited.length));
}
