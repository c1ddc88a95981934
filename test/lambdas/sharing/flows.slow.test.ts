import { faults, testJob } from "stepline/testing";
import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { flows, HOUR_MS, many, polling, turns } from "./flow-jobs.ts";
import { isLedgerWrite } from "./harness.ts";

const client = await testJob(flows);
afterAll(() => client.close());
beforeEach(() => {
  for (const step of ["take", "work"]) client.restore(step);
  client.clock.advance(2 * HOUR_MS);
});

const start = (shape: string, runId?: string) => client.start({ shape }, { runId });
const waits = (on, runId: string, wait: object) =>
  vi.waitFor(async () => expect((await on.show(runId)).waitingFor).toMatchObject([wait]), {
    timeout: 20_000,
    interval: 200,
  });

test("a stage in a loop looks for its place less often the longer it waits", async () => {
  let writes = 0;
  // The holder cannot give its place back, so it has it for ten minutes.
  client.intercept.request = (request, proceed) =>
    isLedgerWrite(request) && writes++ > 0 ? Promise.reject(faults.aws("ValidationException", 400)) : proceed();
  await client.run({ shape: "lone" });
  client.intercept.request = undefined;
  const { executionArn } = await client.run({ shape: "lone loop" });
  expect((await client.cloud.usage(executionArn)).invocations).toBeLessThan(60);
});

test.each([
  ["retried in a loop", "take"],
  ["retried saga", "take"],
  ["loops in a list", "take"],
  ["retried loop", "work"],
  ["retried twins", "work"],
])("%s: waits for a limit spend no deadline", async (shape, failing) => {
  await client.run({ shape: "retried in a loop" });
  expect(await client.inject(failing, new Error("again")).run({ shape })).toMatchObject({ status: "SUCCEEDED" });
});

test.each([
  ["a long poll", polling],
  ["a job with many limited stages", many],
])("%s calls within a minute of each hour's place", async (_, job) => {
  const own = await client.addJob(job);
  const times: number[] = [];
  own.replace("take", () => 25 - times.push(own.clock.now()));
  expect((await own.run()).output).toBe(0);
  expect(Math.max(...times.slice(1).map((time, at) => time - times[at]))).toBeLessThan(HOUR_MS + 60_000);
});

test("each round of a loop waits for its own signal", async () => {
  await client.signal("paid", "rounds/1", 2);
  const started = await start("signals", "rounds");
  await waits(client, "rounds", { kind: "signal", key: "rounds/0" });
  await client.signal("paid", "rounds/0", 1);
  expect((await client.wait(started)).output).toBe(2);
});

test("a run that is stopped while it waits for a signal undoes within its limit", async () => {
  await start("saga", "stopped");
  await waits(client, "stopped", { kind: "signal" });
  const since = client.clock.now();
  await client.stop("stopped");
  expect(client.calls("giveBack")).toMatchObject([{ runId: "stopped" }]);
  expect(client.clock.now() - since).toBeGreaterThan(HOUR_MS - 60_000);
  expect((await client.show("stopped")).status).toBe("STOPPED");
});

test("failures absorbed in loops and sagas count once", async () => {
  client.inject("work", new Error("down"), { times: Infinity });
  expect((await client.run({ shape: "absorbing" })).status).toBe("SUCCEEDED");
  expect(client.events.at(-1)).toMatchObject({ absorbedFailures: 5 });
});

test("queued runs undo before the next begins, and see their own key's previous output", async () => {
  const own = await client.addJob(turns);
  const begin = (runId: string, id: string) => own.start({ shape: "", id }, { runId });
  await own.signal("paid", "a1/1", 10);
  await own.wait(await begin("a1", "a"));
  await begin("a2", "a");
  await waits(own, "a2", { key: "a2/11" });
  const [a3, a4] = [await begin("a3", "a"), await begin("a4", "a")];
  await waits(own, "a4", { kind: "run" });
  await own.stop("a2");
  await own.signal("paid", "a4/11", 20);
  own.clock.advance(60_000);
  await waits(own, "a3", { key: "a3/11" });
  own.clock.advance(2 * HOUR_MS);
  expect((await own.wait(a3)).status).toBe("TIMED_OUT");
  expect((await own.wait(a4)).output).toBe(20);
  expect(own.calls("giveBack")).toMatchObject([{ runId: "a2" }, { runId: "a3" }]);
  await own.signal("paid", "b1/1", 5);
  expect((await own.wait(await begin("b1", "b"))).output).toBe(5);
});
