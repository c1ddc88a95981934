import { faults, testJob } from "stepline/testing";
import { afterAll, beforeEach, expect, test } from "vitest";
import { asleep, gates } from "./harness.ts";
import { approvals, batch, HOUR_MS, order, prepaid, renamed, twice } from "./signal-jobs.ts";

const entry = (exportName: string) => ({ file: `${import.meta.dirname}/signal-jobs.ts`, exportName });
const client = await testJob(order, { entry: entry("order") });
afterAll(() => client.close());
beforeEach(() => {
  client.intercept.request = undefined;
  client.restore("place").restore("ship");
});

const waiting = async (id: string, runId = id) => asleep(client, await client.start(id, { runId }));

test("signals that come before, during and after the wait, and twice, give one result", async () => {
  const at = new Date(0);
  expect(await client.signal("paid", "before", { cents: "5", at })).toEqual({ first: true });
  expect(await client.signal("paid", "before", { cents: 6 })).toEqual({ first: false });
  expect((await client.run("before")).output).toEqual({ cents: 5, at });

  const runs = [await waiting("during"), await waiting("during", "second")];
  const waitingFor = [{ kind: "signal", name: "paid", key: "during" }];
  expect(await client.show("during")).toMatchObject({
    status: "RUNNING",
    waitingFor,
    steps: [{}, { kind: "waitFor", status: "WAITING" }, {}],
  });
  expect((await client.runs({ status: "RUNNING" })).runs).toMatchObject([{ waitingFor }, { waitingFor }]);
  const sent = await Promise.all([1, 2, 3].map((cents) => client.signal("paid", "during", { cents })));
  expect(sent.filter(({ first }) => first)).toHaveLength(1);
  const output = { cents: sent.findIndex(({ first }) => first) + 1 };
  expect(await Promise.all(runs.map((run) => client.wait(run)))).toMatchObject([{ output }, { output }]);

  expect(await client.signal("paid", "during", { cents: 9 })).toEqual({ first: false });
  expect((await client.resume("during", { from: "paid" })).output).toEqual(output);
  expect(client.calls("ship").filter(({ runId }) => runId === "second")).toHaveLength(1);
});

test("a signal that is refused changes nothing, and the wait goes on", async () => {
  const started = await waiting("picky");
  for (const [args, message] of [
    [["paid", "picky", { cents: -1 }], 'The value of signal "paid" is not valid:\n  $.cents'],
    [["paid", "picky", { cents: 1, more: "x".repeat(300_000) }], "is over 256 KiB"],
    [["paid", "picky", { cents: 1, more: () => {} }], "function"],
    [["paid", 7, { cents: 1 }], 'The key of signal "paid" must be a string'],
    [["payed", "picky", { cents: 1 }], 'has no waitFor "payed". It waits for "paid".'],
  ]) {
    await expect(client.signal(...args)).rejects.toMatchObject({
      code: "InvalidInput",
      message: expect.stringContaining(message),
    });
  }
  await expect(client.reply("picky", "paid", { cents: 1 })).rejects.toThrow('has no callback "paid"');
  await client.signal("paid", "picky", { cents: 2 });
  expect((await client.wait(started)).output).toEqual({ cents: 2 });
});

test("a wait times out, and its resume takes a signal that came late, for 14 days", async () => {
  const started = await waiting("late");
  client.clock.advance(HOUR_MS);
  expect((await client.wait(started)).error).toMatchObject({ name: "SignalTimeout", stage: "paid" });
  await client.signal("paid", "late", { cents: 3 });
  client.clock.advance(13 * 24 * HOUR_MS);
  expect((await client.resume("late")).output).toEqual({ cents: 3 });

  client.clock.advance(24 * HOUR_MS);
  const later = await waiting("late", "later");
  expect(await client.signal("paid", "late", { cents: 4 })).toEqual({ first: true });
  expect((await client.wait(later)).output).toEqual({ cents: 4 });
});

