// Resumes of sagas and resources, on real bundles.
import { expect, test } from "vitest";
import { actionsOf, broken, callCounts, deploy, dryRun, edit, runId } from "./scenarios-harness.ts";

const keyCount = (client, step: string) => new Set(client.calls(step).map(({ idempotencyKey }) => idempotencyKey)).size;
const ORDER = ["reserve", "charge", "ship", "refund", "release"];
const TABLE = ["create", "fill", "swap", "drop"];

/** A run in which the charge has been refunded, and the reservation could not be released. */
async function owingRelease() {
  const client = await deploy("ordering");
  const { error } = await client.inject("ship", broken).inject("release", broken).run(0, { runId });
  expect(error).toMatchObject({ name: "UndoFailed" });
  return client;
}

test("a saga that was undone runs again with new keys, and --from keeps the steps before its stage", async () => {
  const client = await deploy("ordering");
  await client.inject("ship", broken).run(0, { runId });
  const again = { reserve: "run", release: "skip", charge: "run", refund: "skip", ship: "run", last: "run" };
  expect(await dryRun(client)).toEqual(again);
  expect((await client.resume(runId)).output).toBe(3);
  expect(ORDER.map((step) => keyCount(client, step))).toEqual([2, 2, 2, 1, 1]);

  expect(await dryRun(client, { from: "charge" })).toEqual({ ...again, reserve: "reuse" });
  expect((await client.resume(runId, { from: "charge" })).output).toBe(3);
  expect(callCounts(client, ...ORDER)).toEqual([2, 3, 3, 1, 1]);
  expect(keyCount(client, "charge")).toBe(3);

  await client.inject("ship", broken).resume(runId, { from: "ship" });
  // Both charges of this attempt stand, so each gets a refund of its own.
  expect(callCounts(client, ...ORDER)).toEqual([2, 3, 4, 3, 2]);
  expect(keyCount(client, "refund")).toBe(3);
});

test("after an undo has failed, a resume finishes undoing before it begins again", async () => {
  const client = await owingRelease();
  expect(await dryRun(client)).toMatchObject({ release: "run", refund: "skip", reserve: "run" });
  client.replace("reserve", () => client.calls("release").length);
  expect((await client.resume(runId)).output).toBe(4);
  expect(callCounts(client, ...ORDER)).toEqual([2, 2, 2, 1, 2]);
  expect(keyCount(client, "release")).toBe(1);
});

test("an undo that a resume with --from has caught up on runs again for the next attempt", async () => {
  const client = await owingRelease();
  expect((await client.inject("ship", broken).resume(runId, { from: "reserve" })).error).toMatchObject({
    stage: "ship",
  });
  expect(callCounts(client, ...ORDER)).toEqual([2, 2, 2, 2, 3]);
  // The release that failed may have had its effect, so its second call has the same key.
  expect(keyCount(client, "release")).toBe(2);
});

test("an undo that is still owed can be neither removed nor moved, and one that has run can", async () => {
  const failed = await owingRelease();
  const refusal = { problems: [{ reason: "undo", step: "reserve" }] };
  const removed = await edit(failed, "noRelease");
  expect(await removed.resume(runId, { dryRun: true })).toMatchObject({ verdict: "refuse", ...refusal });
  await expect(removed.resume(runId)).rejects.toMatchObject(refusal);
  await expect((await edit(failed, "reservingFirst")).resume(runId)).rejects.toMatchObject(refusal);
  const client = await edit(failed, "noRefund");
  expect((await client.resume(runId)).output).toBe(3);
  expect(callCounts(client, ...ORDER)).toEqual([2, 2, 2, 1, 2]);
});

test("an undo or release that is owed gets another config, and so another key, only if that is accepted", async () => {
  const client = await edit(await owingRelease(), "releasingElsewhere");
  await expect(client.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "undo", step: "reserve" }] });
  expect(callCounts(client, "release")).toEqual([1]);
  expect((await client.resume(runId, { accept: "reserve" })).output).toBe(3);
  expect(keyCount(client, "release")).toBe(2);

  const before = await deploy("staging");
  await before.inject("drop", broken).run(0, { runId });
  const dropping = await edit(before, "droppingElsewhere");
  await expect(dropping.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "undo", step: "create" }] });
});

test("accepting the loss of an undo goes on without it", async () => {
  const client = await edit(await owingRelease(), "noRelease");
  expect((await client.resume(runId, { accept: "reserve" })).output).toBe(3);
  expect(callCounts(client, ...ORDER)).toEqual([2, 2, 2, 1, 1]);
});

test("a saga whose failure was handled is not tried again, and must not have failed on another input", async () => {
  const before = await deploy("handling");
  await before.inject("ship", broken).inject("last", broken).run(0, { runId });
  const other = await edit(before, "handlingAnother");
  await expect(other.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "handled" }] });
  const client = await edit(before, "handling", { config: { other: true } });
  expect(await dryRun(client)).toMatchObject({ reserve: "skip", ship: "skip", release: "skip", last: "run" });
  expect((await client.resume(runId)).output).toBe(-1);
  expect(callCounts(client, ...ORDER)).toEqual([1, 1, 1, 1, 1]);
});

