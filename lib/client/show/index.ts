import { pool } from "../../pipeline/eventually.ts";
import type { Blobs } from "../../store/blobs.ts";
import { type RunRecord, runNotFound } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import type { ExecutionDetail, RunDetail, StepDetail } from "../detail.ts";
import { reconcile, storeOf } from "../records.ts";
import { refuse } from "../refusal.ts";
import { summaryOf } from "../runs.ts";
import { heldTime } from "../schedule/held.ts";
import type { StepFacts } from "./facts.ts";
import { valuePreview } from "./previews.ts";
import { findingsOf, planFor, readRun, type ShowOptions } from "./reading.ts";

export { planFor, type ShowOptions };

const PREVIEWS_AT_ONCE = 16;

function executionsOf({ earlier, owner, executions }: RunRecord): ExecutionDetail[] {
  return [...earlier, owner].map(({ arn, startedAt }, index) => ({
    number: executions - earlier.length + index,
    executionArn: arn,
    startedAt: new Date(startedAt),
  }));
}

async function detailOf(target: Target, blobs: Blobs, facts: StepFacts): Promise<StepDetail> {
  const { key, name, kind, outcomes } = facts;
  const findings = findingsOf(facts);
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

  const store = storeOf(target, record);
  const [{ steps: facts, outcomes, until }, input, output] = await Promise.all([
    readRun(target, plan, record),
    valuePreview(target, store.blobs, record.input),
    ending?.output && valuePreview(target, store.blobs, ending.output),
  ]);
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
