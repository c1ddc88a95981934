// Ordinary fixes between a failure and its resume. R6 is in test/cli/run-settings.slow.test.ts, R10 in
// test/client/schedule/coverage.slow.test.ts and R11 in test/client/start.test.ts.
import { renderReport } from "stepline/client";
import { expect, test } from "vitest";
import { tick } from "../../lib/client/schedule/tick.ts";
import { startExecution, startRequest } from "../../lib/client/start.ts";
import { hold, watch } from "../client/harness.ts";
import { broken, callCounts, deploy, edit, runId, truncatingAfterLoad } from "./scenarios-harness.ts";

const BEFORE_LOAD = { reason: "order", step: "truncate", from: "truncate" };
const REFUSED = { code: "ResumeRefused", problems: [BEFORE_LOAD] };

test("S13: a stage that is inserted before the fixed one runs, and the finished ones do not", async () => {
  const client = await deploy("chain");
  await client.inject("c", broken).run(0, { runId });
  expect((await (await edit(client, "lengthened")).resume(runId)).output).toBe(4);
  expect(callCounts(client, "a", "b", "inserted", "c")).toEqual([1, 1, 1, 2]);
});

test("R1: filtering out a poison item charges nobody again", async () => {
  const client = await deploy("billing");
  client.inject("bill", broken, { item: [0] });
  expect((await client.run(["poison", "alice"], { runId })).error).toMatchObject({ item: [0] });
  await client.cloud.drain();
  expect(await client.checkpoints(runId)).toMatchObject([{ stage: "bill", item: [1] }]);
  expect((await (await edit(client, "filtered")).resume(runId)).output).toEqual(["alice"]);
  expect(callCounts(client, "bill")).toEqual([2]);
});

test("R2: two keys that change places keep their own results", async () => {
  const client = await deploy("regions");
  await client.inject("last", broken).run(0, { runId });
  expect((await (await edit(client, "swapped")).resume(runId)).output).toEqual({
    eu: "total of EU",
    us: "total of US",
  });
  expect(callCounts(client, "total")).toEqual([2]);
});

test("R3: a truncate before a finished load is refused until it is accepted, and the run shows both", async () => {
  const client = await truncatingAfterLoad();
  const requests = watch(client);
  expect(await client.resume(runId, { dryRun: true })).toMatchObject({
    verdict: "refuse",
    problems: [BEFORE_LOAD],
    steps: [{ action: "refuse" }, { action: "reuse" }, { action: "run" }],
  });
  expect(requests.filter(({ operation }) => !/^(Get|Query)/.test(operation))).toEqual([]);

  await expect(client.resume(runId)).rejects.toMatchObject(REFUSED);
  await expect(client.start(1, { runId })).rejects.toMatchObject(REFUSED);
  expect(callCounts(client, "truncate", "load", "check")).toEqual([0, 1, 1]);
  const refusal = { status: "FAILED", executionCount: 1, refusal: { problems: [BEFORE_LOAD] } };
  expect((await client.runs()).runs).toMatchObject([refusal]);
  const report = async () => renderReport(client.target.job, await client.show(runId));
  expect(await report()).toContain("<code>--accept truncate</code>");

  expect((await client.resume(runId, { accept: "truncate" })).status).toBe("SUCCEEDED");
  expect(callCounts(client, "truncate", "load", "check")).toEqual([1, 1, 2]);
  const { accepted, refusal: standing } = await client.show(runId);
  expect([accepted, standing]).toEqual([[{ reason: "order", step: "truncate", execution: 2 }], undefined]);
  expect(await report()).toMatch(/Execution 2 accepted \S+truncate/);
});

test("R4: a tap that is put before a finished one does not make that one run again", async () => {
  const client = await deploy("tapped");
  await client.inject("b", broken).run(0, { runId });
  expect((await (await edit(client, "tappedTwice")).resume(runId)).output).toBe(2);
  expect(client.logs.filter(({ message }) => message === "notify")).toHaveLength(1);
});

test("R5: a fallback that was decided on another input is not taken", async () => {
  const client = await deploy("parsing");
  await client.inject("last", broken).run("2,5", { runId });
  const fixed = await edit(client, "cleaned");
  await expect(fixed.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "handled", from: "parse" }] });
  expect((await fixed.resume(runId, { from: "parse" })).output).toBe(2.5);
});

test("R7: a renamed stage is refused, and goes on with renamedFrom, through its codec", async () => {
  const client = await deploy("charging");
  await client.inject("file", broken).run(5, { runId });
  await expect((await edit(client, "renamed")).resume(runId)).rejects.toThrow('{ renamedFrom: "charge" }');
  expect((await (await edit(client, "declared")).resume(runId)).output).toBe(5);
  expect(callCounts(client, "charge", "chargeCard")).toEqual([1, 0]);
});

test("R8: an order that has been refunded is not shipped", async () => {
  const client = await deploy("refunding");
  await client.inject("ship", broken).run(0, { runId });
  expect((await client.resume(runId)).error).toMatchObject({ message: "refunded" });
  expect(callCounts(client, "ship", "refund")).toEqual([1, 1]);
});

