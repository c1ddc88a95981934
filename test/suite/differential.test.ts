// `PIPELINES` and `SEED` choose the batch: see `npm run test:differential`.
import { testJob } from "stepline/testing";
import { expect, test } from "vitest";
import { barrier } from "../lambdas/lists/harness.ts";
import { embedded, inProcess } from "./observe.ts";
import { randomCases, writeJobs } from "./random.ts";
import { gauge, tasks, unfinished } from "./stages.ts";

const cases = randomCases({
  seed: Number(process.env.SEED ?? 1),
  count: Number(process.env.PIPELINES ?? 60),
  shares: true,
});

// Most pipelines share a deployment. Every tenth is a job by itself, so that it meets the first and last states.
const PER_TEST = 10;
const batches = Array.from({ length: Math.ceil(cases.length / PER_TEST) }, (_, index) => index * PER_TEST);

async function withPeak(observe: () => Promise<object>) {
  unfinished.now = unfinished.peak = 0;
  return [await observe(), unfinished.peak];
}

async function compare(deployed, job, input, one): Promise<void> {
  const [expected, localPeak] = await withPeak(() => inProcess(job, input));
  if (localPeak > 0) {
    // The first items wait for each other, or a quick one could end before the last of them began.
    const full = barrier(localPeak);
    deployed.replace("enter", (n) => full(gauge(1, n))).replace("leave", (n) => gauge(-1, n));
  }
  const [observed, peak] = await withPeak(() => embedded(deployed, input));
  const ahead = (one.spec[0] === "list" && one.spec.at(-1).ahead) || 0;
  expect(observed, JSON.stringify(one)).toStrictEqual(expected);
  expect(peak, JSON.stringify(one)).toBeGreaterThanOrEqual(localPeak);
  expect(peak, JSON.stringify(one)).toBeLessThanOrEqual(localPeak + ahead);
}

/** Compares some pipelines in one job, or in two if one state machine has no room for them. */
async function compareTogether(earlier, some): Promise<void> {
  using module = writeJobs([some.map(({ spec }) => spec)]);
  const { random0 } = await import(module.file);
  const deployed = await earlier.redeploy(random0, { entry: module.file }).catch((error) => {
    if (some.length < 4 || !error.message.includes("the limit is 1 MB")) throw error;
  });
  if (deployed) for (const [index, one] of some.entries()) await compare(deployed, random0, [index, one.input], one);
  else
    for (const half of [some.slice(0, some.length >> 1), some.slice(some.length >> 1)])
      await compareTogether(earlier, half);
}

test.for(batches)("random pipelines from %i on agree in process and embedded", async (start) => {
  const [alone, ...shared] = cases.slice(start, start + PER_TEST);
  using module = writeJobs([[alone.spec]]);
  const { random0 } = await import(module.file);
  await using first = await testJob(random0, { tasks, entry: module.file });
  await compare(first, random0, alone.input, alone);
  await compareTogether(first, shared);
});
