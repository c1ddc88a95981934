// Polls and retries can fill an execution's history, which no handler survives, so their worst case is checked.

import { UsageError } from "../pipeline/errors.ts";
import { has } from "../pipeline/kinds.ts";
import { limitsOf } from "../pipeline/limit.ts";
import { walk } from "../pipeline/node.ts";
import { delayAfter, type RetryPolicy } from "../pipeline/retry.ts";
import { retriesInPlace } from "../pipeline/semantics.ts";
import type { Site } from "../pipeline/site.ts";
import { wholeSeconds } from "./retriers.ts";

/** The longest that an execution lasts. */
export const YEAR_MS = 365 * 24 * 3600 * 1000;

// Of the 25,000, the rest is for the first and last states, and for retries after throttling.
const BUDGET = 22_000;
const TASK = 5;
const RETRY = 3;
const CHOICE_AND_WAIT = 4;
// A Task of its own and a Choice, Wait or Parallel; a list, callback or task takes about twice that.
const OTHER = 9;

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

function mostEvents(site: Site, leastEverySeconds: number, laneEvents = 0, inPoll = false): number {
  if (has(site, "ownStates")) return 3 * OTHER + (site.kind === "each" ? laneEvents : 0);
  const children = site.children.map((child) =>
    mostEvents(child, leastEverySeconds, laneEvents, inPoll || site.kind === "poll"),
  );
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
      const everySeconds = Math.max(leastEverySeconds, wholeSeconds(site.everyMs));
      return (Math.floor(site.timeoutMs / 1000 / everySeconds) + 1) * (together + CHOICE_AND_WAIT);
    }
    case "retry": {
      // Every round of a poll using up its retries is too unlikely to refuse a job for.
      if (inPoll) return together + (retriesInPlace(site) ? 0 : OTHER);
      const retries = site.policies.reduce((sum, policy) => sum + mostRetries(policy), 0);
      return OTHER + together + retries * (retriesInPlace(site) ? RETRY : together);
    }
    case "constant":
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

/** The history events that the lanes of each outermost list may use in the run's own execution, each time it runs. */
export function inlineLaneEvents(root: Site): number {
  const fixed = mostEvents(root, 1);
  // Half, because a list that goes on in other executions still adds events for each wave.
  return Math.floor((BUDGET - fixed) / Math.max(1, mostEvents(root, 1, 1) - fixed) / 2);
}

/** How often each Task that waits for a limit may be retried. Lanes have the other half of what is spare. */
export function mostAbsences(root: Site): number {
  const limited = walk(root, ({ kind }) => kind !== "each").filter((site) => limitsOf(site).length > 0);
  return Math.max(1, Math.floor((BUDGET - mostEvents(root, 1)) / 2 / RETRY / limited.length));
}

/** Refuses a tree that could fill the history. For polls it names the shortest interval at which they could not. */
export function checkHistory(root: Site): void {
  if (mostEvents(root, 1) <= BUDGET) return;
  // In a list, a lane moves to a new execution before its history fills.
  const sites = walk(root, ({ kind }) => kind !== "each");
  const [keenest] = sites
    .filter((site) => site.kind === "poll")
    .sort((a, b) => b.timeoutMs / b.everyMs - a.timeoutMs / a.everyMs);
  if (!keenest || mostEvents(root, YEAR_MS / 1000) > BUDGET) {
    const [longest = root] = sites
      .filter((site) => has(site, "repeats") && site.kind !== "poll")
      .sort((a, b) => mostEvents(b, 1) - mostEvents(a, 1));
    throw new UsageError(
      `${longest.label} could fill the 25,000 events of an execution's history. Use fewer attempts or steps, or longer delays.`,
    );
  }
  let [tooShort, enough] = [1, wholeSeconds(Number.POSITIVE_INFINITY)];
  while (enough - tooShort > 1) {
    const middle = Math.floor((tooShort + enough) / 2);
    if (mostEvents(root, middle) <= BUDGET) enough = middle;
    else tooShort = middle;
  }
  throw new UsageError(
    `${keenest.label} could fill the 25,000 events of an execution's history. ` +
      `Poll with everyMs: ${enough * 1000} or more, or a shorter timeoutMs.`,
  );
}
