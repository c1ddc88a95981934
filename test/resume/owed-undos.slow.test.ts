// No resume loses an undo that is owed, whichever way it sends the run.
import { faults } from "stepline/testing";
import { expect, test } from "vitest";
import { gate } from "../pipeline/helpers.ts";
import { broken, callCounts, deploy, dryRun, edit, runId } from "./scenarios-harness.ts";

const keysOf = (client, step: string) => client.calls(step).map(({ idempotencyKey }) => idempotencyKey);

async function failing(name, ...steps: string[]) {
  const client = await deploy(name);
  for (const step of steps) client.inject(step, broken);
  expect((await client.run(0, { runId })).error).toMatchObject({ name: "UndoFailed" });
  return client;
}

/** A run that is cut off in a call of one step, with nothing undone. */
async function cutOffIn(name, step: string, input = 0) {
  const client = await deploy(name);
  const [called, stopped] = [gate(), gate()];
  client.replace(step, async (n) => {
    if (client.calls(step).length > 1) return n + 1;
    called.open();
    await stopped.opened;
    return n;
  });
  await client.start(input, { runId });
  await called.opened;
  await client.stop(runId, { now: true });
  client.intercept.request = async (request, proceed) => {
    if (!request.functionName) return proceed();
    await request.killCaller();
    throw faults.droppedConnection();
  };
  stopped.open();
  await client.cloud.drain();
  client.intercept.request = undefined;
  return client;
}

test.for([
  ["orderingIfOne", "ship", "release"],
  ["stagingIfOne", "swap", "drop"],
])("%s cleans up first when --from leads into the other branch", async ([name, step, undo]) => {
  const client = (await failing(name, step, undo)).replace("count", () => 7);
  expect(await dryRun(client, { from: "count" })).toMatchObject({ [undo]: "run" });
  expect((await client.resume(runId, { from: "count" })).output).toBe(7);
  const [first, ...later] = keysOf(client, undo);
  expect(later).toEqual([first]);
});

test("a release that is due after a body that finished is made first too, and a later check is not misled by it", async () => {
  const client = (await failing("stagingIfOne", "drop")).inject("count", broken);
  expect((await client.resume(runId, { from: "count" })).error).toMatchObject({ stage: "count" });
  expect(callCounts(client, "create", "drop")).toEqual([1, 2]);
  expect((await client.resume(runId, { dryRun: true })).problems).toEqual([]);
  expect((await client.resume(runId)).output).toBe(4);
  expect(callCounts(client, "create", "drop")).toEqual([2, 3]);
});

test("a loop that starts again first undoes the round that it may never reach", async () => {
  const client = await deploy("orderingPages");
  client.replace("ship", (n) => (n > 20 ? Promise.reject(broken) : n)).inject("release", broken);
  expect((await client.run(0, { runId })).error).toMatchObject({ name: "UndoFailed", item: [2] });
  client.replace("fetch", () => ({ page: [0], next: null }));
  expect((await client.resume(runId, { from: "fetch" })).output).toEqual([2]);
  expect(client.calls("release").map(({ input }) => input.input)).toEqual([20, 20]);
});

test("--from a primary first undoes what its alternative owes", async () => {
  const client = await failing("orderingAtWorst", "count", "ship", "release");
  expect((await client.resume(runId, { from: "count" })).output).toBe(1);
  expect(callCounts(client, "reserve", "release")).toEqual([1, 2]);
});

test("accepting a route past a saga undoes it, and an undo that fails again is still owed", async () => {
  const client = await edit(await cutOffIn("orderingIfOne", "ship"), "neverOrdering");
  const { problems } = await client.resume(runId, { dryRun: true });
  expect(problems[0].message).toContain("If this is accepted, it is undone first.");
  const accept = problems.map(({ step }) => step);
  expect((await client.inject("release", broken).resume(runId, { accept })).error.name).toBe("UndoFailed");
  expect(callCounts(client, "refund", "release", "audit")).toEqual([1, 1, 0]);
  expect((await client.resume(runId)).output).toBe(1);
  expect(callCounts(client, "refund", "release", "audit")).toEqual([1, 2, 1]);
});

test("a step that was cut off, and is then given another input, is undone for both", async () => {
  const client = await edit(await cutOffIn("ordering", "reserve", 1), "orderingTenfold");
  await client.inject("charge", broken).resume(runId);
  expect(client.calls("release").map(({ input }) => input)).toEqual([{ input: 10, output: 11 }, { input: 1 }]);
});

test.for([
  ["countingFive", "countingUndoably", "count"],
  ["staging", "stagingUndoably", "fill"],
])("%s cannot get an undo for work that no resume enters again", async ([name, edited, step]) => {
  const before = await deploy(name);
  await before.inject("last", broken).run(0, { runId });
  const client = await edit(before, edited);
  await expect(client.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "moved", step }] });
  expect((await client.resume(runId, { accept: step })).status).toBe("SUCCEEDED");
});

test("it can if its saga is complete", async () => {
  const before = await deploy("countingInSaga");
  await before.inject("last", broken).run(0, { runId });
  expect((await (await edit(before, "countingInSagaUndoably")).resume(runId)).output).toBe(5);
});

test("another config for a whole saga names the undo that it affects, and does not take it for gone", async () => {
  const client = await edit(await failing("ordering", "ship", "release"), "orderingElsewhere");
  const { problems } = await client.resume(runId, { dryRun: true });
  expect(problems).toMatchObject([{ step: "reserve", message: expect.stringContaining("has got another config") }]);
  expect((await client.resume(runId, { accept: "reserve" })).output).toBe(3);
  expect(callCounts(client, "release")).toEqual([2]);
});
