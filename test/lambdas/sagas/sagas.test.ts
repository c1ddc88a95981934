import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { startExecution, startRequest } from "../../../lib/client/start.ts";
import { faults, functionError } from "../../../lib/local/cloud/faults.ts";
import { deliverTick } from "../../client/schedule/harness.ts";
import { gate } from "../../pipeline/helpers.ts";
import { stepOf } from "../lists/harness.ts";
import { TIMEOUT_MS } from "./jobs.ts";
import { withLedger } from "./ledger.ts";

test("a failed saga undoes last first, and a resume does the work again with new keys", async () => {
  await using job = await withLedger("chain");
  job.world.refuses.add("charge");
  const { runId, error } = await job.run("order");
  expect(error).toMatchObject({ stage: "charge", message: "charge refused" });
  expect(job.calls("refund")[0].input).toEqual({ input: "order", output: undefined });
  expect(job.calls("release")[0].input).toEqual({ input: "order", output: "order" });
  expect(job.ledgerOf(runId).calls).toEqual(["reserve order", "charge order", "refund order", "release order"]);

  const duplicate = { ...(await startRequest(job.target, "order", { runId })), triggered: true };
  await startExecution(job.target, duplicate);
  await job.cloud.drain();
  expect(job.calls("reserve")).toHaveLength(1);

  job.world.refuses.clear();
  expect((await job.resume(runId)).output).toBe("order");
  expect(job.standing(runId)).toEqual(["charge order", "reserve order"]);
  expect(job.ledgerOf(runId).wrongs).toEqual([]);

  job.world.refuses = new Set(["ship", "refund"]);
  const stuck = await job.run("order");
  expect(stuck.error).toMatchObject({
    name: "UndoFailed",
    stage: "refund",
    errors: [{ message: "ship refused" }, { message: "refund refused" }],
  });
  job.world.refuses.clear();
  await job.resume(stuck.runId);
  expect(
    job
      .ledgerOf(stuck.runId)
      .calls.map((call) => call.split(" ")[0])
      .join(" "),
  ).toBe("reserve charge ship refund refund release reserve charge ship");
});

test("a stop undoes a saga that waits for a reply, and with now it leaves it to be resumed", async () => {
  await using job = await withLedger("approved");
  const stopped = await job.start("order");
  await job.called("approve");
  await job.stop(stopped.runId);
  expect(await job.wait(stopped)).toMatchObject({ status: "STOPPED", error: { name: "Stopped" } });
  expect(job.standing(stopped.runId)).toEqual([]);

  const { runId } = await job.start("order");
  await job.called("approve", 2);
  await job.stop(runId, { now: true });
  expect(job.standing(runId)).toEqual(["reserve order"]);
  const resumed = job.resume(runId);
  await job.called("approve", 3);
  await job.reply(runId, "approve", "order");
  expect((await resumed).status).toBe("SUCCEEDED");
  expect(job.ledgerOf(runId).calls).toEqual(["reserve order", "ship order"]);
});

test.for([
  ["sleeping", ["open order", "close order"]],
  ["unwatched", ["reserve order"]],
])("a job's timeout ends the run %s, and releases what it holds", async ([name, calls]) => {
  await using job = await withLedger(name);
  const since = job.clock.now();
  const { runId, status, error } = await job.run("order");
  expect([status, error.name, job.ledgerOf(runId).calls]).toEqual(["TIMED_OUT", "JobTimeout", calls]);
  expect(job.clock.now() - since).toBeLessThan(3_600_000);
});

test("a step whose repeat fails is undone after those that built on it, with what it had given", async () => {
  await using job = await withLedger("repeated");
  job.world.refuses.add("ship");
  job.replace("reserve", (order, { attempt }) => (attempt > 1 ? Promise.reject(new Error("gone")) : order));
  const { runId, error } = await job.run("order");
  expect([error.stage, job.ledgerOf(runId).calls.slice(-2)]).toEqual(["reserve", ["refund order", "release order"]]);
  expect(job.calls("release")).toMatchObject([{ input: { output: "order" } }]);
});

