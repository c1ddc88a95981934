import { type TestJob, testJob } from "stepline/testing";
import { beforeAll, describe, expect, test } from "vitest";
import orderSaga from "../../examples/order-saga/job.ts";
import { type Database, resetTo, rowsOf } from "./services/database.ts";
import { arnOf, listen, serveSecrets } from "./services/http.ts";
import { Ledger } from "./services/ledger.ts";

const DAY = 86_400_000;
const COMPLETE = { taken: 2, charges: 1, shipments: 1 };
const UNDONE = { taken: 0, charges: 0, shipments: 0 };

/** The saga's cases. Those that take longer run only if `thorough`. */
export function describeOrderSaga(database: Database, { thorough }: { thorough: boolean }) {
  describe("order-saga", () => {
    const payments = new Ledger("pay-token", "/charges", "/refunds");
    const carrier = new Ledger("ship-token", "/shipments", "/cancellations");
    let orders: TestJob;

    beforeAll(async () => {
      await resetTo(database, "order-saga");
      const secrets = await serveSecrets({ payments: "pay-token", carrier: "ship-token", database: database.url });
      const [paymentsApi, carrierApi] = await Promise.all([listen(payments.app), listen(carrier.app)]);
      const config = {
        databaseSecretArn: arnOf("database"),
        payments: { url: paymentsApi.url, secretArn: arnOf("payments") },
        carrier: { url: carrierApi.url, secretArn: arnOf("carrier") },
      };
      orders = await testJob(orderSaga, { config, environment: secrets.environment });
      return () => orders.close().finally(() => [secrets, paymentsApi, carrierApi].map((server) => server.close()));
    });

    /** Each order is for a product of its own, of which there are five. */
    async function order(runId: string, changes = {}) {
      await rowsOf(database, `insert into stock values ('${runId}', 5)`);
      const input = { sku: runId, quantity: 2, cents: 4200, paymentMethod: "pm_1", address: "1 Main St", ...changes };
      return orders.run(input as never, { runId });
    }

    async function effectsOf(runId: string) {
      const [{ available }] = await rowsOf(database, `select available from stock where sku = '${runId}'`);
      return {
        taken: 5 - available,
        charges: payments.liveFor(runId).length,
        shipments: carrier.liveFor(runId).length,
      };
    }

    test("an order that the carrier refuses is taken back, and a resume charges it anew", async () => {
      carrier.refusing.add("/shipments");
      expect((await order("refused")).error).toMatchObject({ name: "Rejected", stage: "ship" });
      expect(await effectsOf("refused")).toEqual(UNDONE);

      carrier.refusing.clear();
      expect((await orders.resume("refused")).output).toEqual({ chargeId: "/charges/2", shipmentId: "/shipments/1" });
      expect(await effectsOf("refused")).toEqual(COMPLETE);
      expect(carrier.bookings).toMatchObject([{ sku: "refused", quantity: 2, address: "1 Main St" }]);
    });

    if (!thorough) return;

    test("an order for more than there is charges nothing", async () => {
      expect((await order("greedy", { quantity: 6 })).error?.message).toContain("in_stock");
      expect(await effectsOf("greedy")).toEqual(UNDONE);
    });

    test("steps that die after their effect have it once", async () => {
      for (const step of ["reserve", "charge", "ship"]) orders.inject(step, "crash", { afterEffect: true });
      expect((await order("shaky")).status).toBe("SUCCEEDED");
      expect(await effectsOf("shaky")).toEqual(COMPLETE);
    });

    test("a shipment whose answer never arrives is cancelled", async () => {
      orders.inject("ship", "crash", { afterEffect: true, times: 5 });
      expect((await order("lost")).error?.stage).toBe("ship");
      expect(carrier.bookings.at(-1)).toMatchObject({ reference: "lost" });
      expect(await effectsOf("lost")).toEqual(UNDONE);
    });

    test("after a refund has failed, a resume refunds before it charges again", async () => {
      carrier.refusing.add("/shipments");
      payments.refusing.add("/refunds");
      expect((await order("owed")).error).toMatchObject({ name: "UndoFailed", stage: "refund" });
      expect(await effectsOf("owed")).toEqual({ taken: 2, charges: 1, shipments: 0 });

      for (const ledger of [payments, carrier]) ledger.refusing.clear();
      expect((await orders.resume("owed")).status).toBe("SUCCEEDED");
      expect(await effectsOf("owed")).toEqual(COMPLETE);
    });

    test("a pre-order ships on its day, unless that is more than 30 days away", async () => {
      const inDays = (days: number) => new Date(orders.clock.now() + days * DAY);
      const shipAt = inDays(10);
      expect((await order("soon", { shipAt: shipAt.toISOString() })).status).toBe("SUCCEEDED");
      expect(orders.clock.now()).toBeGreaterThanOrEqual(shipAt.getTime());

      expect((await order("late", { shipAt: inDays(40).toISOString() })).status).toBe("TIMED_OUT");
      expect(payments.bookings.at(-1)).toMatchObject({ reference: "late" });
      expect(await effectsOf("late")).toEqual(UNDONE);
    });
  });
}
