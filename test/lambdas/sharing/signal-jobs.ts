import { allPar, callback, eachPar, job, stage, waitFor } from "stepline";
import { z } from "zod";

export const HOUR_MS = 3_600_000;
const payment = z.object({ cents: z.coerce.number().positive(), at: z.date().optional() });
const key = (id: string) => id;

const place = stage("place", (id: string) => id);
const ship = stage("ship", (paid: unknown) => paid);
const paid = waitFor("paid", { key, timeoutMs: HOUR_MS, output: payment });
const settled = waitFor("settled", { key, timeoutMs: HOUR_MS, renamedFrom: "paid" });
const approve = callback<string, string>("approve", () => {}, { timeoutMs: HOUR_MS });

export const order = job("order", place.pipe(paid, ship));
export const renamed = job("order", place.pipe(settled, ship));
export const prepaid = job("order", place.pipe(ship));
export const batch = job(
  "batch",
  allPar(
    eachPar(
      3,
      paid.onFailure((error) => error.name),
    ),
    waitFor("closed", { timeoutMs: 2 * HOUR_MS }),
  ),
);
export const approvals = job("approvals", place.map((id) => [id, id]).pipe(eachPar(2, approve)));
export const twice = job("twice", place.pipe(approve, approve));
export const once = job("once", place.pipe(approve));
