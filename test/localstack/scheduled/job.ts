import { type Context, job, stage } from "stepline";

const note = stage("note", (_: unknown, { window }: Context) => ({ window, ranAt: Date.now() }));

/** The test gives the app and its Lambdas the same date. */
export default job("nightly", note, { schedule: { cron: "0 0 * * *", since: process.env.SCHEDULE_SINCE } });
