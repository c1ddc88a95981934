// A step in lists and loops has an index for each. People know those of a loop as rounds, and the others as items.
import type { Job } from "../pipeline/job.ts";
import { walk } from "../pipeline/node.ts";
import { listsAround, outline, type Site } from "../pipeline/site.ts";
import type { Unit } from "./detail.ts";

/** An index for each list and loop around a step, outermost first. One that is undefined or missing is left open. */
export type Indices = readonly (number | undefined)[];

/** Whether an item or round has the indices that are not left open. */
export function hasIndices(item: readonly number[], indices: Indices): boolean {
  return indices.every((index, depth) => index === undefined || item[depth] === index);
}

/** What each index of a step counts, given the lists and loops around it. */
export function unitsOf(scopes: readonly Pick<Site, "kind">[]): Unit[] {
  return scopes.map(({ kind }) => (kind === "loop" ? "round" : "item"));
}

/** The units of a step that is known by its key or label. Of several uses, the first with `depth` indices is taken. */
export function unitsIn({ pipeline }: Job, step: string, depth?: number): Unit[] {
  const uses = walk(outline(pipeline.node)).filter(({ key, label }) => key === step || label === step);
  const all = uses.map((use) => unitsOf(listsAround(use as Site)));
  return all.find(({ length }) => length === depth) ?? all.find((units) => units.includes("round")) ?? [];
}

/** Puts a step's rounds and items in the order of its loops and lists. Undefined if it is in too few of either. */
export function indicesByUnit(units: readonly Unit[], given: Readonly<Record<Unit, Indices>>): Indices | undefined {
  const left = { round: [...given.round], item: [...given.item] };
  const indices = units.map((unit) => left[unit].shift());
  if (left.round.length + left.item.length > 0) return undefined;
  return indices.slice(0, indices.findLastIndex(Number.isInteger) + 1);
}

/** The indices of each unit that there is, joined with dots, in the order in which the units first come. */
export function byUnit(indices: readonly (number | string)[], units: readonly Unit[] = []): [Unit, string][] {
  const unitAt = (depth: number): Unit => units[depth] ?? "item";
  return [...new Set(indices.map((_, depth) => unitAt(depth)))].map((unit) => [
    unit,
    indices.filter((_, depth) => unitAt(depth) === unit).join("."),
  ]);
}

/** Some indices in words, such as "item 3.0" or "round 7, item 3". */
export function describeIndices(indices: readonly number[], units?: readonly Unit[]): string {
  return byUnit(indices, units)
    .map((part) => part.join(" "))
    .join(", ");
}
