// What Step Functions could not run is refused here, before anything is deployed.
import { UsageError } from "../pipeline/errors.ts";
import { walk } from "../pipeline/node.ts";
import type { Site, SiteOf } from "../pipeline/site.ts";
import { ancestors } from "./flow.ts";
import type { Plan } from "./plan.ts";
import { wholeSeconds } from "./retriers.ts";

/** The two kinds of state machine. */
export type MachineType = "standard" | "express";

/** The most lanes that a list runs at once, which is also an account's default Lambda concurrency. */
export const MOST_LANES = 1000;

const YEAR_MS = 365 * 24 * 3600 * 1000;
const EXPRESS_MS = 5 * 60 * 1000;
const INLINE_MAP_LANES = 40;
// Of the 25,000, the rest is for the other states and for retries.
const POLLING_EVENTS = 20_000;
const MOST_CONFIG_BYTES = 32 * 1024;
const MOST_DEFINITION_BYTES = 1024 * 1024;

function longestWaitMs(site: Site): number {
  if (site.kind === "sleep") return site.ms;
  return site.kind === "poll" || site.kind === "callback" ? site.timeoutMs : 0;
}

function mostRounds(site: Site): number {
  if (site.kind === "poll") return Math.floor(site.timeoutMs / 1000 / wholeSeconds(site.everyMs)) + 1;
  return site.kind === "retry" ? site.policies.reduce((sum, { maxAttempts }) => sum + maxAttempts - 1, 1) : 1;
}

function pollingEvents(poll: SiteOf<"poll">): number {
  const stepEvents = (site: Site): number => (site.kind === "stage" ? 5 : site.kind === "chain" ? 0 : 12);
  const perRound = walk(poll.children[0] as Site).reduce((sum, site) => sum + stepEvents(site), 4);
  return [poll, ...ancestors(poll)].reduce((events, site) => events * mostRounds(site), perRound);
}

function checkPolls({ sites }: Plan): void {
  // Inside a list, a lane moves to a new execution before its history fills.
  const polls = sites
    .filter((site) => site.kind === "poll")
    .filter((site) => !ancestors(site).some(({ kind }) => kind === "each"))
    .sort((a, b) => pollingEvents(b) - pollingEvents(a));
  const [worst] = polls;
  if (!worst || polls.reduce((sum, poll) => sum + pollingEvents(poll), 0) <= POLLING_EVENTS) return;
  const roundsThatFit = Math.floor((POLLING_EVENTS / polls.length / pollingEvents(worst)) * mostRounds(worst));
  const everyMs = wholeSeconds(worst.timeoutMs / Math.max(1, roundsThatFit - 1)) * 1000;
  throw new UsageError(
    `${worst.label} could fill the 25,000 events of an execution's history. ` +
      `Use everyMs: ${everyMs} or more, or a shorter timeoutMs.`,
  );
}

function expressObstacle(site: Site): string | undefined {
  if (site.kind === "callback") return "waits for a reply";
  if (longestWaitMs(site) >= EXPRESS_MS) return "may wait for five minutes or more";
  if (site.kind === "each" && site.concurrency > INLINE_MAP_LANES) {
    return `runs more than ${INLINE_MAP_LANES} items at once`;
  }
  return undefined;
}

/** The refusal of a step that only a Standard machine can run. */
export function notOnExpress(site: Site, obstacle: string): UsageError {
  return new UsageError(`"${site.label}" ${obstacle}, which an Express machine cannot do. Use type: "standard".`);
}

/** Refuses a plan that this type of machine could not run to its end. */
export function checkPlan(plan: Plan, type: MachineType, configJson: string): void {
  for (const site of plan.sites) {
    if (longestWaitMs(site) > YEAR_MS) {
      throw new UsageError(`"${site.label}" may wait for more than a year, the longest that an execution lasts.`);
    }
    const obstacle = type === "express" && expressObstacle(site);
    if (obstacle) throw notOnExpress(site, obstacle);
  }
  if (type === "standard") checkPolls(plan);
  if (Buffer.byteLength(JSON.stringify(configJson)) > MOST_CONFIG_BYTES) {
    throw new UsageError(
      `The config of job "${plan.job.name}" is over 32 KiB. Keep data in S3, and its name in config.`,
    );
  }
}

/** Refuses a definition that Step Functions would. */
export function checkDefinitionSize(plan: Plan, definition: object): void {
  const bytes = Buffer.byteLength(JSON.stringify(definition));
  if (bytes <= MOST_DEFINITION_BYTES) return;
  throw new UsageError(
    `The state machine of job "${plan.job.name}" takes ${bytes} bytes, and the limit is 1 MB. ` +
      "Split the job, or use each() where it repeats a stage.",
  );
}
