import { type Context, callback, eachPar, job, stage, task } from "stepline";

export class Transient extends Error {}

/** Like the errors of axios, it holds the request's headers and gives them to `JSON.stringify`. */
export class HttpError extends Error {
  name = "HttpError";
  message = "Status 401";
  config = { headers: { Authorization: "Bearer secret" } };
  toJSON() {
    return { ...this };
  }
}

const fetchRows = stage("fetch", (count: number) => Array.from({ length: count }, (_, index) => index));
const scale = stage("scale", (n: number, { config }: Context<{ factor: number }>) => n * config.factor);
const load = stage("load", (rows: number[], { log, metric }) => {
  log("loading", { rows: rows.length });
  log.warn("retried", { attempts: [{ error: new HttpError() }] });
  metric("rows", rows.length);
  return { total: rows.reduce((sum, row) => sum + row, 0), at: new Date() };
});

export const orders = job(
  "orders",
  fetchRows.pipe(eachPar(2, scale), load.withRetry({ on: [Transient, "Sandbox.Timedout"], initialDelayMs: 3_600_000 })),
);

export const refunds = job(
  "refunds",
  stage("load", (_: unknown, { log }) => {
    log("refunding");
    return new Date();
  }),
);

export const approval = job(
  "approval",
  task<number, number>("price").pipe(callback("approve", () => {}, { timeoutMs: 86_400_000 })),
);
