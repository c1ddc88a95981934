// Resumes of loops, on real bundles.
import { expect, test } from "vitest";
import { actionsOf, broken, callCounts, deploy, dryRun, edit, runId } from "./scenarios-harness.ts";

const inputsOf = (client, step: string, from = 0) =>
  client
    .calls(step)
    .slice(from)
    .map(({ input }) => input);
const PAGES = [
  [0, 1],
  [10, 11],
  [20, 21],
];

async function failedInRound57() {
  const client = await deploy("counting");
  expect((await client.inject("count", broken, { item: [57] }).run(0, { runId })).error).toMatchObject({ item: [57] });
  return client;
}

test("a loop goes on in the round that failed, and reads only the rounds since its bookmark", async () => {
  const client = await edit(await failedInRound57(), "counting");
  expect(await dryRun(client)).toEqual({ count: "run 57+1" });
  const read: string[] = [];
  client.intercept.request = ({ operation, body }, proceed) => {
    if (operation === "Query" || operation === "GetItem") read.push(JSON.stringify(body));
    return proceed();
  };
  expect((await client.resume(runId)).output).toBe(60);
  expect(inputsOf(client, "count", 58)).toEqual([57, 58, 59]);
  const rounds = read.flatMap((body) => /\|(\w{5})"/.exec(body)?.[1] ?? []).map((id) => Number.parseInt(id, 36));
  expect(Math.min(...rounds)).toBe(50);
});

test("a stage that is added to a loop's body is refused, and once accepted runs in the rounds that are left", async () => {
  const client = await edit(await failedInRound57(), "auditing");
  await expect(client.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "order", step: "audit" }] });
  expect(await dryRun(client, { accept: "audit" })).toEqual({ count: "run 57+1", audit: "run 0+1" });
  expect((await client.resume(runId, { accept: "audit" })).output).toBe(60);
  expect(inputsOf(client, "audit")).toEqual([58, 59, 60]);
});

test("a map that changes one round in the middle is refused, and --from starts the loop again with new keys", async () => {
  const client = await edit(await failedInRound57(), "skipping");
  await expect(client.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "input", from: "count" }] });
  expect(await dryRun(client, { from: "count" })).toEqual({ count: "run 0+58" });
  expect((await client.resume(runId, { from: "count" })).output).toBe(60);
  expect(new Set(client.calls("count").map(({ idempotencyKey }) => idempotencyKey)).size).toBe(58 + 59);
});

test("after TooManyRounds, a loop goes on with a higher maxRounds", async () => {
  const before = await deploy("short");
  expect((await before.run(0, { runId })).error).toMatchObject({ name: "TooManyRounds" });
  expect(await dryRun(before)).toEqual({ count: "reuse 3+0", last: "skip" });
  const client = await edit(before, "raised");
  expect(await dryRun(client)).toEqual({ count: "run 3+1", last: "run" });
  expect((await client.resume(runId)).output).toBe(5);
  expect(inputsOf(client, "count")).toEqual([0, 1, 2, 3, 4]);
});

test("after PageRepeated, the fixed fetch gets that page again", async () => {
  const client = await deploy("paging");
  client.replace("fetch", (at) => ({ page: [0, 1], next: Math.max(at, 1) }));
  expect((await client.run(0, { runId })).error).toMatchObject({ name: "PageRepeated" });
  expect(await dryRun(client.restore("fetch"))).toEqual({ fetch: "run 1+1", save: "run 2+1", last: "run" });
  expect((await client.resume(runId)).output).toEqual(PAGES);
  expect(inputsOf(client, "fetch")).toEqual([0, 1, 1, 2]);
});

test("a repair runs only the items that pages went on without, and --from all pages", async () => {
  const client = await deploy("paging");
  client.inject("save", broken, { item: [0, 1] }).inject("save", broken, { item: [1, 0] });
  expect((await client.run(0, { runId })).output).toEqual([[0], [11], [20, 21]]);
  expect(actionsOf(await client.repair(runId, { dryRun: true }))).toEqual({
    fetch: "reuse 3+0",
    save: "run 4+2",
    last: "run",
  });
  expect((await client.repair(runId)).output).toEqual(PAGES);
  expect(inputsOf(client, "save", 6)).toEqual([1, 10]);
  expect(callCounts(client, "fetch", "last")).toEqual([3, 2]);
  expect((await client.repair(runId, { dryRun: true })).verdict).toBe("nothing");

  expect((await client.resume(runId, { from: "save" })).output).toEqual(PAGES);
  expect(callCounts(client, "fetch", "save", "last")).toEqual([6, 14, 3]);
});

test("a repair of a run that failed in a later page also finishes that page", async () => {
  const client = await deploy("paging");
  await client
    .inject("save", broken, { item: [0, 1] })
    .inject("fetch", broken, { item: [2] })
    .run(0, { runId });
  expect((await client.repair(runId)).output).toEqual(PAGES);
  expect(callCounts(client, "fetch", "save")).toEqual([4, 7]);
});

test("a repair in a loop is refused, as later rounds have built on the failure", async () => {
  const client = await deploy("tolerantLoop");
  expect((await client.inject("save", broken).run(0, { runId })).output).toBe(2);
  const problems = [{ reason: "handled", from: "save" }];
  expect(await client.repair(runId, { dryRun: true })).toMatchObject({ verdict: "refuse", problems });
  await expect(client.repair(runId)).rejects.toMatchObject({ problems });
  expect(callCounts(client, "save", "count")).toEqual([2, 2]);
});

test("another config for a loop's only stage is refused as that, and accepting it keeps the rounds", async () => {
  const before = await deploy("countingFive");
  await before.inject("last", broken).run(0, { runId });
  const client = await edit(before, "reconfigured");
  const { problems } = await client.resume(runId, { dryRun: true });
  expect(problems).toMatchObject([{ reason: "config", step: "count", message: expect.not.stringContaining("items") }]);
  expect((await client.resume(runId, { accept: ["count"] })).output).toBe(5);
  expect(callCounts(client, "count")).toEqual([5]);
});
