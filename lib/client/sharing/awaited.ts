// The signals and replies that a run is waiting for.
import { namedSteps } from "../../pipeline/job.ts";
import { stepKindOf } from "../../pipeline/kinds.ts";
import { type CallEntry, entryKey } from "../../store/entries.ts";
import { executionOf, type Term } from "../../store/epochs.ts";
import { storedName } from "../../store/layout.ts";
import type { RunRecord } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import type { Wait } from "../detail.ts";
import { storedRunOf } from "../records.ts";
import { isCutOff } from "../show/sagas.ts";

const MOST_WAITS_SHOWN = 10;

/** The first few entries of one kind of step that began in the run's execution, and that `waitOf` takes for waits. */
async function awaited(
  target: Target,
  record: RunRecord,
  kind: "callback" | "waitFor",
  waitOf: (name: string, entry: CallEntry) => Wait | undefined,
): Promise<Wait[]> {
  const steps = [...namedSteps(target.job.pipeline.node).values()].filter((step) => stepKindOf(step) === kind);
  if (steps.length === 0) return [];
  const run = await storedRunOf(target, record);
  const waits: Wait[] = [];
  for (const step of record.layout.filter((each) => steps.some(({ name }) => name === storedName(each)))) {
    for await (const { entry, path } of run.store.entries(entryKey(step.id, []))) {
      const { item = [], term } = entry as CallEntry;
      const wait = waitOf(storedName(step), entry as CallEntry);
      if (!wait || executionOf(term as Term) !== record.executions) continue;
      if (await isCutOff(run, step, path, entry)) continue;
      waits.push({ ...wait, ...(item.length > 0 && { item }) });
      if (waits.length === MOST_WAITS_SHOWN) return waits;
    }
  }
  return waits;
}

/** The first few signals that a run is waiting for, with any key or with `only` one. An outcome's entry has no key. */
export function signalsAwaited(target: Target, record: RunRecord, only?: string): Promise<Wait[]> {
  return awaited(target, record, "waitFor", (name, { signalKey: key }) =>
    key !== undefined && key === (only ?? key) ? { kind: "signal", name, key } : undefined,
  );
}

/** The first few callbacks that a run is waiting at. */
export function repliesAwaited(target: Target, record: RunRecord): Promise<Wait[]> {
  return awaited(target, record, "callback", (name, { token, done, failure }) =>
    token !== undefined && !done && !failure ? { kind: "reply", name } : undefined,
  );
}
