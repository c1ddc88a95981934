import { type Context, job, stage } from "stepline";

const note = stage("note", (_: unknown, { window }: Context) => ({ window, ranAt: Date.now() }));

/** Its times are 00:30, 06:30, 12:30 and 18:30 in UTC, so that none meets an end of the report's window. */
export const orders = job("orders", note, {
  schedule: { cron: "0 0,6,12,18 * * *", timeZone: "Asia/Kolkata", since: "2026-03-01" },
});

export const customers = job("customers", note, { schedule: { cron: "0 6 * * *", since: "2026-03-01" } });

export const report = job("report", note, {
  schedule: { cron: "0 6 * * *", since: "2026-03-02", after: ["orders", "customers"] },
});
