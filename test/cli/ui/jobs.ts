// The jobs of the page's tests, which copy this file into a user's folder and edit it there.
import { existsSync } from "node:fs";
import { allPar, callback, eachPar, job, stage, waitFor } from "stepline";
import { z } from "zod";

type Order = { id: string; note: string; currency: string; cents: number | string; customer?: { email: string } };

const FAULTS = [{ currency: "XXQ" }, { cents: "12,50" }, { customer: undefined }];

const fetchOrders = stage.extract("fetchOrders", (_: unknown, { processingDate, log }) => {
  const day = Math.floor(processingDate.getTime() / 86_400_000);
  log.info("Fetched the day's orders", { count: 12 });
  return Array.from({ length: 12 }, (_, index): Order => {
    const customer = { email: `buyer${index}@example.com` };
    const order = { id: `A-${day}-${index}`, note: "Leave at the door. ".repeat(12), currency: "EUR", cents: 1250 };
    return { ...order, customer, ...(index === 7 && !existsSync("healthy") && FAULTS[day % 3]) };
  });
});
const fetchRates = stage.extract("fetchRates", () => ({ EUR: 1.08 }));
const price = stage.transform("price", (order: Order) => {
  // The fix goes here.
  if (order.currency !== "EUR") throw new RangeError(`Order ${order.id} has the unknown currency ${order.currency}`);
  if (typeof order.cents !== "number") throw new SyntaxError(`The amount of order ${order.id} is not a number`);
  return { cents: order.cents, to: (order.customer as { email: string }).email };
});
const publish = stage.load("publish", (priced: unknown[]) => ({ orders: priced.length }));

export const orders = job(
  "orders",
  allPar(fetchOrders, fetchRates)
    .map(([list]) => list)
    .pipe(eachPar(4, price), publish),
  { schedule: { cron: "0 6 * * *" } },
);

export const refunds = job(
  "refunds",
  stage("review", (refund: { id: string }) => refund).pipe(
    callback("approve", () => {}, { timeoutMs: 3_600_000, output: z.boolean() }),
    waitFor("paid", { timeoutMs: 3_600_000 }),
  ),
  { input: z.object({ id: z.string() }) },
);

const resize = stage("resize", (name: string, { log }) => {
  if (name.endsWith("7.png") && !existsSync("healthy")) throw new Error(`${name} is truncated`);
  if (!name.endsWith(".png")) {
    log.warn(name);
    throw Object.assign(new Error(name), { name });
  }
  return name;
});

export const thumbnails = job(
  "thumbnails",
  stage("listImages", (also: string[] = []) => [
    ...also,
    ...Array.from({ length: 120 }, (_, index) => `photo-${index}.png`),
  ]).pipe(eachPar(8, resize, { tolerate: { percent: 50 } })),
);
