import { type Context, job, runInput, saga, sleepUntil, stage } from "stepline";
import { z } from "zod";
import { API_RETRIES, type Api, request } from "../api.ts";
import { type DatabaseConfig, query } from "../database.ts";

/** What a stack supplies. The database has the tables of schema.sql. */
export interface OrderConfig extends DatabaseConfig {
  payments: Api;
  carrier: Api;
}

const Order = z.object({
  sku: z.string().min(1),
  quantity: z.int().positive(),
  cents: z.int().positive(),
  paymentMethod: z.string().min(1),
  address: z.string().min(1),
  /** A pre-order is paid at once, and shipped at this time. */
  shipAt: z.iso.datetime({ offset: true }).optional(),
});
const Created = z.object({ id: z.string() });

type Order = z.infer<typeof Order>;
type Paid = { chargeId: string; shipAt?: string };

const DAY = 86_400_000;
const DATABASE_RETRY = { maxAttempts: 5, initialDelayMs: 1000 };

// A step that failed may have had its effect, and then has no output to say which. So each step files its effect under
// the run's id, and its undo takes back whatever is filed there, which may be nothing.

const reserve = stage("reserve", async (order: Order, { config, runId }: Context<OrderConfig>) => {
  await query(
    config,
    `with reserved as (insert into reservations values ($1, $2, $3) on conflict do nothing returning *)
     update stock set available = available - quantity from reserved where stock.sku = reserved.sku`,
    [runId, order.sku, order.quantity],
  );
  return order;
});

const restock = stage("restock", async (_: unknown, { config, runId }: Context<OrderConfig>) => {
  await query(
    config,
    `with released as (delete from reservations where reference = $1 returning *)
     update stock set available = available + quantity from released where stock.sku = released.sku`,
    [runId],
  );
});

const charge = stage(
  "charge",
  async ({ cents, paymentMethod, shipAt }: Order, context: Context<OrderConfig>): Promise<Paid> => {
    const body = { reference: context.runId, cents, paymentMethod };
    return { chargeId: Created.parse(await request(context.config.payments, context, "/charges", body)).id, shipAt };
  },
);

const refund = stage("refund", async (_: unknown, context: Context<OrderConfig>) => {
  await request(context.config.payments, context, "/refunds", { reference: context.runId });
});

const ship = stage(
  "ship",
  async ({ chargeId }: Paid, context: Context<OrderConfig>, { order: { sku, quantity, address } }) => {
    const body = { reference: context.runId, sku, quantity, address };
    const shipment = Created.parse(await request(context.config.carrier, context, "/shipments", body));
    return { chargeId, shipmentId: shipment.id };
  },
  { needs: { order: runInput<Order>() } },
);

// The last step needs an undo too: the carrier may have booked a shipment whose answer was lost.
const cancelShipment = stage("cancelShipment", async (_: unknown, context: Context<OrderConfig>) => {
  await request(context.config.carrier, context, "/cancellations", { reference: context.runId });
});

const pipeline = saga(
  reserve
    .withRetry(DATABASE_RETRY)
    .undo(restock.withRetry(DATABASE_RETRY))
    .pipe(
      charge.withRetry(...API_RETRIES).undo(refund.withRetry(...API_RETRIES)),
      sleepUntil(({ shipAt }) => new Date(shipAt ?? 0)),
      ship.withRetry(...API_RETRIES).undo(cancelShipment.withRetry(...API_RETRIES)),
    ),
);

/** Reserves, charges and ships an order, or does none of them. One that has not shipped in 30 days is taken back. */
export default job("order-saga", pipeline, { input: Order, timeoutMs: 30 * DAY });
