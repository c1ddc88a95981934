import { job, waitFor } from "stepline";
import { z } from "zod";

const input = z.object({ order: z.string(), shop: z.string() });
const paid = waitFor("paid", {
  key: ({ order }: z.output<typeof input>) => order,
  timeoutMs: 600_000,
  output: z.object({ cents: z.number() }),
});

export const checkout = job("checkout", paid, { input, concurrency: { limit: 1, key: ({ shop }) => shop } });
