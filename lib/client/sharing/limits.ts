import { limitsOf } from "../../pipeline/limit.ts";
import { walk } from "../../pipeline/node.ts";
import { executionOf, type Term } from "../../store/epochs.ts";
import { waitNotes } from "../../store/limits.ts";
import { RunStore } from "../../store/run-store.ts";
import type { RunRecord } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import type { Wait } from "../detail.ts";

/** The limits that a run's stages are waiting for, each stage once. */
export async function limitsAwaited({ job, storage, now }: Target, record: RunRecord): Promise<Wait[]> {
  if (walk(job.pipeline.node).flatMap(limitsOf).length === 0) return [];
  const { table, common } = new RunStore(storage, record.runId);
  const waits = new Map<string, Wait>();
  for await (const { term, stage, waiting } of waitNotes(table, common.pk)) {
    if (!waiting || waiting.until <= now() || executionOf(term as Term) !== record.executions) continue;
    waits.set(`${waiting.limit} ${stage}`, { kind: "limit", name: waiting.limit, step: stage });
  }
  return [...waits.values()];
}
