import { pool } from "../../pipeline/eventually.ts";
import { needsOf } from "../../pipeline/needs.ts";
import type { Blobs } from "../../store/blobs.ts";
import { type RunRecord, runNotFound } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import type { ExecutionDetail, RunDetail, StepDetail } from "../detail.ts";
import { runErrorOf } from "../outcome.ts";
import { isStopPending } from "../pending-stop.ts";
import { reconcile, storeOf } from "../records.ts";
import { refuse } from "../refusal.ts";
import { summaryOf } from "../runs.ts";
import { heldTime } from "../schedule/held.ts";
import { durationOf } from "./effort.ts";
import type { StepFacts } from "./facts.ts";
import { flowOf } from "./flow.ts";
import { valuePreview } from "./previews.ts";
import { findingsOf, planFor, readRun, type ShowOptions, scopeOf } from "./reading.ts";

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
  const { key, name, kind, outcomes, units, undoing, site } = facts;
  const cause = outcomes.find(({ undone }) => undone?.cause)?.undone?.cause;
  const needs = site ? needsOf(site).map(([need]) => need) : [];
  const findings = findingsOf(facts);
  const earlier = outcomes.filter(({ isEarlier }) => isEarlier).length + facts.formerCalls.length;
  const value = outcomes[0]?.entry.value;
  return {
    key,
    name,
    kind,
    ...findings,
    ...(units.includes("round") && { units }),
    ...(undoing && { role: undoing.role }),
    ...(earlier > 0 && { forEarlierAttempts: earlier }),
    ...(cause && { undoneAfter: runErrorOf(cause) }),
    ...(needs.length > 0 && { needs }),
    durationMs: durationOf(facts, findings.timeline),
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
  const [reading, input, output] = await Promise.all([
    readRun(target, plan, record, scopeOf(options)),
    valuePreview(target, store.blobs, record.input),
    ending?.output && valuePreview(target, store.blobs, ending.output),
  ]);
  const { steps: facts, outcomes, until } = reading;
  const steps = await pool(facts.length, PREVIEWS_AT_ONCE, (at) =>
    detailOf(target, store.blobs, facts[at] as StepFacts),
  );
  const wakesAt = ending ? 0 : outcomes.wakesAt;
  return {
    ...run,
    ...(wakesAt > until && { sleepingUntil: new Date(wakesAt) }),
    ...(await flowOf(reading, run.status === "FAILED" && (await isStopPending(target, record)))),
    input,
    ...(output && { output }),
    steps: steps as StepDetail[],
  };
}
