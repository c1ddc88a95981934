import { range } from "./jobs.ts";

/** A chain of stages that each add 1, run on one number or on each item of a list. */
export interface Work {
  readonly stages: number;
  readonly items?: number;
}

/** The input of some work. */
export function inputOf({ items }: Work): number | number[] {
  return items === undefined ? 1 : range(items);
}

/** The output that every contender must give. */
export function outputOf({ stages, items }: Work): number | number[] {
  return items === undefined ? 1 + stages : range(items).map((item) => item + stages);
}