test("a run wakes within a minute if the sender dies once the signal is stored", async () => {
  const started = await waiting("lost");
  client.intercept.request = (request, proceed) =>
    request.operation === "SendTaskSuccess" ? Promise.reject(faults.aws("AccessDeniedException", 400)) : proceed();
  await expect(client.signal("paid", "lost", { cents: 1 })).rejects.toThrow("The signal is stored");
  client.intercept.request = undefined;
  client.clock.advance(60_000);
  expect((await client.wait(started)).output).toEqual({ cents: 1 });
});

test("a key that is not a string fails the step with the cause", async () => {
  expect((await client.run(7)).error).toMatchObject({
    stage: "paid",
    message: 'The key of waitFor "paid" must be a string, but it is of type number. Convert it with String().',
  });
});

test("each item of a list waits for its own signal, and a step with no key for the run's", async () => {
  const own = await client.addJob(batch);
  await own.signal("paid", "a", { cents: 1 });
  const started = await own.start(["a", "b", "c"], { runId: "r" });
  const awaited = async () => (await own.show("r")).waitingFor?.map(({ key, item }) => [key, item]).sort();
  await expect.poll(awaited).toEqual([
    ["b", [1]],
    ["c", [2]],
    ["r", undefined],
  ]);
  await own.signal("paid", "c", { cents: 3 });
  await expect.poll(awaited).toEqual([
    ["b", [1]],
    ["r", undefined],
  ]);
  own.clock.advance(HOUR_MS);
  await expect.poll(awaited).toEqual([["r", undefined]]);
  await own.signal("closed", "r");
  expect((await own.wait(started)).output).toEqual([[{ cents: 1 }, "SignalTimeout", { cents: 3 }], undefined]);
});

test("a reply that comes before its callback is kept for its item", async () => {
  const own = await client.addJob(approvals);
  const { open } = gates(own, "place");
  const started = await own.start("x", { runId: "r" });
  expect(await own.reply("r", "approve", "second", { item: [1] })).toBe("kept");
  await expect(own.reply("r", "approve", "any")).rejects.toThrow("has not reached it");
  await expect(own.reply("r", "approve", "deep", { item: [1, 0] })).rejects.toThrow("has not reached it");
  open("r");
  await own.called("approve", 2);
  await expect(own.reply("r", "approve", "again", { item: [1] })).rejects.toThrow("already been answered");
  expect(await own.reply("r", "approve", "first", { item: [0] })).toBe("answered");
  expect((await own.wait(started)).output).toEqual(["first", "second"]);
});

test("a kept reply outlasts a resume, and answers one use", async () => {
  const own = await client.addJob(twice);
  const { open, entered } = gates(own, "place");
  await own.start("x", { runId: "r" });
  await entered("r");
  await own.reply("r", "approve", "early");
  await own.stop("r");
  open("r");
  await own.cloud.drain();
  const resumed = own.resume("r");
  expect(await own.called("approve", 2)).toMatchObject({ input: "early" });
  await own.reply("r", "approve", "late");
  expect((await resumed).output).toBe("late");
});

test("a renamed waitFor takes the signals of its former name, and wakes the runs on the code before", async () => {
  const started = await waiting("in flight");
  await client.signal("paid", "sent", { cents: 1 });
  const next = await client.redeploy(renamed, { entry: entry("renamed") });
  await next.signal("settled", "in flight", { cents: 2 });
  expect((await next.wait(started)).output).toEqual({ cents: 2 });
  expect((await next.run("sent")).output).toEqual({ cents: 1 });
});

test("a run that waits in a waitFor which a deploy has removed still takes its signal", async () => {
  await client.redeploy(order, { entry: entry("order") });
  const started = await waiting("left");
  const edited = await client.redeploy(prepaid, { entry: entry("prepaid") });
  await expect(edited.signal("paid", "other", { cents: 1 })).rejects.toThrow('has no waitFor "paid"');
  await edited.signal("paid", "left", { cents: "3" });
  expect((await edited.wait(started)).output).toEqual({ cents: 3 });
});