test("a timeout does not count the time in a queue", async () => {
  await using job = await withLedger("queued");
  const outcomes = await Promise.all(["a", "b", "c"].map((input) => job.run(input)));
  expect(outcomes.map(({ output }) => output)).toEqual(["a", "b", "c"]);
});

test("the items of every page are undone, last first", async () => {
  await using job = await withLedger("paged");
  job.world.refuses.add("ship");
  await job.run(0);
  expect(job.calls("release").map(({ input }) => input.input)).toEqual(["1b", "1a", "0b", "0a"]);
});

test("an error that no handler sees undoes too", async () => {
  await using job = await withLedger("oversized");
  const { runId, error } = await job.run("order");
  expect([error.name, job.ledgerOf(runId).calls]).toEqual(["UnsupportedValue", ["reserve order", "release order"]]);
});

test("a saga is undone when Lambda cannot even start one of its stages", async () => {
  await using job = await withLedger("chain");
  job.intercept.invoke = (name, _payload, proceed) =>
    stepOf(name) === "ship" ? Promise.reject(functionError("Runtime.ImportModuleError", "no module")) : proceed();
  const { runId, error } = await job.run("order");
  expect(error).toMatchObject({ name: "Runtime.ImportModuleError", message: "no module", stage: "ship" });
  expect(job.standing(runId)).toEqual([]);
  expect(job.ledgerOf(runId).calls).toHaveLength(4);
});

test("no undo overlaps a task that a failure beside it, or a stop, has found at work", async () => {
  const events = [];
  let beforeEnd: Promise<unknown>;
  const crawl = async (line) => {
    events.push(`crawling ${line}`);
    if (line === "b") await Promise.resolve(beforeEnd).then(() => setTimeout(400));
    events.push(`crawled ${line}`);
    return line;
  };
  await using job = await withLedger("crawling", 0, { tasks: { crawl } });
  job.world.refuses.add("ship a");
  job.replace("release", ({ input }) => events.push(`release ${input}`));
  const since = job.clock.now();
  expect((await job.run("order")).error).toMatchObject({ stage: "ship", item: [0] });
  expect(events.filter((event) => event.endsWith(" b"))).toEqual(["crawling b", "crawled b"]);
  expect(job.clock.now() - since).toBeLessThan(60_000);

  job.world.refuses.clear();
  events.length = 0;
  const frozen = gate();
  beforeEnd = frozen.opened;
  job.intercept.request = ({ body }, proceed) =>
    proceed().finally(() => body.UpdateExpression?.includes("#frozen") && frozen.open());
  const { runId } = await job.start("order");
  await expect.poll(() => events).toContain("crawling b");
  await job.stop(runId);
  expect(events.filter((event) => event.endsWith(" b"))).toEqual(["crawling b", "crawled b", "release b"]);
  expect(job.clock.now() - since).toBeLessThan(120_000);
});

test.for(["STOPPED", "TIMED_OUT"])("a run that ends %s lets its task end, and starts nothing more", async (status) => {
  const events = [];
  const [crawling, charging, frozen, crawled] = [gate(), gate(), gate(), gate()];
  const crawl = async () => {
    crawling.open();
    await crawled.opened;
    events.push("crawled");
    return "export";
  };
  await using job = await withLedger("exporting", 0, { tasks: { crawl } });
  job.replace("release", ({ output }) => events.push(`release ${output}`));
  job.replace("charge", () => setTimeout(100, charging.open()));
  job.intercept.invoke = (_name, _payload, proceed) =>
    proceed().catch((thrown) => {
      if (thrown.error === "Stepline.Frozen") frozen.open();
      throw thrown;
    });
  const run = await job.start("order");
  await Promise.all([crawling.opened, charging.opened]);
  const stopping = status === "STOPPED" ? job.stop(run.runId) : job.clock.advance(TIMEOUT_MS);
  await frozen.opened;
  job.clock.advance(3 * 3_600_000);
  await setTimeout(200);
  crawled.open();
  await stopping;
  expect((await job.wait(run)).status).toBe(status);
  expect(events).toEqual(["crawled", "release export"]);
  expect(job.calls("ship")).toEqual([]);
  expect(job.calls("charge").length).toBeLessThan(500);
});

