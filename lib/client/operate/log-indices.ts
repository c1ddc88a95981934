// Tells indices that have no log lines from those that a run does not have.
import { isExpired, type RunRecord } from "../../store/runs.ts";
import type { StoredRun } from "../../store/stored-run.ts";
import type { Target } from "../deployment.ts";
import type { Unit } from "../detail.ts";
import { reconcile, storedRunOf } from "../records.ts";
import { Refusal } from "../refusal.ts";
import { extentOf } from "../show/extent.ts";
import { type ListInstance, readOutcomes } from "../show/outcomes.ts";
import { sizeOf } from "../show/rounds.ts";
import { describeIndices, hasIndices, type Indices } from "../units.ts";
import { askedUses, type LogFilter, type Use } from "./log-filter.ts";

/** The first index that the lists or loops at its depth have not come to. */
interface Miss {
  readonly depth: number;
  readonly unit: Unit;
  readonly begun: readonly ListInstance[];
  /** The indices up to that one, in words. */
  readonly label: string;
}

async function missOf(run: StoredRun, record: RunRecord, use: Use, indices: Indices): Promise<Miss | undefined> {
  const { instances } = await readOutcomes(run, record, { item: indices });
  for (const [depth, index] of indices.entries()) {
    const all = instances.get(use.lists[depth] as string) ?? [];
    const begun = all.filter(({ outer }) => hasIndices(outer, indices.slice(0, depth)));
    // What lies in the rounds that were not read is not known.
    if (index === undefined && begun.some(({ read, length }) => sizeOf(read) < length)) return undefined;
    if (index === undefined || begun.some(({ length }) => index < length)) continue;
    return { depth, unit: use.units[depth] as Unit, begun, label: labelOf(indices.slice(0, depth + 1), use.units) };
  }
  return undefined;
}

function labelOf(indices: Indices, units: readonly Unit[]): string {
  const isGiven = (_: unknown, depth: number): boolean => indices[depth] !== undefined;
  return describeIndices(indices.filter(isGiven) as number[], units.filter(isGiven));
}

function tooShallow({ step, item = [], round = [] }: LogFilter, uses: readonly Use[]): string {
  const [items, rounds] = [[item].flat(), [round].flat()];
  const label = labelOf([...rounds, ...items], [...rounds.map((): Unit => "round"), ...items.map((): Unit => "item")]);
  if (rounds.length > 0 && !uses.some(({ units }) => units.includes("round"))) return `${label}: it has no loop`;
  if (rounds.length > 0) return `${label}: no step is in that many loops and lists`;
  const depth = Math.max(0, ...uses.map(({ lists }) => lists.length));
  const scopes = ["no list or loop", "only one list or loop"][depth] ?? `only ${depth} lists or loops`;
  return `${label}: ${step === undefined ? "its deepest step" : `"${step}"`} is in ${scopes}`;
}

function tooShort(misses: readonly Miss[]): string {
  const { unit, label } = misses.reduce((deepest, miss) => (miss.depth > deepest.depth ? miss : deepest));
  const alike = misses.filter((miss) => miss.label === label);
  // Each miss has read the run anew, and steps in one list find the same instances.
  const begun = new Map(alike.flatMap(({ begun }) => begun.map((one) => [`${one.outer} ${one.length}`, one] as const)));
  const why = extentOf([...begun.values()], unit) ?? `that ${unit === "round" ? "loop" : "list"} has not begun`;
  return `${label}: ${why}`;
}

/** Refuses indices that no step that a filter names has. It needs no config, and of an expired run it can tell nothing. */
export async function requireIndices(target: Target, runId: string, filter: LogFilter): Promise<void> {
  const found = await target.runs.get(runId);
  if (!found || isExpired(found, target.now())) return;
  const record = await reconcile(target, found);
  const run = await storedRunOf(target, record);
  const uses = askedUses(target, record, filter, run.amendments.aliases);
  const misses: Miss[] = [];
  for (const use of new Map(uses.map((one) => [one.lists.join(), one])).values()) {
    if (!use.indices) continue;
    const miss = await missOf(run, record, use, use.indices);
    if (!miss) return;
    misses.push(miss);
  }
  if (uses.length === 0) return;
  const lack = misses.length > 0 ? tooShort(misses) : tooShallow(filter, uses);
  throw new Refusal("InvalidInput", `Run "${runId}" has no ${lack}.`);
}
