import { RedriveExecutionCommand } from "@aws-sdk/client-sfn";
import { faults, testJob } from "stepline/testing";
import { afterAll, beforeEach, expect, test } from "vitest";
import { sweep } from "../../../lib/client/sharing/sweep.ts";
import { asleep, gates, historyOf } from "./harness.ts";
import { forked, lines, rounds, sagas, sync, two } from "./queue-jobs.ts";
import { unqueued } from "./unqueued-job.ts";

const client = await testJob(sync);
afterAll(() => client.close());
beforeEach(() => {
  client.intercept.request = undefined;
  client.restore("enter").restore("leave");
});

const start = (runId: string, customer: string) => client.start({ customer }, { runId });
const queue = async (runId: string, customer: string) => asleep(client, await start(runId, customer));

test("runs with one key take turns, oldest first, and say who is ahead", async () => {
  const { entered, open, order } = gates(client, "enter");
  await start("a1", "ann");
  await entered("a1");
  // The key is made from the input as the schema returns it.
  const [, stopped, last] = [await queue("a2", "ANN"), await queue("a3", "ann"), await queue("a4", "ann")];
  open("b1");
  expect((await client.run({ customer: "bob" }, { runId: "b1" })).status).toBe("SUCCEEDED");

  const behind = (runId: string) => [{ kind: "run", ahead: [runId], key: "ann" }];
  expect(await client.show("a2")).toMatchObject({ status: "QUEUED", waitingFor: behind("a1") });
  expect((await client.runs({ status: "QUEUED" })).runs).toMatchObject([
    { runId: "a4", waitingFor: behind("a3") },
    { runId: "a3", waitingFor: behind("a2") },
    { runId: "a2" },
  ]);
  expect((await client.runs({ status: "RUNNING" })).runs).toMatchObject([{ runId: "a1" }]);
  expect(await client.target.runs.get("a2")).toMatchObject({ concurrencyKey: "ann" });

  await client.stop("a3");
  expect((await client.wait(stopped)).status).toBe("STOPPED");
  open("a1", "a2", "a4");
  await client.wait(last);
  expect(order).toEqual(["a1", "b1", "a2", "a4"]);
});

test("a failed run frees its place, and its resume waits ahead of younger runs", async () => {
  expect((await client.inject("leave", "crash").run({ customer: "cy" }, { runId: "c1" })).status).toBe("FAILED");
  const { entered, open, order } = gates(client, "leave");
  await start("c2", "cy");
  await entered("c2");
  const last = await queue("c3", "cy");
  await queue("c1", "cy");
  open("c1", "c2", "c3");
  await client.wait(last);
  expect(order).toEqual(["c2", "c1", "c3"]);
});

test("a redriven run waits for a place too", async () => {
  const { executionArn } = await client.inject("leave", new Error("down")).run({ customer: "di" }, { runId: "d1" });
  const { entered, open } = gates(client, "enter");
  await start("d2", "di");
  await entered("d2");
  await (await client.target.clients.sfn()).send(new RedriveExecutionCommand({ executionArn }));
  await expect.poll(async () => (await client.show("d1")).status).toBe("QUEUED");
  open("d2");
  await expect.poll(async () => (await client.show("d1")).status, { timeout: 10_000 }).toBe("SUCCEEDED");
  expect(client.calls("leave").slice(-2)).toMatchObject([{ runId: "d2" }, { runId: "d1" }]);
});

test("each branch of a redriven run waits for as long as it takes, and goes on as soon as there is a place", async () => {
  const own = await client.addJob(forked);
  const input = { customer: "dan", items: [1] };
  own.intercept.invoke = (name, _payload, proceed) =>
    name === forked.name ? proceed() : Promise.reject(faults.crash());
  const failed = await own.run(input, { runId: "redriven" });
  own.intercept.invoke = undefined;
  const { entered, open } = gates(own, "enter");
  await own.start(input, { runId: "holder" });
  await entered("holder");
  const before = (await historyOf(own, failed)).length;
  await (await own.target.clients.sfn()).send(new RedriveExecutionCommand({ executionArn: failed.executionArn }));
  const since = async () => (await historyOf(own, failed)).slice(before);
  for (let day = 1; day <= 3; day++) {
    await expect
      .poll(async () => {
        own.clock.advance(1000);
        return (await since()).filter(({ type }) => type === "TaskSubmitted").length;
      })
      .toBe(3 * day);
    if (day < 3) own.clock.advance(24 * 3_600_000);
  }
  expect(await own.show("redriven")).toMatchObject({ status: "QUEUED", waitingFor: [{ ahead: ["holder"] }] });
  expect((await since()).length).toBeLessThan(100);
  const freedAt = own.clock.now();
  open("holder", "redriven");
  expect((await own.cloud.finished(failed.executionArn)).status).toBe("SUCCEEDED");
  expect(own.clock.now() - freedAt).toBeLessThan(60_000);
});

test.for([
  ["a stage", sync, "enter"],
  ["a list", lines, "line"],
  ["a loop's round", rounds, "enter"],
  ["a saga in a list", sagas, "line"],
])("a stopped run keeps its place while the call of %s goes on", async ([, job, step]) => {
  const own = job === sync ? client : await client.addJob(job);
  const { entered, open, order } = gates(own, step);
  const input = { customer: "eve", items: [1] };
  await own.start(input, { runId: "e1" });
  await entered("e1");
  const next = await asleep(own, await own.start(input, { runId: "e2" }));
  await own.stop("e1", { now: true });
  own.clock.advance(30_000);
  await sweep(own.target, (error) => expect.unreachable(error.message));
  expect(await own.show("e2")).toMatchObject({ status: "QUEUED" });
  open("e1", "e2");
  await own.cloud.drain();
  own.clock.advance(60_000);
  expect((await own.wait(next)).status).toBe("SUCCEEDED");
  expect(order).toEqual(["e1", "e2"]);
});

