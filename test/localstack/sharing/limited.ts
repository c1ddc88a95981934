import { eachPar, job, limit, stage } from "stepline";

export const RATE = { calls: 3, perMs: 30_000 };

const stamp = stage("stamp", (_: number) => Date.now(), { limits: [limit("slow", { ...RATE, atOnce: 2 })] });

export const many = job("many", eachPar(4, stamp));
export const one = job("one", stamp);
