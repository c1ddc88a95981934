import { setTimeout } from "node:timers/promises";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { faults, testJob } from "stepline/testing";
import { afterAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { strictApi } from "./api.ts";
import { gates, isLedgerWrite } from "./harness.ts";
import { API, crawl, crowded, MINUTE_MS, MONTH_MS, patient, shapes, torn } from "./limit-jobs.ts";

const client = await testJob(shapes);
afterAll(() => client.close());
beforeEach(() => {
  client.intercept.request = undefined;
  client.intercept.invoke = undefined;
  client
    .restore("slow")
    .restore("lone")
    .clock.advance(60 * MINUTE_MS);
});

const PERIOD_MS = 10 * MINUTE_MS;
const run = (shape: string, items = 1, runId?: string) => client.run({ shape, items }, { runId });
const start = (shape: string, items = 1, runId?: string) => client.start({ shape, items }, { runId });

/** Has `slow` note when it is called, and gives what `answer` does. */
function watchSlow(answer = (_call: number, _attempt: number): unknown => 1) {
  const times: number[] = [];
  client.replace("slow", (_, { attempt }) => answer(times.push(client.clock.now()), attempt));
  return times;
}

function expectRate(times: number[]) {
  expect(Math.min(...times.slice(2).map((time, index) => time - times[index]))).toBeGreaterThanOrEqual(PERIOD_MS);
}

const failing = (when: (call: number, attempt: number) => boolean) => (call: number, attempt: number) => {
  if (when(call, attempt)) throw new Error("again");
  return 1;
};

test("in real time, a strict server refuses nothing from five runs of 200 items at once", async () => {
  await using job = await testJob(crawl);
  const api = await strictApi(API);
  onTestFinished(api.close);
  const urls = Array.from({ length: 200 }, (_, item) => `${api.url}/${item % 20}`);
  // The clock does not jump during real work.
  const outcomes = await job.clock.during(() => Promise.all([1, 2, 3, 4, 5].map(() => job.run(urls))));
  expect(new Set(outcomes.flatMap(({ output }) => output))).toEqual(new Set([200]));
  expect(api.traffic).toMatchObject({ refused: 0, arrivals: { length: 1000 }, mostAtOnce: API.atOnce });
});

test.each(["slow items", "slow errands"])("%s wait in few turns, and keep their retries", async (shape) => {
  const times = watchSlow(failing((_, attempt) => attempt === 1));
  const { status, executionArn } = await run(shape, 5);
  expect([status, times.length]).toEqual(["SUCCEEDED", 10]);
  expectRate(times);
  expect(times[9] - times[0]).toBeLessThan(4 * PERIOD_MS + MINUTE_MS);
  expect((await client.cloud.usage(executionArn)).invocations).toBeLessThan(90);
});

test("stages in Tasks of their own take turns, and keep their retries", async () => {
  const times = watchSlow(failing((_, attempt) => attempt === 1));
  const outcomes = await Promise.all([1, 2, 3].map(() => run("slow")));
  expect(outcomes.map(({ status }) => status)).toEqual(["SUCCEEDED", "SUCCEEDED", "SUCCEEDED"]);
  expectRate(times);
  expect(times[5] - times[0]).toBeLessThan(2 * PERIOD_MS + MINUTE_MS);
});

test("a crash after a wait is retried within a deadline", async () => {
  await run("slow items", 2);
  client.inject("slow", "crash");
  // However long the last pause was.
  client.intercept.invoke = (_name, payload, proceed) => {
    if (payload.retries === 1) client.clock.advance(PERIOD_MS);
    return proceed();
  };
  expect((await run("slow")).status).toBe("SUCCEEDED");
});

test("waits inside a list or a branch spend none of the time of a retry or a poll around them, which still runs out", async () => {
  watchSlow(failing((call) => call === 5));
  expect((await run("slow list", 5)).status).toBe("SUCCEEDED");
  watchSlow((call) => (call === 4 ? 0 : 1));
  expect((await run("slow poll")).status).toBe("SUCCEEDED");
  const times = watchSlow();
  expect((await run("slow poll")).error.name).toBe("PollTimeout");
  expect(times.length).toBeLessThanOrEqual(9);
});

test.each(["lone", "lone items", "lone errands"])(
  "%s says what it waits for, and a stopped holder frees its place",
  async (shape) => {
    const { entered, open } = gates(client, "lone");
    const [holder, waiter] = [`holder-${shape.length}`, `waiter-${shape.length}`];
    await start(shape, 1, holder);
    await entered(holder);
    const started = await start(shape, 1, waiter);
    const waitingFor = [{ kind: "limit", name: "lone", step: "lone" }];
    await vi.waitFor(async () => expect(await client.show(waiter)).toMatchObject({ waitingFor }), 20_000);
    const { runs } = await client.runs({ status: "RUNNING" });
    expect(runs.map((run) => [run.runId, run.waitingFor])).toEqual([
      [waiter, waitingFor],
      [holder, undefined],
    ]);
    await client.stop(holder);
    open(holder);
    await entered(waiter);
    await vi.waitFor(async () => expect((await client.show(waiter)).waitingFor).toBeUndefined(), 20_000);
    open(waiter);
    expect((await client.wait(started)).status).toBe("SUCCEEDED");
  },
);

test.each([
  ["lone", "crash"],
  ["lone", "timeout"],
  ["lone items", "crash"],
  ["lone errands", "crash"],
] as const)("%s frees its place at once after a %s", async (shape, fault) => {
  client.inject("lone", fault, { times: Infinity });
  expect((await run(shape)).status).toBe("FAILED");
  const since = client.clock.now();
  expect((await client.restore("lone").run({ shape: "lone" })).output - since).toBeLessThan(MINUTE_MS);
});

test("a place whose return is lost is free after its Lambda's timeout", async () => {
  let writes = 0;
  client.intercept.request = (request, proceed) =>
    isLedgerWrite(request) && writes++ > 0 ? Promise.reject(faults.aws("ValidationException", 400)) : proceed();
  const first = await run("lone");
  client.intercept.request = undefined;
  const waitedMs = (await run("lone")).output - first.output;
  expect(waitedMs).toBeGreaterThan(9 * MINUTE_MS);
  expect(waitedMs).toBeLessThan(11 * MINUTE_MS);
});

test("with responses lost and Lambdas killed at their writes to a limit, calls never overlap and all runs end", async () => {
  let [writes, running, most] = [0, 0, 0];
  client.replace("lone", async () => {
    most = Math.max(most, ++running);
    await setTimeout(5);
    return running--;
  });
  client.intercept.request = async (request, proceed) => {
    const turn = isLedgerWrite(request) && running === 0 ? ++writes % 7 : 0;
    if (turn === 2) await request.killCaller();
    const response = await proceed();
    if (turn === 4) throw faults.droppedConnection();
    return response;
  };
  const kinds = ["lone", "lone items", "lone errands"];
  const outcomes = await Promise.all([...kinds, ...kinds].map((shape) => run(shape, 8)));
  const unexpected = outcomes.filter(({ error }) => error && error.name !== "Runtime.ExitError");
  expect([most, unexpected, writes > 7]).toEqual([1, [], true]);
});

test("a long list leaves a place for a run that waits", async () => {
  const callers: string[] = [];
  client.replace("slow", (_, { runId }) => callers.push(runId));
  // The clock does not jump during real work, so the list cannot use up its periods while the other run starts.
  const started = await client.clock.during(async () => {
    const list = await start("slow items", 20, "long");
    await expect.poll(() => callers).toContain("long");
    return [list, await start("slow", 1, "short")];
  });
  await Promise.all(started.map((run) => client.wait(run)));
  expect(callers.indexOf("short")).toBeLessThan(16);
});

test("a wait of months takes a small part of the history, and ends on time", async () => {
  await using job = await testJob(patient);
  const since = job.clock.now();
  const outcomes = await Promise.all([job.run(), job.run()]);
  const lateMs = Math.max(...outcomes.map(({ output }) => output)) - since - 3 * MONTH_MS;
  expect([lateMs > 0, lateMs < MINUTE_MS]).toEqual([true, true]);
  for (const { executionArn } of outcomes)
    expect((await job.cloud.usage(executionArn)).largestHistory).toBeLessThan(1500);
});

/** Takes a limit's only place, as would other jobs that always get there first, or frees it. */
function setTaken({ target: { clients, tableName: TableName, hostId } }, name: string, isTaken: boolean) {
  const ledger = { S: JSON.stringify({ resting: [], holders: isTaken ? { other: [1, 2 ** 52] } : {}, hostId }) };
  const Item = { pk: { S: `#limit#${name}#atOnce0` }, sk: { S: "ledger" }, author: { S: "test" }, ledger };
  return clients.dynamodb.send(new PutItemCommand({ TableName, Item }));
}

test("a backlog sleeps in line but for its front, and drains within minutes once there is room", async () => {
  await using job = await testJob(crowded);
  await setTaken(job, "lone", true);
  const [since, lookingLate] = [job.clock.now(), new Set<string>()];
  let [shown, freedAt] = [];
  job.intercept.invoke = async (_name, { state }, proceed) => {
    const minutes = (job.clock.now() - since) / MINUTE_MS;
    if (minutes > 110 && !shown) lookingLate.add(state.position.run.id);
    if (minutes > 113 && !shown) {
      shown = job.runs({ status: "RUNNING" });
      await shown;
      await setTaken(job, "lone", false);
      freedAt = job.clock.now();
    }
    return proceed();
  };
  job.inject("lone", new Error("again"));
  const outcomes = await Promise.all(Array.from({ length: 8 }, (_, n) => job.run(undefined, { runId: `run ${n}` })));
  expect(new Set(outcomes.map(({ status }) => status))).toEqual(new Set(["SUCCEEDED"]));
  expect((await shown).runs.map(({ waitingFor }) => waitingFor?.[0].name)).toEqual(Array(8).fill("lone"));
  expect(Math.max(...outcomes.map(({ output }) => output)) - freedAt).toBeLessThan(3 * MINUTE_MS);
  expect(lookingLate.size).toBe(4);
});

test("those at the front of a line who now wait for another limit do not hold it up", async () => {
  await using job = await testJob(torn);
  for (const name of ["lone", "other"]) await setTaken(job, name, true);
  const [since, freedAt] = [job.clock.now(), {}];
  job.intercept.invoke = async (_name, _payload, proceed) => {
    for (const [name, minutes] of Object.entries({ lone: 60, other: 90 })) {
      if (freedAt[name] || job.clock.now() - since < minutes * MINUTE_MS) continue;
      freedAt[name] = job.clock.now();
      await setTaken(job, name, false);
    }
    return proceed();
  };
  const front = await Promise.all([1, 2, 3, 4].map(() => job.start("both")));
  await expect.poll(() => job.clock.now() - since).toBeGreaterThan(10 * MINUTE_MS);
  expect((await job.run("lone")).output - freedAt.lone).toBeLessThan(10 * MINUTE_MS);
  for (const run of front) expect((await job.wait(run)).status).toBe("SUCCEEDED");
});

test("an Express machine refuses a limit that it could not wait for", async () => {
  await expect(testJob(patient, { type: "express" })).rejects.toThrow('five minutes or more for limit "monthly"');
});
