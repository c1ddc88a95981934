import { range } from "./jobs.ts";

/** A chain of stages that each add 1, run on one number or on each item of a list. */
export interface Work {
  readonly stages: number;
  readonly items?: number;
}

/** The input of some work, with its items in batches if given their size. */
export function inputOf({ items }: Work, batchSize?: number): number | number[] | number[][] {
  if (items === undefined) return 1;
  if (batchSize === undefined) return range(items);
  return range(items / batchSize).map((batch) => range(batchSize).map((offset) => batch * batchSize + offset));
}

/** The output that every contender must give. */
export function outputOf({ stages, items }: Work): number | number[] {
  return items === undefined ? 1 + stages : range(items).map((item) => item + stages);
}