test.for(["SUCCEEDED", "STOPPED"])(
  "a run ends %s though the watch's first try comes after its retry",
  async (status) => {
    await using job = await withLedger("approved");
    const watched = gate();
    let firstTry: () => Promise<unknown>;
    job.intercept.invoke = async (name, { token, retries }, proceed) => {
      if (!token || name !== "approved") return proceed();
      if (retries === 0) {
        firstTry = proceed;
        throw faults.lambdaService();
      }
      return proceed().finally(() => firstTry().finally(watched.open));
    };
    const run = await job.start("order");
    await Promise.all([watched.opened, job.called("approve")]);
    await (status === "STOPPED" ? job.stop(run.runId) : job.reply(run.runId, "approve", "order"));
    expect((await job.wait(run)).status).toBe(status);
  },
);

test("a saga is undone when its task's result is too large for a state", async () => {
  // It fits by itself, and not beside the config.
  const options = { config: { text: "x".repeat(20_000) }, tasks: { crawl: () => "x".repeat(250_000) } };
  await using job = await withLedger("awaiting", 0, options);
  const { error } = await job.run("order");
  expect([error.name, job.calls("release").length]).toEqual(["States.DataLimitExceeded", 1]);
});

test("a task that fails ends the wait beside it", async () => {
  await using job = await withLedger("awaiting", 0, { tasks: { crawl: () => Promise.reject(new Error("no site")) } });
  const { error } = await job.run("order");
  expect([error.message, job.calls("release").length]).toEqual(["no site", 1]);
});

test("a schedule tries a time again whose saga was undone", async () => {
  await using job = await withLedger("nightly", 0, { now: new Date("2026-03-01T07:00Z") });
  job.world.refuses.add("ship");
  const { slot } = await deliverTick(job);
  job.world.refuses.clear();
  job.clock.advance(120_000);
  await deliverTick(job);
  expect(job.standing(slot.runId)).toEqual(["charge order", "reserve order"]);
});

test("a timeout during the last step undoes the saga, once that step has ended", async () => {
  await using job = await withLedger("chain");
  let goOn = () => {};
  const halted = new Promise<void>((resolve) => {
    goOn = resolve;
  });
  job.intercept.request = async ({ body }, proceed) => {
    const response = await proceed();
    if (body.UpdateExpression?.includes("#halted")) goOn();
    return response;
  };
  job.replace("ship", () => {
    job.clock.advance(TIMEOUT_MS);
    return halted;
  });
  const { runId, status } = await job.run("order");
  expect([status, job.ledgerOf(runId).calls.slice(2)]).toEqual(["TIMED_OUT", ["refund order", "release order"]]);
});

test("an undo that fails after a timeout names the timeout", async () => {
  await using job = await withLedger("sleeping");
  job.world.refuses.add("close");
  const { error } = await job.run("order");
  expect(error).toMatchObject({ name: "UndoFailed", errors: [{ name: "JobTimeout" }, { message: "close refused" }] });
});

test.for(["lateAlone", "lateInside", "lateBeside"])("a timeout keeps the error that %s is undone for", async (name) => {
  await using job = await withLedger(name);
  job.world.refuses.add("ship");
  job.inject("release", new Error("busy"), { times: 2 });
  const { runId, error } = await job.run("order");
  expect(error).toMatchObject({ name: "JobTimeout", cause: { message: "ship refused" } });
  expect(job.standing(runId)).toEqual([]);
});
