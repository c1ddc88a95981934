// A poll is the one thing that can fill an execution's history while all goes well, so its worst case is checked.
import { UsageError } from "../pipeline/errors.ts";
import { walk } from "../pipeline/node.ts";
import type { Site, SiteOf } from "../pipeline/site.ts";
import { wholeSeconds } from "./retriers.ts";

// Of the 25,000, the rest is for the first and last states, and for retries after throttling.
const BUDGET = 22_000;
const TASK = 5;
const CHOICE_AND_WAIT = 4;
// A Task of its own and a Choice, Wait or Parallel; a list, callback or task takes about twice that.
const OTHER = 9;

/** The polls whose events are this execution's. In a list, a lane moves to a new execution before its history fills. */
function pollsIn(site: Site): SiteOf<"poll">[] {
  return walk(site, ({ kind }) => kind !== "each").filter((step) => step.kind === "poll");
}

function mostEvents(site: Site, leastEverySeconds: number): number {
  if (site.kind === "stage") return TASK;
  if (site.kind === "each" || site.kind === "callback" || site.kind === "task") return 3 * OTHER;
  const children = site.children.map((child) => mostEvents(child, leastEverySeconds));
  const together = children.reduce((sum, events) => sum + events, 0);
  switch (site.kind) {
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
      const attempts = site.policies.reduce((sum, { maxAttempts }) => sum + maxAttempts - 1, 1);
      return OTHER + together * (pollsIn(site).length > 0 ? attempts : 1);
    }
    default:
      return OTHER + together;
  }
}

/** Refuses polls that could fill the history, naming the shortest interval at which they could not. */
export function checkPolls(root: Site): void {
  const [keenest] = pollsIn(root).sort((a, b) => b.timeoutMs / b.everyMs - a.timeoutMs / a.everyMs);
  if (!keenest || mostEvents(root, 1) <= BUDGET) return;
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
