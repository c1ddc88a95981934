import { randomUUID } from "node:crypto";
import { callback, job, stage } from "stepline";
import { z } from "zod";

const hold = callback("hold", () => {}, { timeoutMs: 600_000, output: z.number() });
const a = stage("a", (n: number) => ({ amount: n }));
const b = stage("b", ({ amount }: { amount: number }) => ({ amount, stamp: randomUUID() }));
const c = stage("c", ({ amount, stamp }: { amount: number; stamp: string }) => {
  if (amount === 13) throw new Error(stamp);
  return `old ${amount}`;
});

export default job("changing", hold.pipe(a, b, c));
