import { testJob } from "stepline/testing";
import { afterAll, expect, test } from "vitest";
import { watch } from "../harness.ts";
import { pageOf } from "../report/pages.ts";
import { approvals, asking, listening, marked, pages, table } from "./jobs.ts";

const client = await testJob(pages);
afterAll(() => client.close());

test("of a long loop, the latest rounds are read, and those that went on without a failure", async () => {
  client.replace("price", (item, _, { first }) => item + first + 100);
  client.inject("price", new Error("odd"), { item: [1, 0] }).inject("price", new Error("down"), { item: [24, 0] });
  client.inject("price", new Error("down"), { item: [24, 1] });
  await client.run(0, { runId: "r" });
  await client.resume("r");
  const run = await client.show("r");
  expect(run.longLoops).toEqual([
    {
      name: "paginate of fetch",
      item: [],
      rounds: 25,
      absorbed: 1,
      read: [
        [1, 2],
        [5, 25],
      ],
    },
  ]);
  expect(run.steps).toMatchObject([
    { status: "SUCCEEDED", units: ["round"], items: { total: 21, succeeded: 21, unreadRounds: 4 } },
    {
      status: "HANDLED",
      units: ["round", "item"],
      needs: ["first"],
      items: { total: 42, failures: [{ item: [1, 0] }] },
    },
  ]);
  expect(await pageOf(client, "r")).toContain("has had 25 rounds. Its steps are counted for rounds 1, 5 to 24.");
  expect((await client.items("r", "fetch", { limit: 2 })).items.map(({ item }) => item)).toEqual([[1], [5]]);
  expect((await client.show("r", { round: 0 })).longLoops?.[0].read).toEqual([[0, 20]]);
  expect((await client.show("r", { round: 24 })).longLoops?.[0].read).toContainEqual([5, 25]);
  const beyond = 'Run "r" has no round 25: its loop has rounds 0 to 24.';
  await expect(client.show("r", { round: 25 })).rejects.toThrow(beyond);
  await expect(client.items("r", "fetch", { round: 25 })).rejects.toThrow(beyond);

  const requests = watch(client);
  await client.show("r");
  expect(requests.filter(({ body }) => JSON.stringify(body).includes("|00003"))).toEqual([]);
  expect(await client.get("r", { step: "price", item: [3, 1] })).toMatchObject({
    status: "SUCCEEDED",
    output: { json: "96" },
  });
  expect((await client.logLines("r", { step: "fetch", item: 3 })).lines).toHaveLength(2);
  expect(await client.checkpoints("r")).toContainEqual({ stage: "price", use: 1, item: [3, 0], value: 103 });
  expect(client.calls("fetch")[3]).toMatchObject({ input: 3, item: [3] });
});

test("a callback is answered round by round, and a reply can be left for a later round", async () => {
  const job = await client.addJob(asking);
  const started = await job.start(0, { runId: "r" });
  await job.called("approve");
  expect((await job.show("r")).steps).toMatchObject([{ status: "WAITING", items: { waiting: 1 } }]);
  expect(await job.reply("r", "approve", 3, { item: [2] })).toBe("kept");
  expect(await job.reply("r", "approve", 1)).toBe("answered");
  await job.called("approve", 2);
  expect(await job.get("r", { step: "approve" })).toMatchObject({ item: [1], status: "WAITING" });
  await expect(job.reply("r", "approve", 9, { item: [0] })).rejects.toThrow("already been answered");
  await job.reply("r", "approve", 2, { item: [1] });
  expect((await job.wait(started)).output).toBe(3);
});

test("a run says which round waits for which signal", async () => {
  const job = await client.addJob(listening);
  await job.signal("tick", "k0", 1);
  const started = await job.start(0, { runId: "r" });
  await expect
    .poll(async () => (await job.show("r")).waitingFor)
    .toEqual([{ kind: "signal", name: "tick", key: "k1", item: [1] }]);
  await job.signal("tick", "k1", 2);
  expect((await job.wait(started)).output).toBe(2);
});

test("nothing waits any more in the saga of an item that has been undone", async () => {
  const job = await client.addJob(approvals);
  const waiting = async () =>
    (await job.show("r")).waitingFor?.map((wait) => wait.key ?? `${wait.kind} ${wait.item}`).sort();
  let fail = () => {};
  const failing = new Promise((_, reject) => {
    fail = () => reject(new Error("lost"));
  });
  job.replace("ship", (id) => (id === 1 ? failing : id));
  const started = await job.start([0, 1], { runId: "r" });
  await job.called("approve", 2);
  await expect.poll(waiting).toEqual(["k0", "k1", "reply 0", "reply 1"]);
  fail();
  await expect.poll(waiting).toEqual(["k0", "reply 0"]);
  expect(await job.reply("r", "approve", 5)).toBe("answered");
  await job.signal("paid", "k0", 6);
  expect((await job.wait(started)).output).toMatchObject({ succeeded: [[5, 6, 0]], failed: [{ index: 1 }] });
});

test("a run names the run that its previous output came from", async () => {
  const job = await client.addJob(marked);
  await job.run(undefined, { runId: "first", processingDate: new Date("2026-01-01") });
  await job.run(undefined, { runId: "second", processingDate: new Date("2026-01-02") });
  expect([(await job.show("first")).previous, (await job.show("second")).previous]).toEqual([{}, { runId: "first" }]);
});

test("a round is refused for a run with no loop", async () => {
  const job = await client.addJob(table);
  await job.run(0, { runId: "r" });
  await expect(job.show("r", { round: 0 })).rejects.toThrow('Run "r" has no round 0: it has begun no loop.');
});
