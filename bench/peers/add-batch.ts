import { idempotent } from "./idempotent.ts";

/** One stage over a batch of items. A resume repeats the whole of a batch that did not finish. */
export const handler = idempotent(async (batch: number[]) => batch.map((n) => n + 1));
