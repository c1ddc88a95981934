// Refuses a round or an item that a run does not have, and says which it has.
import type { RunRecord } from "../../store/runs.ts";
import type { Unit } from "../detail.ts";
import { Refusal } from "../refusal.ts";
import type { ListInstance } from "./outcomes.ts";

/** Refuses an index that none of some loops, or for an item none of some lists, has come to. */
export function requireIndex(
  { runId }: RunRecord,
  instances: readonly ListInstance[],
  unit: Unit,
  index: number,
): void {
  const scope = unit === "round" ? "loop" : "list";
  const begun = instances.filter(({ entry }) => entry.kind === scope);
  const most = begun.reduce((longest, { length }) => Math.max(longest, length), 0);
  if (index < most) return;
  const range = most > 1 ? `${unit}s 0 to ${most - 1}` : most > 0 ? `only ${unit} 0` : `no ${unit}s`;
  const why =
    begun.length > 0 ? `its ${begun.length > 1 ? "longest " : ""}${scope} has ${range}` : `it has begun no ${scope}`;
  throw new Refusal("InvalidInput", `Run "${runId}" has no ${unit} ${index}: ${why}.`);
}
