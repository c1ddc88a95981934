// Tells indices that have no log lines from those that a run does not have.
import { nameOf } from "../../pipeline/site.ts";
import { storedName } from "../../store/layout.ts";
import { isExpired } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import { reconcile, storedRunOf } from "../records.ts";
import { requireIndex } from "../show/extent.ts";
import { readOutcomes } from "../show/outcomes.ts";
import { sizeOf } from "../show/rounds.ts";
import { hasIndices, type Indices } from "../units.ts";

/** Refuses indices that no use of some steps has. It needs no config, and of an expired run it can tell nothing. */
export async function requireIndices(
  target: Target,
  runId: string,
  steps: readonly string[],
  indices: Indices,
): Promise<void> {
  const found = await target.runs.get(runId);
  if (!found || isExpired(found, target.now())) return;
  const record = await reconcile(target, found);
  const run = await storedRunOf(target, record);
  const { instances } = await readOutcomes(run, record, { item: indices });
  const names = steps.flatMap((step) => [step, nameOf(step)]).filter(Boolean);
  const uses = record.layout.filter((use) => names.includes(storedName(use)));
  for (const [depth, index] of indices.entries()) {
    const scopes = [...new Set(uses.flatMap((use) => run.listsAround(use)[depth] ?? []))];
    const begun = scopes
      .flatMap((scope) => instances.get(scope) ?? [])
      .filter(({ outer }) => hasIndices(outer, indices.slice(0, depth)));
    const isRound = scopes.length > 0 && scopes.every((scope) => run.steps.get(scope)?.kind === "loop");
    // What lies in the rounds that were not read is not known.
    if (index === undefined && begun.some(({ read, length }) => sizeOf(read) < length)) return;
    // Where some steps have a list and others a loop, either may have the index.
    if (index !== undefined && begun.every(({ length }) => length <= index))
      requireIndex(record, begun, isRound ? "round" : "item", index);
  }
}
