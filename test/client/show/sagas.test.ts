import { job, saga, stage } from "stepline";
import { JobClient } from "stepline/client";
import { testJob } from "stepline/testing";
import { afterAll, expect, test } from "vitest";
import { readHalt } from "../../../lib/store/halt.ts";
import { RunStore } from "../../../lib/store/run-store.ts";
import { hold } from "../harness.ts";
import { pageOf } from "../report/pages.ts";
import { instalments, nested, order, orders, pending, pendingEach, table } from "./jobs.ts";

const client = await testJob(order);
afterAll(() => client.close());

const telling = (name: string) => stage(name, (_: unknown, { idempotencyKey }) => idempotencyKey);
const [reserve, release, charge, refund, ship] = ["reserve", "release", "charge", "refund", "ship"].map(telling);
const keyed = job("order", saga(reserve.undo(release).pipe(charge.undo(refund), ship)));

const statuses = async (runId: string, of: Pick<typeof client, "show"> = client) =>
  Object.fromEntries((await of.show(runId)).steps.map(({ name, status }) => [name, status]));

test("an undone step has its cause, and an undo step has run or was not needed", async () => {
  await client.inject("charge", new Error("declined")).run("o", { runId: "r" });
  expect(await statuses("r")).toEqual({
    reserve: "UNDONE",
    release: "SUCCEEDED",
    charge: "FAILED",
    refund: "SUCCEEDED",
    ship: "NOT_REACHED",
  });
  const { steps, cleanup } = await client.show("r");
  expect([steps[0].undoneAfter?.message, steps[1].role, cleanup]).toEqual(["declined", "undo", undefined]);
  expect(await pageOf(client, "r")).toMatch(/class="warn"><title>reserve: undone<\/title><g id="n_reserve__1/);
  expect(client.calls("refund")).toMatchObject([{ input: { input: "o", output: undefined } }]);
  expect(await client.checkpoints("r")).toContainEqual({
    stage: "release",
    use: 1,
    item: [],
    value: { input: "o", output: "o" },
  });

  await client.run("o", { runId: "fine" });
  expect(await statuses("fine")).toMatchObject({ reserve: "SUCCEEDED", release: "NOT_NEEDED", refund: "NOT_NEEDED" });
});

test("a failed undo shows both errors, and what a resume does first", async () => {
  await client.inject("ship", new Error("lost")).inject("refund", new Error("bank down")).run("o", { runId: "stuck" });
  expect(await statuses("stuck")).toEqual({
    reserve: "SUCCEEDED",
    release: "NOT_REACHED",
    charge: "SUCCEEDED",
    refund: "FAILED",
    ship: "FAILED",
  });
  const { cleanup, error } = await client.show("stuck");
  expect(cleanup).toMatchObject({ owed: ["refund", "release"], hasBegun: true, cause: { message: "lost" } });
  expect(error?.errors?.map(({ message }) => message)).toEqual(["lost", "bank down"]);
  expect(await pageOf(client, "stuck")).toContain("A resume first runs refund, release");

  await client.resume("stuck");
  expect(new Set(Object.values(await statuses("stuck")))).toEqual(new Set(["SUCCEEDED"]));
  expect((await client.show("stuck")).cleanup).toBeUndefined();
  for (const step of ["charge", "refund"]) {
    const { output } = await new JobClient(keyed, client.target).invoke("stuck", step);
    expect(output?.value).toBe(client.calls(step).at(-1)?.idempotencyKey);
  }
});

test("a run says what a stop would undo, and that it is undoing", async () => {
  const [charge, release] = [hold(client, "charge"), hold(client, "release")];
  await client.start("o", { runId: "live" });
  await charge.entered;
  expect((await client.show("live")).cleanup).toEqual({ owed: ["refund", "release"], hasBegun: false });
  const stopping = client.stop("live");
  await expect.poll(() => readHalt(new RunStore(client.target.storage, "live"))).toHaveProperty("halted");
  charge.release();
  await release.entered;
  expect((await client.show("live")).cleanup).toEqual({ owed: ["release"], hasBegun: true });
  expect(await statuses("live")).toMatchObject({ reserve: "SUCCEEDED", release: "RUNNING", charge: "UNDONE" });
  release.release();
  await stopping;
  expect(await statuses("live")).toMatchObject({ reserve: "UNDONE", release: "SUCCEEDED" });
});

test("a resource is undone only if its body did not finish", async () => {
  const resource = await client.addJob(table);
  await resource.inject("ship", new Error("full")).run("t", { runId: "r" });
  expect(await statuses("r", resource)).toEqual({ reserve: "UNDONE", ship: "FAILED", release: "SUCCEEDED" });
  await resource.inject("release", new Error("locked")).resume("r");
  expect(await statuses("r", resource)).toEqual({ reserve: "SUCCEEDED", ship: "SUCCEEDED", release: "FAILED" });
  expect((await resource.show("r")).cleanup).toEqual({ owed: ["release"], hasBegun: true });
  await resource.inject("reserve", new Error("none left")).run("t", { runId: "never" });
  expect(await statuses("never", resource)).toEqual({ reserve: "FAILED", ship: "NOT_REACHED", release: "NOT_NEEDED" });
});

test("each item of a list has its own saga's fate", async () => {
  const list = await client.addJob(orders);
  await list.inject("ship", new Error("lost"), { item: [1] }).run(["a", "b"], { runId: "r" });
  const rows = async (step: string) => (await list.items("r", step)).items.map(({ status }) => status);
  expect(await Promise.all(["charge", "refund", "ship"].map(rows))).toEqual([
    ["SUCCEEDED", "UNDONE"],
    ["NOT_NEEDED", "SUCCEEDED"],
    ["SUCCEEDED", "HANDLED"],
  ]);
  expect(await statuses("r", list)).toEqual({ charge: "SUCCEEDED", refund: "SUCCEEDED", ship: "HANDLED" });
  expect((await list.get("r", { step: "refund", item: 1 })).input?.value).toEqual({ input: "b", output: "b" });
});

test("the rounds of a loop that is undone are still counted", async () => {
  const job = await client.addJob(instalments);
  job.inject("charge", new Error("declined"), { item: [3] }).inject("refund", new Error("bank down"), { item: [1] });
  await job.run(0, { runId: "r" });
  const { items } = await job.items("r", "charge");
  expect(items.map(({ status }) => status)).toEqual(["SUCCEEDED", "SUCCEEDED", "UNDONE", "FAILED"]);
  expect(await job.get("r", { step: "refund" })).toMatchObject({
    item: [1],
    input: { json: '{"input":1,"output":1}' },
  });
  expect((await job.get("r", { step: "charge", item: 2 })).status).toBe("UNDONE");
});

test("what a stop would run is named in the order in which it runs", async () => {
  const job = await client.addJob(nested);
  const ran: string[] = [];
  for (const name of ["first", "refund", "release"]) job.replace(name, () => ran.push(name));
  await job.start(1, { runId: "r" });
  await job.called("approve");
  const { cleanup } = await job.show("r");
  await job.stop("r");
  expect(ran).toEqual(["refund", "release", "first"]);
  expect(cleanup?.owed).toEqual(ran);
});

test("a stop whose undo failed is pending, and another finishes it without going on", async () => {
  const job = await client.addJob(pending);
  job.inject("refund", new Error("bank down")).inject("refund", new Error("bank still down"));
  await job.start(1, { runId: "r" });
  await job.called("approve");
  for (const why of ["bank down", "bank still down"]) {
    await expect(job.stop("r")).rejects.toMatchObject({ code: "UndoFailed", message: expect.stringContaining(why) });
    expect((await job.show("r")).cleanup).toMatchObject({ owed: ["refund"], isStopPending: true });
  }
  await job.stop("r");
  expect([(await job.show("r")).status, job.calls("charge").length]).toEqual(["STOPPED", 1]);
  expect(await statuses("r", job)).toMatchObject({ charge: "UNDONE", refund: "SUCCEEDED" });
  await expect(job.stop("r")).rejects.toMatchObject({ code: "RunNotRunning" });
});

test("a stop undoes the items that an earlier one left, and then has nothing to stop", async () => {
  const job = await client.addJob(pendingEach);
  await job.start([1], { runId: "r" });
  await job.called("approve");
  await job.stop("r", { now: true });
  expect(job.calls("refund")).toHaveLength(0);
  await job.stop("r");
  expect([(await job.show("r")).status, job.calls("charge").length, job.calls("refund").length]).toEqual([
    "STOPPED",
    1,
    1,
  ]);
  await expect(job.stop("r")).rejects.toMatchObject({ code: "RunNotRunning" });
});
