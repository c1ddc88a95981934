import { idempotent } from "./idempotent.ts";

/** The stage that joins two branches. */
export const handler = idempotent(async ([a, b]: [number, number]) => a + b);
