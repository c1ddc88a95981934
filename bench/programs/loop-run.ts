// Runs a loop of one stage on the embedded cloud, failing just before its end, and then resumes it.
import { deepStrictEqual, strictEqual } from "node:assert";
import { testJob } from "stepline/testing";
import type { Usage } from "../../lib/client/prices.ts";
import { answer, importJob } from "../harness/program.ts";

/** A loop's run and its resume. */
export interface LoopRun {
  readonly wallMs: number;
  readonly resumeMs: number;
  /** Of the run and the resume together. */
  readonly usage: Usage;
  /** The heap of the stage's Lambda in its last round before the failure. */
  readonly heapMiB: number;
}

await answer(async ({ file, rounds }: { file: string; rounds: number }): Promise<LoopRun> => {
  const job = await testJob(await importJob(file));
  // This leaves each function with one warm sandbox.
  await job.run([0, 2]);
  const start = performance.now();
  const failed = await job.run([0, rounds]);
  const wallMs = performance.now() - start;
  strictEqual(failed.status, "FAILED");
  const resumed = await job.resume(failed.runId);
  const resumeMs = performance.now() - start - wallMs;
  deepStrictEqual(resumed.output, [rounds, rounds]);
  const [first, second] = [await job.cloud.usage(failed.executionArn), await job.cloud.usage(resumed.executionArn)];
  const usage = Object.fromEntries(Object.entries(first).map(([name, n]) => [name, n + second[name as keyof Usage]]));
  await job.close();
  return { wallMs, resumeMs, usage: usage as unknown as Usage, heapMiB: Number(failed.error?.message) };
});
