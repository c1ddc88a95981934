import { idempotent } from "./idempotent.ts";

/** One stage. */
export const handler = idempotent(async (n: number) => n + 1);
