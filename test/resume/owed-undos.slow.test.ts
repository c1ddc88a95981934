// No resume loses an undo that is owed, whichever way it sends the run.
import { faults } from "stepline/testing";
import { expect, test } from "vitest";
import { gate } from "../pipeline/helpers.ts";
import { actionsOf, broken, callCounts, deploy, dryRun, edit, runId } from "./scenarios-harness.ts";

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
  expect(new Set(keysOf(client, "release")).size).toBe(2);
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

test.for([
  ["counted", "ship", "countedInSaga", ["refund", "release"]],
  ["countedStaging", "swap", "countedStagingInSaga", ["drop"]],
] as const)("%s, cut off and then put in a saga, still cleans up", async ([name, step, edited, undos]) => {
  const once = undos.map(() => 1);
  const stopped = await edit(await cutOffIn(name, step), edited);
  await stopped.stop(runId);
  expect(callCounts(stopped, ...undos)).toEqual(once);

  const rerun = await edit(await cutOffIn(name, step), edited);
  await rerun.inject("count", broken).resume(runId, { from: "count" });
  expect(callCounts(rerun, ...undos)).toEqual(once);
});

test("a saga under way is undone before a new resource around it can fail and set its work aside", async () => {
  const client = await edit(await cutOffIn("counted", "ship"), "countedInTable");
  expect(await dryRun(client, { accept: "create" })).toMatchObject({ refund: "run", release: "run", charge: "run" });
  client.replace("create", () => client.calls("release").length * 100);
  expect((await client.resume(runId, { accept: ["create", "reserve", "charge"] })).output).toBe(103);
  expect(callCounts(client, "charge", "refund")).toEqual([2, 1]);
});

test.for(["countedRetried", "countedInSaga"] as const)(
  "%s: a saga that was undone first in a new scope can be undone and done once more",
  async (edited) => {
    const client = await edit(await cutOffIn("counted", "ship"), edited);
    const first = await client.inject("ship", broken).resume(runId, { from: "count" });
    if (first.error) await client.resume(runId);
    expect(callCounts(client, "reserve", "charge", "refund", "release")).toEqual([3, 3, 2, 2]);
  },
);

test("a saga that has finished in a resource, runs again and then fails, is undone for both times", async () => {
  const client = await deploy("countedInTable");
  await client.run(0, { runId });
  await client.inject("charge", broken).resume(runId, { from: "charge" });
  expect(callCounts(client, "reserve", "charge", "refund", "release")).toEqual([2, 2, 2, 2]);
  await client.inject("ship", broken).resume(runId);
  expect(callCounts(client, "reserve", "charge", "refund", "release")).toEqual([3, 3, 3, 3]);
  expect(new Set(keysOf(client, "refund")).size).toBe(3);
});

test("a dry run does not promise the undos of a body that has finished", async () => {
  const client = await failing("countedInTable", "drop");
  expect(await dryRun(client, { from: "charge" })).toMatchObject({ drop: "run", refund: "skip", release: "skip" });
});

test("a dry run of a repair says that the whole body of a resource runs again", async () => {
  const client = await deploy("savingInTable");
  await client.inject("save", broken, { item: [1] }).run(0, { runId });
  const actions = actionsOf(await client.repair(runId, { dryRun: true }));
  expect(actions).toEqual({ create: "run", fill: "run", save: "run 0+2", drop: "run" });
  expect((await client.repair(runId)).output).toEqual([2, 3]);
  expect(callCounts(client, "create", "fill", "save", "drop")).toEqual([2, 2, 4, 2]);
});

test("--from an undo step is refused, and repeats nothing", async () => {
  const client = await deploy("ordering");
  await client.run(0, { runId });
  await expect(client.resume(runId, { from: "refund" })).rejects.toThrow(/"refund" is an undo step/);
  expect(callCounts(client, "ship")).toEqual([1]);
});

test.for([
  ["ordering", 0, { from: "charge" }, [2, 1]],
  ["tolerating", [0, 10], { from: "charge" }, undefined],
  ["tolerating", [0, 10], undefined, [2, 2]],
  ["toleratingInSaga", [0, 10], undefined, [2, 2]],
] as const)("%s on %j, stopped while it runs again with %j, is undone", async ([name, input, options, undos]) => {
  const client = await deploy(name);
  if (!options) client.inject("ship", broken, { item: [1] });
  expect((await client.run(input, { runId })).status).toBe("SUCCEEDED");
  const halted = gate();
  client.intercept.request = async ({ body }, proceed) => {
    const response = await proceed();
    if (body.UpdateExpression?.includes("#halted")) halted.open();
    return response;
  };
  const called = gate();
  client.replace("ship", () => {
    called.open();
    return halted.opened;
  });
  const again = options ? client.resume(runId, options) : client.repair(runId);
  await called.opened;
  await client.stop(runId);
  expect((await again).status).toBe("STOPPED");
  // Both items of a list are run again, and either may have been reached.
  if (undos) expect(callCounts(client, "refund", "release")).toEqual(undos);
  else expect(client.calls("refund").length).toBeGreaterThanOrEqual(2);
});

test("a stop finishes the undoing that a repair has left", async () => {
  const client = await deploy("tolerating");
  await client.inject("ship", broken, { item: [1] }).run([0, 10], { runId });
  const { error } = await client.inject("ship", broken).inject("release", broken).repair(runId);
  expect(error.name).toBe("UndoFailed");
  await client.stop(runId);
  expect(callCounts(client, "refund", "release")).toEqual([2, 3]);
});

test.for(["reservingOutside", "noRelease"] as const)(
  "%s, under way, cannot get an undo for a step that has begun",
  async (name) => {
    const client = await edit(await cutOffIn(name, "ship"), "ordering");
    const refusal = { problems: [{ reason: "moved", step: "reserve" }] };
    await expect(client.stop(runId)).rejects.toMatchObject(refusal);
    await expect(client.resume(runId)).rejects.toMatchObject(refusal);
    expect((await client.resume(runId, { accept: "reserve" })).output).toBe(3);
    expect(callCounts(client, "reserve", "release")).toEqual([1, 0]);
  },
);