test("a saga whose failure was tolerated stays undone on a resume, and a repair runs it again", async () => {
  const before = await deploy("tolerating");
  await before
    .inject("ship", broken, { item: [1] })
    .inject("last", broken)
    .run([0, 10], { runId });
  const client = await edit(before, "tolerating", { config: { other: true } });
  expect(await dryRun(client)).toMatchObject({ reserve: "reuse 1+0", last: "run" });
  expect((await client.resume(runId)).output).toEqual([3]);
  expect(actionsOf(await client.repair(runId, { dryRun: true }))).toMatchObject({
    reserve: "run 1+1",
    refund: "skip 0+0",
  });
  expect((await client.repair(runId)).output).toEqual([3, 13]);
  expect(callCounts(client, ...ORDER)).toEqual([3, 3, 3, 1, 1]);
  expect(keyCount(client, "reserve")).toBe(3);
});

test.for([
  ["orderingAtWorst", {}],
  ["orderingAtWorst", { config: { other: true } }],
  ["loopingAtWorst", {}],
  ["loopingAtWorst", { config: { other: true } }],
] as const)(
  "%s with %o: an alternative binds while it owes an undo, and not once it is undone",
  async ([name, options]) => {
    const before = await deploy(name);
    await before.inject("count", broken).inject("ship", broken).inject("release", broken).run(0, { runId });
    const owing = await edit(before, name, options);
    expect((await owing.resume(runId)).output).toBe(3);
    expect(callCounts(owing, "count", ...ORDER)).toEqual([1, 2, 2, 2, 1, 2]);

    const again = await edit(before, name);
    await again.inject("count", broken).inject("ship", broken).run(0, { runId: "undone" });
    const undone = await edit(before, name, options);
    expect((await undone.resume("undone")).output).toBe(1);
  },
);

test("after a release has failed, a resume releases and does not repeat the body", async () => {
  const before = await deploy("staging");
  expect((await before.inject("drop", broken).run(0, { runId })).error).toMatchObject({ name: "UndoFailed" });
  const audited = await edit(before, "stagingAudited");
  await expect(audited.resume(runId)).rejects.toMatchObject({ problems: [{ from: "create" }] });
  const client = await edit(before, "staging");
  expect(await dryRun(client)).toEqual({ create: "reuse", fill: "reuse", swap: "reuse", drop: "run", last: "run" });
  expect((await client.resume(runId)).output).toBe(3);
  expect(callCounts(client, ...TABLE)).toEqual([1, 1, 1, 2]);
});

test("a released resource is acquired again, after a failure and for --from", async () => {
  const client = await deploy("staging");
  await client.inject("swap", broken).run(0, { runId });
  const again = { create: "run", fill: "run", swap: "run", drop: "run", last: "run" };
  expect(await dryRun(client)).toEqual(again);
  expect((await client.resume(runId)).output).toBe(3);
  expect(await dryRun(client, { from: "swap" })).toEqual(again);
  expect((await client.resume(runId, { from: "swap" })).output).toBe(3);
  expect(TABLE.map((step) => keyCount(client, step))).toEqual([3, 3, 3, 3]);
});

test.for([
  ["stagingHandled", 0, -1],
  ["stagingTolerated", [0], []],
] as const)("%s: a resource stays released after a failure that was dealt with", async ([name, input, output]) => {
  const before = await deploy(name);
  await before.inject("swap", broken).inject("last", broken).run(input, { runId });
  const client = await edit(before, name, { config: { other: true } });
  expect((await client.resume(runId)).output).toEqual(output);
  expect(callCounts(client, ...TABLE)).toEqual([1, 1, 1, 1]);
});

test("an acquiring that failed keeps its key, and the resource that it then gets stays finished", async () => {
  const before = await deploy("staging");
  await before.inject("create", broken).inject("last", broken).run(0, { runId });
  expect((await before.resume(runId)).error).toMatchObject({ stage: "last" });
  const client = await edit(before, "staging", { config: { other: true } });
  expect((await client.resume(runId)).output).toBe(3);
  expect(callCounts(client, ...TABLE)).toEqual([2, 1, 1, 1]);
  expect(keyCount(client, "create")).toBe(1);
});

test("a new saga around them loses neither an undo that is owed nor a resource that has finished", async () => {
  const widened = await edit(await owingRelease(), "widened");
  expect((await widened.resume(runId)).output).toBe(3);
  expect(callCounts(widened, ...ORDER)).toEqual([2, 2, 2, 1, 2]);

  const before = await deploy("staging");
  await before.inject("last", broken).run(0, { runId });
  expect((await (await edit(before, "stagingInSaga")).resume(runId)).output).toBe(3);
  expect(callCounts(before, ...TABLE)).toEqual([1, 1, 1, 1]);
});

test("--from releases a resource that is still held before it acquires another", async () => {
  const client = await deploy("staging");
  await client.inject("drop", broken).run(0, { runId });
  client.replace("create", () => client.calls("drop").length);
  expect((await client.resume(runId, { from: "fill" })).output).toBe(4);
  expect(client.calls("drop").map(({ input }) => input)).toEqual([1, 1, 2]);
});
