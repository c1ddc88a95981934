// Says which rounds or items a run has, for the refusal of one that it does not have.
import type { RunRecord } from "../../store/runs.ts";
import type { Unit } from "../detail.ts";
import { Refusal } from "../refusal.ts";
import type { ListInstance } from "./outcomes.ts";

/** How far some lists or loops have come, in words. Undefined if none has begun. */
export function extentOf(begun: readonly ListInstance[], unit: Unit): string | undefined {
  if (begun.length === 0) return undefined;
  const most = begun.reduce((longest, { length }) => Math.max(longest, length), 0);
  const range = most > 1 ? `${unit}s 0 to ${most - 1}` : most > 0 ? `only ${unit} 0` : `no ${unit}s`;
  return `its ${begun.length > 1 ? "longest " : ""}${unit === "round" ? "loop" : "list"} has ${range}`;
}

/** Refuses a round that none of a run's loops has come to. */
export function requireRound({ runId }: RunRecord, instances: readonly ListInstance[], round: number): void {
  const loops = instances.filter(({ entry }) => entry.kind === "loop");
  if (loops.some(({ length }) => round < length)) return;
  const why = extentOf(loops, "round") ?? "it has begun no loop";
  throw new Refusal("InvalidInput", `Run "${runId}" has no round ${round}: ${why}.`);
}
