import { type Context, callback, job, stage, task } from "stepline";
import { z } from "zod";

const Order = z.object({ orderId: z.string(), cents: z.number(), note: z.string().default("") });
type Order = z.infer<typeof Order>;

const price = stage("price", ({ cents, note }: Order) => {
  if (cents < 0) throw new RangeError("A price cannot be negative.");
  return { total: cents * 2, note: note.length > 100 ? note.length : note };
});

export const orders = job("orders", price, { input: Order });

export const follower = job(
  "follower",
  stage("follow", (detail: unknown) => detail),
);

export interface Settings {
  text: string;
  count: number;
  names: string[];
  quoted: string;
}

export const quick = job(
  "quick",
  stage("echo", (n: number, { config }: Context<Settings>) => {
    if (n < 0) throw new RangeError("Too low.");
    return { n, config };
  }),
);

const charge = task<{ cents: number }, { receipt: string }>("charge");
const confirm = callback("confirm", (_: { receipt: string }) => {}, { timeoutMs: 600_000, output: z.boolean() });
const settle = stage("settle", (confirmed: boolean) => {
  if (!confirmed) throw new Error("Declined.");
  return "settled";
});

export const payment = job("payment", charge.pipe(confirm, settle));
