import { connect, type JobClient, type RunOutcome, type Started } from "stepline/client";
import { beforeAll, expect, test } from "vitest";
import before from "./deployed/before.ts";
import { APP, STACK_SUFFIX, untilWaiting } from "./deployed/support.ts";
import { cdkDeploy, clientConfig } from "./harness/index.ts";

const deploy = (CHANGE: string) => cdkDeploy({ app: APP, env: { STACK_SUFFIX, CHANGE } });
let client: JobClient;
let waiting: Started;
let failed: RunOutcome;

async function startAndHold() {
  const started = await client.start(undefined);
  await untilWaiting(started.executionArn);
  return started;
}

async function release(started: Started, amount: number) {
  await client.reply(started.runId, "hold", amount);
  return client.wait(started);
}

beforeAll(async () => {
  await deploy("before");
  client = await connect(before, { stack: `Changing${STACK_SUFFIX}`, ...clientConfig() });
  waiting = await startAndHold();
  failed = await release(await startAndHold(), 13);
  await deploy("after");
});

test("a run that waits through a deploy finishes on the old code, and a new run uses the new", async () => {
  expect(await release(waiting, 1)).toMatchObject({ status: "SUCCEEDED", output: "old 1" });
  expect(await release(await startAndHold(), 1)).toMatchObject({ output: { amount: 100, inserted: true } });
});

test("a failed run resumes on the fixed code with a stage inserted, and its finished stages do not run again", async () => {
  expect(failed).toMatchObject({ status: "FAILED", error: { stage: "c" } });
  // The new a would give 1300, and b makes another stamp at each call.
  const output = { amount: 13, stamp: failed.error?.message, inserted: true };
  expect(await client.resume(failed.runId)).toMatchObject({ status: "SUCCEEDED", output });
});
