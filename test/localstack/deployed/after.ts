// The job of before.ts, after a change: a and b hand over another shape, c is fixed, and a stage comes before it.
import { randomUUID } from "node:crypto";
import { callback, job, stage } from "stepline";
import { z } from "zod";

type Stamped = { amount: number; stamp: string };

const hold = callback("hold", () => {}, { timeoutMs: 600_000, output: z.number() });
const a = stage("a", (n: number) => [n * 100] as const);
const b = stage("b", ([amount]: readonly [number]): Stamped => ({ amount, stamp: randomUUID() }));
const inserted = stage("inserted", (stamped: Stamped) => ({ ...stamped, inserted: true }));
const c = stage("c", (value: Stamped & { inserted: boolean }) => value);

export default job("changing", hold.pipe(a, b, inserted, c));
