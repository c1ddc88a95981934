// The finished work that a resume would set aside, to do it again.
import { has } from "../pipeline/kinds.ts";
import { type Amendments, isFinished, requiredEpoch } from "../store/amendments.ts";
import type { RunRecord } from "../store/runs.ts";
import type { Target } from "./deployment.ts";
import { storedRunOf } from "./records.ts";

/** By a step's stored id, how many of its results count now, and would not under the amendments of the next execution. */
export async function countSetAside(target: Target, record: RunRecord, next: Amendments): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  const amended = Object.values(next.steps).flatMap((steps) => Object.values(steps));
  if (!amended.some(({ generation = 0 }) => generation > record.executions)) return counts;
  const root = await (await storedRunOf(target, record)).root();
  await root.visit(
    (item, steps) => {
      for (const { id } of steps.filter((step) => has(step, "named"))) {
        const entry = item.finished(id);
        if (entry && !isFinished(entry, requiredEpoch(next, id, item.path, [])))
          counts.set(id, (counts.get(id) ?? 0) + 1);
      }
    },
    (holder, list) => holder.current(list),
  );
  return counts;
}
