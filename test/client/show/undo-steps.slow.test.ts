// The calls of undo steps, wherever they are stored and whichever attempt they were for.
import { testJob } from "stepline/testing";
import { afterAll, expect, test } from "vitest";
import { pageOf } from "../report/pages.ts";
import * as jobs from "./undo-jobs.ts";

const client = await testJob(jobs.listed);
afterAll(() => client.close());

const lost = new Error("lost");
const stepOf = async (of: Pick<typeof client, "show">, runId: string, step = "unhold") =>
  (await of.show(runId)).steps.find(({ name }) => name === step);

test.each([
  ["parallel", jobs.parallel, ["a", "b"], [1]],
  ["nested", jobs.nested, [["a"], ["b"]], [1, 0]],
  ["paged", jobs.paged, [["a"], ["b"]], [1, 0]],
  ["resource", jobs.resource, ["a", "b"], [1]],
  ["released", jobs.released, ["a", "b"], [1]],
] as const)(
  "the undo steps of a list in a saga are shown and can be called: %s",
  async (_, definition, input, item) => {
    const job = await client.addJob(definition as typeof jobs.single);
    await job.inject("ship", lost).run(input, { runId: "r" });
    const undone = await stepOf(job, "r");
    expect(undone).toMatchObject({ status: "SUCCEEDED", attempts: 2, items: { total: 2, succeeded: 2 } });
    expect(undone?.forEarlierAttempts).toBeUndefined();
    expect((await job.items("r", "unhold")).items.map(({ status }) => status)).toEqual(["SUCCEEDED", "SUCCEEDED"]);
    const { output, stored } = await job.invoke("r", "unhold", { item });
    expect([stored.input?.value, output?.json]).toEqual([{ input: "b", output: "b" }, stored.output?.json]);

    await job.inject("ship", lost).inject("unhold", new Error("down")).run(input, { runId: "stuck" });
    expect(await stepOf(job, "stuck")).toMatchObject({
      status: "FAILED",
      attempts: 1,
      items: { failures: [{ error: { message: "down" } }] },
    });
    expect((await job.get("stuck", { step: "unhold" })).input?.value).toEqual(job.calls("unhold").at(-1)?.input);
  },
);

test("the retries of an undo in a list are counted", async () => {
  const job = await client.addJob(jobs.retried);
  await job.inject("ship", lost).inject("unhold", new Error("busy")).run(["a", "b"], { runId: "r" });
  expect(await stepOf(job, "r")).toMatchObject({ status: "SUCCEEDED", attempts: 3, retries: 1 });
});

test("a list that is skimmed keeps the undo steps of its earlier attempt", async () => {
  const job = await client.addJob(jobs.long);
  const input = Array.from({ length: 1100 }, (_, index) => index);
  await job.inject("hold", lost, { item: [2] }).run(input, { runId: "long" });
  const { attempts } = (await stepOf(job, "long")) ?? {};
  expect(attempts).toBeGreaterThan(2);
  await job.resume("long");
  expect(await stepOf(job, "long")).toMatchObject({ attempts, forEarlierAttempts: attempts });
  expect((await stepOf(job, "long", "hold"))?.items?.succeeded).toBe(1100);
});

test("an undo says that it ran for an earlier attempt", async () => {
  const job = await client.addJob(jobs.single);
  await job.inject("ship", lost).run("a", { runId: "r" });
  await job.inject("ship", lost).resume("r");
  expect((await stepOf(job, "r"))?.forEarlierAttempts).toBeUndefined();
  await job.resume("r");
  expect(await stepOf(job, "r")).toMatchObject({ status: "SUCCEEDED", attempts: 2, forEarlierAttempts: 1 });
  expect(await job.get("r", { step: "unhold" })).toMatchObject({ role: "undo", isForEarlierAttempt: true });
  expect(await pageOf(job, "r")).toContain("ran for an earlier attempt");
});

test("finished work that a resume does again is no retry, with or without `from`", async () => {
  const job = await client.addJob(jobs.redone);
  const efforts = async () => (await job.show("r")).steps.map(({ attempts, retries }) => [attempts, retries]);
  await job.inject("ship", lost).run("a", { runId: "r" });
  await job.inject("ship", lost).resume("r", { from: "ship" });
  expect((await efforts()).join(" ")).toBe("2,0 2,0 1,0");
  await job.resume("r");
  expect((await efforts()).join(" ")).toBe("3,0 2,0 2,1");
});

test("the undo of an item that the list no longer has is counted, and found at the index that it had", async () => {
  await client.inject("ship", lost).run(["a", "b"], { runId: "r" });
  await client.replace("load", () => ["a", "c"]).resume("r");
  expect(await stepOf(client, "r")).toMatchObject({
    status: "SUCCEEDED",
    attempts: 2,
    forEarlierAttempts: 2,
    items: { total: 2, succeeded: 1 },
  });
  expect(await client.get("r", { step: "unhold", item: 1 })).toMatchObject({
    status: "SUCCEEDED",
    isForEarlierAttempt: true,
    input: { json: '{"input":"b","output":"b"}' },
  });
});

test("so is that of a round which the loop no longer has", async () => {
  const job = await client.addJob(jobs.looped);
  await job.inject("ship", lost).run(0, { runId: "r" });
  await job.replace("load", () => 2).resume("r");
  expect(await stepOf(job, "r")).toMatchObject({ attempts: 3, forEarlierAttempts: 3, items: { total: 1 } });
  expect((await job.get("r", { step: "unhold", item: 2 })).input?.value).toEqual({ input: 2, output: 2 });
});

test("with no item, a step's only call is taken, and a refusal names one that it has", async () => {
  const job = await client.addJob(jobs.apiece);
  await job.inject("ship", lost, { item: [1, 1] }).run([["a"], ["b", "c"], ["d", "e"]], { runId: "r" });
  expect((await job.get("r", { step: "unhold" })).item).toEqual([1, 1]);
  expect((await job.get("r", { step: "hold", item: 0 })).item).toEqual([0, 0]);
  await expect(job.get("r", { step: "hold", item: 1 })).rejects.toThrow("such as round 1, item 0.");
  await expect(job.get("r", { step: "hold", item: [7, 0] })).rejects.toThrow("has no round 7: its loop has 2 rounds");
  await expect(job.get("r", { step: "hold", item: [1, 5] })).rejects.toThrow("has no round 1, item 5: its list");

  await job.inject("ship", lost, { item: [2, 1] }).resume("r");
  expect((await job.get("r", { step: "unhold" })).item).toEqual([2, 1]);
  await job.resume("r");
  await expect(job.get("r", { step: "unhold" })).rejects.toThrow("such as round 1, item 1.");
});
