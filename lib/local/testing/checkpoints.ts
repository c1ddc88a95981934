import type { Target } from "../../client/deployment.ts";
import { requireRun, storedRunOf } from "../../client/records.ts";
import { readOutcomes } from "../../client/show/outcomes.ts";
import type { Ref } from "../../store/blobs.ts";
import { storedName } from "../../store/layout.ts";
import { LazyValue } from "../../store/lazy-value.ts";

/** The stored result of one use of a stage, callback or task, for one item. */
export interface Checkpoint {
  readonly stage: string;
  /** Which use of the stage in the pipeline, counting from 1. */
  readonly use: number;
  /** The item's indices, outermost first; empty outside lists. */
  readonly item: readonly number[];
  readonly value: unknown;
}

const BY_NUMBER = new Intl.Collator("en", { numeric: true });

/** The latest result that a run has stored for each step and item, ordered by name, use and item. */
export async function checkpointsOf(target: Target, runId: string): Promise<Checkpoint[]> {
  const record = await requireRun(target, runId);
  const run = await storedRunOf(target, record);
  const { steps } = await readOutcomes(run, record, { isWhole: true });
  const checkpoints: Checkpoint[] = [];
  for (const step of record.layout) {
    const stage = storedName(step);
    const use = record.layout.filter((other) => storedName(other) === stage).indexOf(step) + 1;
    for (const { entry, item } of steps.get(step.id) ?? []) {
      if (entry.done)
        checkpoints.push({ stage, use, item, value: await LazyValue.ofRef(run.store, entry.value as Ref).value() });
    }
  }
  const keyOf = ({ stage, use, item }: Checkpoint): string => `${stage}#${use}|${item.join(".")}`;
  return checkpoints.sort((a, b) => BY_NUMBER.compare(keyOf(a), keyOf(b)));
}
