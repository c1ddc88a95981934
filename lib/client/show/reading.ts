// A run's entries, lined up with the steps of the code. Every view of a run's steps begins here.
import type { Job } from "../../pipeline/job.ts";
import type { Failure } from "../../store/failure.ts";
import type { RunRecord } from "../../store/runs.ts";
import type { StoredRun } from "../../store/stored-run.ts";
import { type Plan, planJob } from "../../synth/plan.ts";
import type { Target } from "../deployment.ts";
import { failureOf, requireRun, storedRunOf } from "../records.ts";
import { Refusal } from "../refusal.ts";
import type { Indices } from "../units.ts";
import { requireRound } from "./extent.ts";
import type { Findings, StepFacts } from "./facts.ts";
import { findListed } from "./listed.ts";
import { type Outcomes, readOutcomes, type Scope } from "./outcomes.ts";
import { findSingle } from "./single.ts";
import { stepsOf } from "./steps.ts";

/** How to show a run. */
export interface ShowOptions {
  /** The job's config, which decides the branches of an `ifConfig`. @default {} */
  readonly config?: unknown;
  /** Of a long loop, the first round to read, unless too few follow it. One that no loop has begun is refused. @default its latest rounds are read */
  readonly round?: number;
}

/** What has been read of a run. */
export interface Reading {
  readonly plan: Plan;
  readonly record: RunRecord;
  readonly run: StoredRun;
  readonly outcomes: Outcomes;
  readonly failure: Failure | undefined;
  /** When the run ended, or else now. */
  readonly until: number;
  readonly steps: readonly StepFacts[];
}

/** The plan that a config gives a job. */
export function planFor(job: Job, { config = {} }: ShowOptions): Plan {
  try {
    return planJob(job, config);
  } catch (error) {
    const cause = (error as Error).message;
    throw new Refusal("InvalidInput", `Job "${job.name}" needs the config that it ran with to be shown: ${cause}`);
  }
}

/** Which rounds to read: those on the way to an item, or else those from `round` on. */
export function scopeOf({ round }: ShowOptions, item: Indices = []): Scope | undefined {
  if (round !== undefined && !(Number.isInteger(round) && round >= 0))
    throw new Refusal("InvalidInput", `A round is a whole number from 0, but it is ${round}.`);
  return round === undefined && item.length === 0 ? undefined : { round, item };
}

/** Reads a run that has not expired. */
export async function readRun(target: Target, plan: Plan, current: RunRecord, scope?: Scope): Promise<Reading> {
  async function read(): Promise<readonly [RunRecord, StoredRun, Outcomes, Failure | undefined]> {
    const [run, failure] = await Promise.all([storedRunOf(target, current), failureOf(target, current)]);
    return [current, run, await readOutcomes(run, current, { ...scope, failedItem: failure?.item }), failure];
  }
  const isUsual = !scope || !current.layout.some(({ kind }) => kind === "loop");
  // The record that was read with the run, since their steps are compared by identity.
  const [record, run, outcomes, failure] = await ((isUsual && target.remember?.(current, read)) || read());
  if (scope?.round !== undefined) requireRound(record, [...outcomes.instances.values()].flat(), scope.round);
  const sources = { plan, record, run, outcomes, failure, until: record.ending?.endedAt ?? target.now() };
  return { ...sources, steps: stepsOf(sources) };
}

/** What a step has done. */
export function findingsOf(facts: StepFacts): Findings {
  return facts.list ? findListed(facts, facts.list) : findSingle(facts);
}

/** Reads a run, and finds a step in it by its key, or by a name that has one use or has failed the run. */
export async function readStep(
  target: Target,
  runId: string,
  step: string,
  options: ShowOptions,
  item?: Indices,
): Promise<readonly [Reading, StepFacts]> {
  const reading = await readRun(
    target,
    planFor(target.job, options),
    await requireRun(target, runId),
    scopeOf(options, item),
  );
  const uses = reading.steps.filter(({ name }) => name === step);
  const found =
    reading.steps.find(({ key }) => key === step) ?? (uses.length === 1 ? uses[0] : uses.find(({ blamed }) => blamed));
  if (found) return [reading, found];
  const listed = (names: readonly string[]): string => [...new Set(names)].map((name) => `"${name}"`).join(", ");
  throw new Refusal(
    "InvalidInput",
    uses.length > 1
      ? `"${step}" is used more than once. Name one use: ${listed(uses.map(({ key }) => key))}.`
      : `Run "${runId}" has no step "${step}". Its steps are ${listed(reading.steps.map(({ name }) => name))}.`,
  );
}
