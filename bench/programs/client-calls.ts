// Times every call of the client on one job, each once.
import { strictEqual } from "node:assert";
import { readFileSync } from "node:fs";
import { renderReport } from "stepline/client";
import { testJob } from "stepline/testing";
import { type Sample, timeCall } from "../harness/measure.ts";
import { answer, importJob } from "../harness/program.ts";
import { SCHEDULE } from "../harness/shapes.ts";

/** The files of a shape. */
export interface ShapeFiles {
  readonly job: string;
  readonly waiting: string;
  readonly input: string;
}

/** What each call took, and the events in the run's longest history. */
export interface ClientCalls {
  readonly samples: Record<string, Sample>;
  readonly largestHistory: number;
}

const samples: Record<string, Sample> = {};

async function timed<Result>(name: string, call: () => Promise<Result>): Promise<Result> {
  let result!: Result;
  samples[name] = await timeCall(async () => (result = await call()));
  return result;
}

await answer(async (files: ShapeFiles): Promise<ClientCalls> => {
  const input = JSON.parse(readFileSync(files.input, "utf8"));
  const definition = await importJob(files.job);
  const job = await timed("testJob", () => testJob(definition));
  const { runId, executionArn, status } = await timed("run", () => job.run(input));
  strictEqual(status, "SUCCEEDED");
  await timed("runs", () => job.runs());
  const detail = await timed("show", () => job.show(runId));
  await timed("output", () => job.output(runId));
  const usage = await timed("usage", () => job.usage(executionArn));
  await timed("renderReport", () => renderReport(definition, detail, { usage: [usage] }));
  strictEqual((await timed("catchUp", () => job.catchUp({ now: new Date(SCHEDULE.now) }))).succeeded, 1);
  const dates = { start: SCHEDULE.earlier, end: SCHEDULE.earlier };
  strictEqual((await timed("backfill", () => job.backfill(dates))).succeeded, 1);
  const { largestHistory } = await job.cloud.usage(executionArn);
  await job.close();

  const waiting = await testJob(await importJob(files.waiting));
  const started = await timed("start", () => waiting.start(input));
  await waiting.called("approve");
  await timed("stop", () => waiting.stop(started.runId));
  await timed("wait", () => waiting.wait(started));
  const resumed = waiting.resume(started.runId);
  await timed("resume", () => waiting.called("approve", 2));
  await timed("reply", () => waiting.reply(started.runId, "approve", input));
  strictEqual((await resumed).status, "SUCCEEDED");
  await waiting.close();
  return { samples, largestHistory };
});
