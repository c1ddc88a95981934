// Times warm runs of a job through stepline/testing.
import { deepStrictEqual } from "node:assert";
import { testJob } from "stepline/testing";
import { medianOf, type Sample, timeCall } from "../harness/measure.ts";
import { answer, importJob } from "../harness/program.ts";
import { inputOf, outputOf, type Work } from "../harness/work.ts";

await answer(
  async ({ file, work, warmUps, samples }: { file: string; work: Work; warmUps: number; samples: number }) => {
    const job = await testJob(await importJob(file));
    const taken: Sample[] = [];
    for (let run = 0; run < warmUps + samples; run++) {
      let output: unknown;
      taken.push(await timeCall(async () => ({ output } = await job.run(inputOf(work)))));
      deepStrictEqual(output, outputOf(work));
    }
    await job.close();
    return medianOf(taken.slice(warmUps));
  },
);
