// A saga for each item of a list.
import { expect, test } from "vitest";
import { gate } from "../../pipeline/helpers.ts";
import { withLedger } from "./ledger.ts";

const named = (count: number) => Array.from({ length: count }, (_, index) => `o${index}`);
const effectsOf = (orders: string[]) => orders.flatMap((order) => [`charge ${order}`, `reserve ${order}`]).sort();

test("sagas share their transitions, and only those that fail, crash or are repaired do more", async () => {
  await using job = await withLedger("orders");
  const orders = named(60);
  const whole = await job.run(orders);
  expect(whole.output.succeeded).toEqual(orders);
  expect((await job.cloud.usage(whole.executionArn)).transitions).toBeLessThan(orders.length);

  job.world.refuses.add("ship o3").add("charge o41");
  const { runId, output } = await job.run(orders);
  expect(output.failed.map(({ index, error }) => [index, error.stage])).toEqual([
    [3, "ship"],
    [41, "charge"],
  ]);
  expect(job.standing(runId)).toEqual(effectsOf(orders.filter((order) => !["o3", "o41"].includes(order))));

  job.world.refuses.clear();
  expect((await job.wait(await job.repair(runId))).output.succeeded).toEqual(orders);
  expect([job.standing(runId), job.ledgerOf(runId).wrongs]).toEqual([effectsOf(orders), []]);
  expect(job.ledgerOf(runId).calls.filter((call) => call.startsWith("reserve"))).toHaveLength(62);

  job.inject("charge", "crash", { item: [2], times: Infinity, afterEffect: true });
  const crashed = await job.run(named(5));
  expect(crashed.output.failed).toMatchObject([{ index: 2, error: { stage: "charge" } }]);
  expect(job.standing(crashed.runId)).toEqual(effectsOf(["o0", "o1", "o3", "o4"]));
});

test("after stop --now a saga goes on where it was, and the call that was cut short is counted", async () => {
  await using job = await withLedger("orders");
  const [charging, stopped] = [gate(), gate()];
  job.replace("charge", async (order) => {
    charging.open();
    await stopped.opened;
    return order;
  });
  job.inject("charge", "crash", { afterEffect: true });
  const { runId } = await job.start(["o0"]);
  await charging.opened;
  await job.stop(runId, { now: true });
  stopped.open();
  await job.cloud.drain();
  expect((await job.resume(runId)).output.succeeded).toEqual(["o0"]);
  const [first, second] = job.calls("charge");
  expect([job.calls("reserve").length, second.attempt, second.idempotencyKey]).toEqual([1, 2, first.idempotencyKey]);
  expect((await job.show(runId)).steps.find(({ name }) => name === "charge").attempts).toBe(2);
});

test.for(["single", "eager"])("in %s, a failed saga fails its list before many more items start", async (name) => {
  await using job = await withLedger(name, 5);
  job.world.refuses.add("reserve o5");
  const { runId, error } = await job.run(named(200));
  expect(error).toMatchObject({ stage: "reserve", item: [5] });
  expect(job.ledgerOf(runId).calls.length).toBeLessThan(60);
});

test("the other items go on while an undo waits to be tried again", async () => {
  await using job = await withLedger("patient");
  job.world.refuses.add("ship o0");
  job.inject("release", new Error("busy"), { times: 2 });
  const { runId, output } = await job.run(named(8));
  expect([output.succeeded.length, job.ledgerOf(runId).calls.at(-1)]).toEqual([7, "release o0"]);
  expect(job.standing(runId)).not.toContain("reserve o0");
});

test("an undo that waits is taken over when the job's time is up", async () => {
  await using job = await withLedger("spread");
  job.world.refuses.add("ship o0");
  job.inject("release", new Error("busy"), { times: 2 });
  const { runId, status, error } = await job.run(named(4));
  expect([status, error.cause.message, job.calls("release").length]).toEqual(["TIMED_OUT", "ship refused", 3]);
  expect(job.standing(runId)).toEqual(["reserve o1", "reserve o2", "reserve o3"]);
});