test("a stopped run keeps its place while its call goes on, also if a resume fails meanwhile", async () => {
  const { entered, open, order } = gates(client, "enter");
  await start("i1", "ida");
  await entered("i1");
  const next = await queue("i2", "ida");
  await client.stop("i1");
  client.intercept.invoke = (name, _payload, proceed) =>
    name === sync.name ? proceed() : Promise.reject(faults.crash());
  expect((await client.resume("i1")).status).toBe("FAILED");
  client.intercept.invoke = undefined;
  client.clock.advance(30_000);
  await sweep(client.target, (error) => expect.unreachable(error.message));
  expect(await client.show("i2")).toMatchObject({ status: "QUEUED" });
  open("i1", "i2");
  await client.cloud.drain();
  client.clock.advance(60_000);
  expect((await client.wait(next)).status).toBe("SUCCEEDED");
  expect(order).toEqual(["i1", "i2"]);
});

test("a lost wake-up delays a run by a minute at most", async () => {
  const { entered, open } = gates(client, "enter");
  const first = await start("f1", "fay");
  await entered("f1");
  const next = await queue("f2", "fay");
  let lost = 0;
  // The sender hears that it was delivered.
  client.intercept.request = async ({ operation }, proceed) =>
    operation === "SendTaskSuccess" && ++lost === 1 ? { status: 200, headers: {}, body: "{}" } : proceed();
  open("f1", "f2");
  await client.wait(first);
  await expect.poll(() => lost).toBe(1);
  client.clock.advance(60_000);
  await expect.poll(async () => (await client.show("f2")).status, { timeout: 5000 }).toBe("SUCCEEDED");
  await client.wait(next);
});

test("a place whose release was lost is freed by the next run to come", async () => {
  let refused = 0;
  client.intercept.request = async ({ body }, proceed) => {
    if (!body.UpdateExpression?.startsWith("REMOVE #run_")) return proceed();
    refused++;
    throw faults.aws("AccessDeniedException", 400);
  };
  await client.run({ customer: "gus" });
  await expect.poll(() => refused).toBeGreaterThan(0);
  client.intercept.request = undefined;
  expect((await client.run({ customer: "gus" })).status).toBe("SUCCEEDED");
});

test("a run holds its place through its waits, and each day in the queue adds one look to a history", async () => {
  const own = await client.addJob(two);
  const { open, order, entered } = gates(own, "enter");
  const started = [];
  for (const runId of ["1", "2", "3", "4", "5"]) {
    started.push(await own.start({ customer: "", items: [] }, { runId }));
    await (started.length > 2 ? asleep(own, started.at(-1)) : entered(runId));
  }
  expect((await own.show("3")).waitingFor).toEqual([{ kind: "run", ahead: ["1", "2"] }]);
  const since = own.clock.now();
  open("1", "2", "3", "4", "5");
  await own.wait(started[4]);
  expect(order.at(-1)).toBe("5");
  expect(Math.round((own.clock.now() - since) / (24 * 3_600_000))).toBe(9);
  const [first, last] = await Promise.all([historyOf(own, started[0]), historyOf(own, started[4])]);
  expect(last.length - first.length).toBeLessThanOrEqual(11 + 6 * 4);
});

test("a key that is too long is refused before anything starts", async () => {
  await expect(client.start({ customer: "x".repeat(201) })).rejects.toMatchObject({
    code: "InvalidInput",
    message: 'The concurrency key of job "sync" has 201 characters, and the most is 200. Use an id or a hash.',
  });
});

test("once the job has no concurrency, its queued runs drain in turn, however those ahead of them end", async () => {
  const { entered, open, order } = gates(client, "enter");
  await start("h1", "hal");
  await entered("h1");
  const queued = [];
  for (const runId of ["h2", "h3", "h4", "h5", "h6", "h7"]) queued.push(await queue(runId, "hal"));
  const edited = await client.redeploy(unqueued);
  const since = client.clock.now();
  expect(await edited.show("h2")).toMatchObject({ status: "QUEUED", waitingFor: [{ ahead: ["h1"] }] });
  await edited.stop("h3");
  edited.inject("leave", new Error("down"));
  open("h1", "h2");
  await entered("h4");

  // Its call outlasts all that the event of its end waits for.
  await edited.stop("h4");
  await expect
    .poll(async () => {
      client.clock.advance(5000);
      return JSON.stringify(await historyOf(client, queued[3]));
    })
    .toContain("may still be going on");
  expect(order.at(-1)).toBe("h4");
  open("h4");
  await entered("h5");
  expect(client.clock.now() - since).toBeLessThan(10 * 60_000);

  // With no sweep, a lost wake-up is left to the daily look.
  let lost = 0;
  client.intercept.request = async ({ operation }, proceed) =>
    operation === "SendTaskSuccess" && ++lost === 1 ? { status: 200, headers: {}, body: "{}" } : proceed();
  open("h5", "h6", "h7");
  await client.wait(queued[3]);
  client.clock.advance(24 * 3_600_000);
  expect((await client.wait(queued[5])).status).toBe("SUCCEEDED");
  expect(order).toEqual(["h1", "h2", "h4", "h5", "h6", "h7"]);
});
