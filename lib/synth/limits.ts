// What Step Functions could not run is refused here, before anything is deployed.

import { UsageError } from "../pipeline/errors.ts";
import { has, isWaitFor } from "../pipeline/kinds.ts";
import { limitsOf } from "../pipeline/limit.ts";
import type { Site } from "../pipeline/site.ts";
import { YEAR_MS } from "../pipeline/year.ts";
import type { Plan } from "./plan.ts";
import { TIMEOUT_VARIABLE } from "./protocol.ts";

/** The two kinds of state machine. */
export type MachineType = "standard" | "express";

/** The most lanes that a list runs at once, which is also an account's default Lambda concurrency. */
export const MOST_LANES = 1000;

/** The most iterations that an inline Map runs at once. */
export const INLINE_MAP_WIDTH = 40;

const EXPRESS_MS = 5 * 60 * 1000;
const MOST_CONFIG_BYTES = 32 * 1024;
const MOST_DEFINITION_BYTES = 1024 * 1024;

const LONGEST_LAMBDA_MS = 900_000;
const SPARE_MS = { least: 10_000, most: 300_000 };

/**
 * The timeout of a stage's function. If a list calls it, or it waits for limits, it has time to spare, in which calls that start later still
 * get the stage's whole timeout. The runtime then holds each call to that.
 */
export function functionTimeout(
  { withSpareTime }: Plan,
  stage: string | undefined,
  timeoutMs: number,
  longestMs = LONGEST_LAMBDA_MS,
): { readonly timeoutMs: number; readonly variables: Readonly<Record<string, string>> } {
  if (!stage || !withSpareTime.has(stage) || timeoutMs >= longestMs) return { timeoutMs, variables: {} };
  const spareMs = Math.min(Math.max(timeoutMs, SPARE_MS.least), SPARE_MS.most);
  return {
    timeoutMs: Math.min(longestMs, timeoutMs + spareMs),
    variables: { [TIMEOUT_VARIABLE]: String(timeoutMs) },
  };
}

function longestWaitMs(site: Site): number {
  if (!has(site, "waits")) return 0;
  switch (site.kind) {
    case "sleep":
      return site.ms;
    case "poll":
    case "callback":
      return site.timeoutMs;
    default:
      return site satisfies never;
  }
}

function expressObstacle(site: Site): string | undefined {
  if (site.kind === "saga" && site.role !== "implicit") return "has to clean up even when its time is up";
  if (site.kind === "sleep" && site.at) return "may wait for any time";
  if (isWaitFor(site)) return "waits for a signal";
  if (has(site, "awaitsReply")) return "waits for a reply";
  if (longestWaitMs(site) >= EXPRESS_MS) return "may wait for five minutes or more";
  const slow = limitsOf(site).find(({ perMs = 0 }) => perMs >= EXPRESS_MS);
  if (slow) return `may wait for five minutes or more for limit "${slow.name}"`;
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
  if (type === "express" && plan.job.concurrency) {
    throw new UsageError(
      `Job "${plan.job.name}" has a concurrency, and an Express machine cannot queue its runs. Use type: "standard".`,
    );
  }
  const { name, timeoutMs = 0 } = plan.job;
  if (timeoutMs > (type === "express" ? EXPRESS_MS : YEAR_MS)) {
    const longest = type === "express" ? 'five minutes on an Express machine. Use type: "standard"' : "a year";
    throw new UsageError(`The timeoutMs of job "${name}" is longer than an execution lasts, which is ${longest}.`);
  }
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
