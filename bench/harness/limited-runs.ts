// Runs work that waits for a rate on the embedded cloud, in real time, against a server that enforces the rate.
import { dirname, join } from "node:path";
import { loadJobs } from "../../lib/bundle/index.ts";
import type { Usage } from "../../lib/client/prices.ts";
import { startCloud } from "../../lib/local/cloud/index.ts";
import { deployLocally } from "../../lib/local/deploy.ts";
import type { Job } from "../../lib/pipeline/job.ts";
import { strictApi, utilization } from "../../test/lambdas/sharing/api.ts";
import { range } from "./jobs.ts";

/** Some runs that start together. */
export interface LimitedWork {
  readonly callsPerSecond: number;
  /** How long the server takes to answer. */
  readonly callMs: number;
  readonly runs: number;
  /** The length of each run's list. Without one, a run is a single call. */
  readonly items?: number;
}

/** What they came to. */
export interface LimitedRuns {
  readonly used: number;
  readonly refused: number;
  readonly wallMs: number;
  readonly usages: readonly Usage[];
}

/** Runs the job in a file. */
export async function runLimited(file: string, work: LimitedWork): Promise<LimitedRuns> {
  const rate = { calls: work.callsPerSecond, perMs: 1000 };
  // Not a `testJob`: on virtual time, a Lambda does not prepare a call ahead of its place, as a deployed one does.
  const cloud = await startCloud({ onLog: () => {} });
  const job = await deployLocally(cloud, (await loadJobs(file)).jobs[0] as Job<unknown>, {
    entry: file,
    bundleDir: join(dirname(file), "bundles"),
  });
  const api = await strictApi(rate);
  const url = `${api.url}/${work.callMs}`;
  const input = work.items === undefined ? url : range(work.items).map((item) => `${url}?${item}`);
  const start = performance.now();
  const outcomes = await Promise.all(range(work.runs).map(() => job.run(input)));
  const wallMs = performance.now() - start;
  const failed = outcomes.find(({ status }) => status !== "SUCCEEDED");
  if (failed) throw new Error(`A run did not succeed: ${JSON.stringify(failed)}`);
  const usages = await Promise.all(outcomes.map(({ executionArn }) => cloud.usage(executionArn)));
  api.close();
  await cloud.close();
  return { used: utilization(api.traffic.arrivals, rate), refused: api.traffic.refused, wallMs, usages };
}
