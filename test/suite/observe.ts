// Runs a job in one venue, and reports what must be the same in all of them.
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { expect } from "vitest";
import { COUNTED, callsInProcess, REPLY, tasks } from "./stages.ts";

function observation({ output, error }, called: readonly string[]) {
  const counts = COUNTED.map((name) => [name, called.filter((other) => other === name).length]);
  const calls = Object.fromEntries(counts.filter(([, count]) => count));
  return error
    ? { error: { name: error.name, message: error.message, stage: error.stage, item: error.item }, calls }
    : { output, calls };
}

const failAsStageError = {
  async: true,
  wrap: (run) =>
    run().then(
      (output) => ({ output }),
      (error) => ({ error }),
    ),
};

export async function inProcess(job, input) {
  const runId = randomUUID();
  const called = [];
  callsInProcess.set(runId, called);
  const replies = { approval: () => REPLY, ignored: () => new Promise(() => {}) };
  const outcome = await job.pipeline.compile(failAsStageError)(input, {
    runId,
    tasks,
    replies,
    signals: { go: () => REPLY },
  });
  callsInProcess.delete(runId);
  return observation(outcome, called);
}

/** Runs through a client, answering `approval` whenever it waits, and `go` at once. `calledIn` lists the calls of a run. */
export async function deployed(client, input, calledIn: (runId: string) => Promise<string[]>) {
  const started = await client.start(input);
  let ended = false;
  const outcome = client.wait(started).finally(() => {
    ended = true;
  });
  const uses = (step: string) => client.target.job.pipeline.stages.some(({ name }) => name === step);
  if (uses("go")) await client.signal("go", started.runId, REPLY);
  while (!ended && uses("approval")) {
    await client.reply(started.runId, "approval", REPLY).catch((error) => expect(error.code).toBe("ReplyRefused"));
    await Promise.race([setTimeout(50), outcome]);
  }
  return observation(await outcome, await calledIn(started.runId));
}

/** The names of the counted calls that a `TestJob` has seen in one run. */
export function callsOf(job, runId: string): string[] {
  const steps = new Set(job.target.job.pipeline.stages.map(({ name }) => name));
  return COUNTED.filter((name) => steps.has(name)).flatMap((name) =>
    job
      .calls(name)
      .filter((call) => call.runId === runId)
      .map(() => name),
  );
}

export function embedded(job, input) {
  return deployed(job, input, async (runId) => {
    await job.cloud.drain();
    return callsOf(job, runId);
  });
}

/** Checks an observation against a case of the suite. */
export function expectCase(observed, { output, error, calls = {} }): void {
  const failure = error && { item: undefined, ...error, message: expect.stringMatching(error.message) };
  expect(observed).toStrictEqual(error ? { error: failure, calls } : { output, calls });
}
