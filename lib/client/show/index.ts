import { pool } from "../../pipeline/eventually.ts";
import type { Job } from "../../pipeline/job.ts";
import type { Blobs } from "../../store/blobs.ts";
import { type RunRecord, runNotFound } from "../../store/runs.ts";
import { type Plan, planJob } from "../../synth/plan.ts";
import type { Target } from "../deployment.ts";
import type { ExecutionDetail, RunDetail, StepDetail } from "../detail.ts";
import { failureOf, reconcile, storedRunOf } from "../records.ts";
import { Refusal, refuse } from "../refusal.ts";
import { summaryOf } from "../runs.ts";
import { heldTime } from "../schedule/held.ts";
import type { StepFacts } from "./facts.ts";
import { findListed } from "./listed.ts";
import { readOutcomes } from "./outcomes.ts";
import { valuePreview } from "./previews.ts";
import { findSingle } from "./single.ts";
import { stepsOf } from "./steps.ts";

/** How to show a run. */
export interface ShowOptions {
  /** The job's config, which decides the branches of an `ifConfig`. @default {} */
  readonly config?: unknown;
}

const PREVIEWS_AT_ONCE = 16;

/** The plan that a config gives a job. */
export function planFor(job: Job, { config = {} }: ShowOptions): Plan {
  try {
    return planJob(job, config);
  } catch (error) {
    const cause = (error as Error).message;
    throw new Refusal("InvalidInput", `Job "${job.name}" needs the config that it ran with to be shown: ${cause}`);
  }
}

function executionsOf({ earlier, owner, executions }: RunRecord): ExecutionDetail[] {
  return [...earlier, owner].map(({ arn, startedAt }, index) => ({
    number: executions - earlier.length + index,
    executionArn: arn,
    startedAt: new Date(startedAt),
  }));
}

async function detailOf(target: Target, blobs: Blobs, facts: StepFacts): Promise<StepDetail> {
  const { key, name, kind, list, outcomes } = facts;
  const findings = list ? findListed(facts, list) : findSingle(facts);
  const value = outcomes[0]?.entry.value;
  return {
    key,
    name,
    kind,
    ...findings,
    durationMs: findings.timeline.reduce((sum, { ms }) => sum + ms, 0),
    ...(value && { output: await valuePreview(target, blobs, value) }),
  };
}

/** A run and what each of its steps did. */
export async function showRun(target: Target, runId: string, options: ShowOptions): Promise<RunDetail> {
  const plan = planFor(target.job, options);
  const held = await heldTime(target, runId);
  if (held?.queued) return { job: target.job.name, ...held.queued, executions: [], steps: [] };
  const found = (runId && (await target.runs.get(runId))) || refuse(runNotFound(target.job.name, runId));
  const record = await reconcile(target, found);
  const { expiresAt, ending } = record;
  const run = {
    job: target.job.name,
    ...(await summaryOf(target, record)),
    ...(held && { waitingFor: held.waitingFor }),
    ...(expiresAt && { expiresAt: new Date(expiresAt) }),
    executions: executionsOf(record),
    ...(record.accepted && { accepted: record.accepted }),
  };
  if (run.expired) return { ...run, steps: [] };

  const stored = await storedRunOf(target, record);
  const { store } = stored;
  const [outcomes, failure, input, output] = await Promise.all([
    readOutcomes(stored, record),
    failureOf(target, record),
    valuePreview(target, store.blobs, record.input),
    ending?.output && valuePreview(target, store.blobs, ending.output),
  ]);
  const until = ending?.endedAt ?? target.now();
  const facts = stepsOf({ plan, record, run: stored, outcomes, failure, until });
  const steps = await pool(facts.length, PREVIEWS_AT_ONCE, (at) =>
    detailOf(target, store.blobs, facts[at] as StepFacts),
  );
  const wakesAt = ending ? 0 : outcomes.wakesAt;
  return {
    ...run,
    ...(wakesAt > until && { sleepingUntil: new Date(wakesAt) }),
    input,
    ...(output && { output }),
    steps: steps as StepDetail[],
  };
}
