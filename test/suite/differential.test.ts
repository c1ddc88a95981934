// `PIPELINES` and `SEED` choose the batch: see `npm run test:differential`.
import { testJob } from "stepline/testing";
import { expect, test } from "vitest";
import { embedded, inProcess } from "./observe.ts";
import { randomCases, writeJobs } from "./random.ts";
import { tasks } from "./stages.ts";

const cases = randomCases({ seed: Number(process.env.SEED ?? 1), count: Number(process.env.PIPELINES ?? 60) });

// Most pipelines share a deployment. Every tenth is a job by itself, so that it meets the first and last states.
const PER_TEST = 10;
const batches = Array.from({ length: Math.ceil(cases.length / PER_TEST) }, (_, index) => index * PER_TEST);

test.for(batches)("random pipelines from %i on agree in process and embedded", async (start) => {
  const [alone, ...shared] = cases.slice(start, start + PER_TEST);
  using module = writeJobs([[alone.spec], shared.map(({ spec }) => spec)]);
  const { random0, random1 } = await import(module.file);
  await using first = await testJob(random0, { tasks, entry: module.file });
  expect(await embedded(first, alone.input), JSON.stringify(alone)).toStrictEqual(
    await inProcess(random0, alone.input),
  );
  const second = await first.redeploy(random1, { entry: module.file });
  for (const [index, one] of shared.entries()) {
    const input = [index, one.input];
    expect(await embedded(second, input), JSON.stringify(one)).toStrictEqual(await inProcess(random1, input));
  }
});
