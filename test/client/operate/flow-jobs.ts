import { job, paginate, runInput, saga, stage } from "stepline";

const PADDING = "x".repeat(300);
type Order = { failAt?: number };

const rates = stage("rates", (_: Order) => ({ eur: 2 }));
const fetchPage = stage("fetch", ({ at }: { at: number }) => ({
  page: { at, PADDING },
  next: at < 2 ? { at: at + 1 } : undefined,
}));
const store = stage(
  "store",
  ({ at }: { at: number }, { idempotencyKey }, { rates, order }) => {
    if (at === order.failAt) throw new Error(idempotencyKey);
    return { price: at * rates.eur, idempotencyKey };
  },
  { needs: { rates, order: runInput<Order>() } },
);

export const paged = job("paged", rates.map(() => ({ at: 0 })).pipe(paginate(fetchPage, store)));

const refund = stage("refund", (_: object, { idempotencyKey }) => idempotencyKey);
const charge = stage("charge", (_: object, { idempotencyKey }) => ({ idempotencyKey, PADDING }));
const ship = stage("ship", (_: object, { idempotencyKey }) => Promise.reject(new Error(idempotencyKey)));

export const undone = job("undone", saga(charge.undo(refund).pipe(ship)));
