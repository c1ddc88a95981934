// 0.1.0 stored fixtures with the first job of each name. The others are edits of it.
import { all, type Context, each, job, pass, stage } from "stepline";

const total = stage("total", (_: unknown, { config }: Context<{ region: string }>) => `total of ${config.region}`);
const [eu, us] = [total.provide({ region: "EU" }), total.provide({ region: "US" })];
const last = stage("last", (value: unknown) => value);

export const regions = job("regions", all({ eu, us }).pipe(last));
export const swapped = job("regions", all({ us, eu }).pipe(last));
export const usOnly = job("regions", all({ us }).pipe(last));

const fetch = stage("fetch", (orders: number[]) => ({ orders }));
const charge = stage("charge", (order: number) => order);
const orders = (name: string, pick: (orders: number[]) => number[]) =>
  job(
    name,
    fetch.pipe(
      pass<{ orders: number[] }>().map(({ orders }) => pick(orders)),
      each(charge),
    ),
  );

export const picked = orders("picked", (all) => all);
export const pickedShifted = orders("picked", (all) => all.slice(1));
export const computed = orders("computed", (all) => all.map((order) => order * 2));
export const computedShifted = orders("computed", (all) => all.map((order) => order * 2).slice(1));
