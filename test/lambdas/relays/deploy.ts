import { testJob } from "stepline/testing";
import * as jobs from "./jobs.ts";

export const entryOf = (exportName: string) => ({ file: `${import.meta.dirname}/jobs.ts`, exportName });

/** Deploys a job of ./jobs.ts. Its `measured` runs it, and also gives what the run used. */
export async function deploy(name: string, options = {}) {
  const job = await testJob(new Map(Object.entries(jobs)).get(name), { ...options, entry: entryOf(name) });
  return Object.assign(job, {
    async measured(outcome) {
      const ended = await outcome;
      await job.cloud.drain();
      return { ...ended, usage: await job.cloud.usage(ended.executionArn) };
    },
  });
}