test("R9: a resume waits for a call that has outlived the failure beside it", async () => {
  const client = await deploy("racing");
  const load = hold(client, "load");
  client.replace("flaky", (n, { attempt }) => (attempt === 1 ? load.entered.then(() => Promise.reject(broken)) : n));
  await client.run(1, { runId });
  expect(await client.resume(runId, { dryRun: true })).toMatchObject({ verdict: "resume", waitsFor: ["load"] });
  client.intercept.invoke = (_name, _payload, proceed) =>
    proceed().catch((error) => {
      if (JSON.stringify([error, error.message]).includes("may still be running")) load.release();
      throw error;
    });
  expect((await client.resume(runId)).output).toEqual([1, 1]);
  expect(callCounts(client, "load")).toEqual([1]);
});

test("a resume reads the whole run only if the code or the config has changed", async () => {
  const client = await deploy("chain");
  await client.inject("c", broken, { times: 3 }).run(0, { runId });
  async function queriesOfResume(deployment: typeof client) {
    let queries = 0;
    client.intercept.request = (request, proceed) => {
      if (request.operation === "Query") queries++;
      return proceed();
    };
    await deployment.resume(runId);
    return queries;
  }
  expect(await queriesOfResume(client)).toBe(0);
  const configured = await edit(client, "chain", { config: { other: true } });
  expect(await queriesOfResume(configured)).toBeGreaterThan(0);
  expect(await queriesOfResume(configured)).toBe(0);
});

test("an Express start that was not awaited reports its refusal, and so does a duplicate event's run", async () => {
  const client = await truncatingAfterLoad({ type: "express" });
  const request = await startRequest(client.target, 1, { runId });
  await client.cloud.finished((await startExecution(client.target, { ...request, triggered: true })).executionArn);
  expect(await client.show(runId)).toMatchObject({ status: "FAILED", refusal: { problems: [BEFORE_LOAD] } });
  await expect(client.start(1, { runId }).then((started) => client.wait(started))).rejects.toMatchObject(REFUSED);
  await expect(client.resume(runId)).rejects.toMatchObject(REFUSED);
  expect(callCounts(client, "truncate")).toEqual([0]);
});

test("a run that ticks cannot resume stays failed, and is tried ever more rarely", async () => {
  const before = await deploy("nightly", { now: new Date("2026-03-01T06:00Z") });
  const { heldBy } = await before.inject("check", broken).catchUp();
  const client = await edit(before, "nightlyTruncating");
  const minutes: number[] = [];
  for (let minute = 1; minute <= 20; minute++) {
    client.clock.advance(60_000);
    const { executionArn } = await tick(client.target);
    if (executionArn) minutes.push(await client.cloud.finished(executionArn).then(() => minute));
  }
  expect(minutes).toEqual([1, 3, 7, 15]);
  const run = await client.show(heldBy?.runId as string);
  expect(run).toMatchObject({ status: "FAILED", error: { stage: "check" }, refusal: { problems: [BEFORE_LOAD] } });
  expect((await client.catchUp()).heldBy).toMatchObject({ status: "FAILED", problems: [BEFORE_LOAD] });
  expect(callCounts(client, "truncate")).toEqual([0]);
});

test("accepting one edit does not accept the next", async () => {
  const client = await deploy("loading");
  await client.inject("check", broken).run(1, { runId });
  const accepting = (await edit(client, "otherInput")).inject("check", broken);
  expect((await accepting.resume(runId, { accept: "load" })).status).toBe("FAILED");

  const truncating = await edit(accepting, "truncating");
  await expect(truncating.resume(runId)).rejects.toMatchObject(REFUSED);
  const renaming = await edit(truncating, "loadRenamed");
  await expect(renaming.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "removed", step: "fill" }] });
});

test("a rename that is rolled back keeps its finished work", async () => {
  const client = await deploy("charging");
  await client.inject("file", broken).run(5, { runId });
  const declared = (await edit(client, "declared")).inject("file", broken);
  expect((await declared.resume(runId)).status).toBe("FAILED");
  expect((await (await edit(declared, "charging")).resume(runId)).output).toBe(5);
  expect(callCounts(client, "charge", "chargeCard")).toEqual([1, 0]);
});

test("--from a stage that has moved into an alternative tries the new primary", async () => {
  const before = await deploy("taxing");
  await before.inject("last", broken).run(0, { runId });
  const client = await edit(before, "taxingAtWorst");
  await expect(client.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "moved", from: "taxes" }] });
  expect((await client.resume(runId, { from: "taxes" })).output).toBe(1);
  expect(callCounts(client, "rates", "taxes")).toEqual([1, 1]);
});

test("a new list with a key around a finished list is refused, though its stage is used outside it too", async () => {
  const before = await deploy("savingOnce");
  await before.replace("save", (value) => (Array.isArray(value) ? Promise.reject(broken) : value)).run(0, { runId });
  const client = await edit(before.restore("save"), "savingByTenant");
  await expect(client.resume(runId)).rejects.toMatchObject({ problems: [{ reason: "moved", step: "save" }] });
  expect(callCounts(client, "save")).toEqual([3]);
});
