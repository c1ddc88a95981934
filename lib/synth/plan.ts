import { createHash } from "node:crypto";
import type { Job } from "../pipeline/job.ts";
import { has, isNamed, traitsOf } from "../pipeline/kinds.ts";
import { termsOf } from "../pipeline/limit.ts";
import { isNeeded } from "../pipeline/needs.ts";
import { walk } from "../pipeline/node.ts";
import { place, type Site } from "../pipeline/site.ts";
import { mayBeCutOff } from "../pipeline/undoing.ts";
import { nestedGraphs, reachable, type State, stagesWithSpareTime, type TaskState } from "./flow.ts";
import { fuse } from "./fuse.ts";
import type { ListBody } from "./list-body.ts";
import { lowerJob } from "./lower.ts";
import { interpretsSteps, isWatched } from "./relayed.ts";

/** How a job runs on Step Functions. The synthesizer renders it, and each Lambda rebuilds it to look up its work. */
export interface Plan {
  readonly job: Job;
  readonly root: Site;
  /** Every site, indexed by id. */
  readonly sites: readonly Site[];
  readonly start: State;
  /** Every state of the machine, nested ones included. */
  readonly states: readonly State[];
  /** The states that invoke our Lambdas. A payload names its work by an index into these. */
  readonly taskStates: readonly TaskState[];
  readonly lists: ReadonlyMap<number, ListBody>;
  /** Whether a state watches the run for a stop or a timeout. */
  readonly watched: boolean;
  /** Whether that state first lets the tasks in sagas end. */
  readonly freezes: boolean;
  /** The names of the stages and callbacks, each of which has a Lambda. */
  readonly functions: readonly string[];
  /** The names of the stages whose functions run for longer than a call may. */
  readonly withSpareTime: ReadonlySet<string>;
  /** The names of the `task` steps, which the caller must fill. */
  readonly taskNames: readonly string[];
  /** The most bytes that one value may take in a state, so that all of them together fit. */
  readonly inlineBytes: number;
  /** Changes whenever the definition and a Lambda would disagree about the tree. */
  readonly shape: string;
}

// Of a state's 256 KiB, the rest is for config, the lanes of a list or a task's input, and a crash report.
const VALUE_BUDGET_BYTES = 64 * 1024;
// Around here a DynamoDB write starts to cost more than an S3 object and the read of it.
const MOST_INLINE_BYTES = 16 * 1024;

function valuesKeptBy(site: Site): number {
  if (traitsOf(site).children === "sideBySide") return site.children.length;
  return has(site, "holds") ? 1 : 0;
}

/** The settings of a site on which the definition and the Lambdas must agree. */
function sharedSettings(site: Site): readonly unknown[] {
  switch (site.kind) {
    case "fanout":
      return [site.split, site.parallel];
    case "each":
      return [site.concurrency, site.perLambda];
    case "retry":
      return site.policies.map((policy) => ({ ...policy, on: undefined }));
    case "stage":
      return (site.limits ?? []).map((limit) => limit.name + termsOf(limit));
    case "callback":
    case "task":
    case "constant":
    case "map":
    case "tap":
    case "sleep":
    case "chain":
    case "sequence":
    case "choice":
    case "either":
    case "fallback":
    case "recover":
    case "poll":
    case "runInput":
    case "previous":
    case "loop":
    case "undo":
      return [];
    case "saga":
      return [site.role];
  }
}

function shapeOf(sites: readonly Site[]): string {
  const states = (site: Site): boolean[] => [interpretsSteps(site), isNeeded(site), "at" in site];
  const outline = sites.map((site) => [site.key, site.children.length, sharedSettings(site), states(site)]);
  return createHash("sha256").update(JSON.stringify(outline)).digest("hex").slice(0, 16);
}

function allStates(start: State): State[] {
  return reachable(start).flatMap((state) => [state, ...nestedGraphs(state).flatMap(allStates)]);
}

/** Plans a job for one config. Pure: the same job and config give the same plan. */
export function planJob(job: Job, config: unknown): Plan {
  const root = place(job.pipeline.node, config);
  const sites = walk(root);
  const watched = isWatched(job, root);
  const { start, lists } = lowerJob(root, watched);
  const withSpareTime = stagesWithSpareTime(sites);
  fuse(start, withSpareTime);
  const states = allStates(start);
  const namesOf = (wanted: (site: Site) => boolean): string[] => [
    ...new Set(sites.flatMap((site) => (isNamed(site) && wanted(site) ? [site.name] : []))),
  ];
  const values = sites.reduce((sum, site) => sum + valuesKeptBy(site), 2);
  return {
    job,
    root,
    sites,
    start,
    states,
    taskStates: states.filter((state) => state.type === "task"),
    lists,
    watched,
    freezes: !mayBeCutOff(root),
    withSpareTime,
    functions: namesOf((site) => has(site, "deployed")),
    taskNames: namesOf(({ kind }) => kind === "task"),
    inlineBytes: Math.min(MOST_INLINE_BYTES, Math.floor(VALUE_BUDGET_BYTES / values)),
    shape: shapeOf(sites),
  };
}
