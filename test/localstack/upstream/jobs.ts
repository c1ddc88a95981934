import { job, stage } from "stepline";

const note = stage("note", () => Date.now());

/** Its schedule owes nothing, so that it runs only when the test backfills it. */
export const hourly = job("hourly", note, {
  schedule: { cron: "0 * * * *", timeZone: "Asia/Kolkata", since: "2099-01-01" },
});

/** In January its window is that of the 24 runs of one date in Kolkata. */
export const daily = job("daily", note, {
  schedule: { cron: "30 12 * * *", timeZone: "America/New_York", since: "2026-01-10", after: ["hourly"] },
});
