// Edits to what would undo a saga that is complete or half undone.
import { describe, expect, test } from "vitest";
import { withLedger } from "./ledger.ts";

async function failing(job, ...steps: string[]) {
  job.world.refuses = new Set(steps);
  const { runId, status } = await job.run("order");
  expect(status).toBe("FAILED");
  job.world.refuses.clear();
  return runId;
}

const statusOf = ({ steps }, name: string) => steps.find((step) => step.name === name).status;

describe("a complete saga that runs again and fails", () => {
  test.for([
    ["complete", "completeInSaga", "charge"],
    ["completeInSaga", "complete", "charge"],
    ["complete", "completeInResource", "open"],
    ["completeInResource", "complete", "charge"],
    ["completeInSaga", "completeSplitInSaga", "charge"],
  ])("undoes both times, though %s has become %s", async ([before, after, from]) => {
    await using job = await withLedger(before);
    const runId = await failing(job, "notify");
    const edited = await job.edited(after);
    job.world.refuses.add("ship");
    const { problems } = await edited.resume(runId, { from, dryRun: true });
    const accept = problems.map(({ step }) => step);
    expect((await edited.resume(runId, { from, accept })).error).toMatchObject({ stage: "ship" });
    const { calls } = job.ledgerOf(runId);
    const countOf = (step: string) => calls.filter((call) => call === `${step} order`).length;
    expect(["charge", "refund", "release"].map(countOf)).toEqual([2, 2, countOf("reserve")]);
  });

  test.for([
    ["complete", "completeWithoutRefund"],
    ["completeWithoutRefund", "complete"],
    ["complete", "completeApart"],
    ["complete", "completeInSaga"],
  ])("is refused if %s has become %s, which could not undo the first time", async ([before, after]) => {
    await using job = await withLedger(before);
    const runId = await failing(job, "notify");
    const edited = await job.edited(after);
    expect((await edited.resume(runId, { dryRun: true })).problems).toEqual([]);
    const { problems } = await edited.resume(runId, { from: "reserve", dryRun: true });
    expect(new Set(problems.map(({ reason }) => reason))).toEqual(new Set(["undo"]));
  });

  test("leaves alone an inner saga that has moved out of it", async () => {
    await using job = await withLedger("completeNested");
    const runId = await failing(job, "notify");
    const edited = await job.edited("completeApart");
    job.world.refuses.add("ship");
    expect((await edited.resume(runId, { from: "reserve" })).error).toMatchObject({ stage: "ship" });
    expect(job.standing(runId)).toEqual(["reserve order"]);
  });

  test("undoes the steps that followed an inner saga's first time before that, if the inner one fails", async () => {
    await using job = await withLedger("completeInTurn");
    const runId = await failing(job, "notify");
    job.world.refuses.add("ship");
    await job.resume(runId, { from: "ship" });
    const undos = job.ledgerOf(runId).calls.filter((call) => /^re(fund|lease)/.test(call));
    expect(undos).toEqual(["refund order", "release order"]);
  });

  test("undoes each time of an inner saga after the steps that were built on it", async () => {
    await using job = await withLedger("completeNested");
    const runId = await failing(job, "notify");
    job.world.refuses.add("ship");
    await job.resume(runId, { from: "reserve" });
    const undos = job.ledgerOf(runId).calls.filter((call) => /^re(fund|lease)/.test(call));
    expect(undos).toEqual(["refund order", "release order", "refund order", "release order"]);
  });

  test.for([
    ["complete", "completeWithoutRefund"],
    ["completeWithoutRefund", "complete"],
  ])("does not show as undone what stands once that is accepted, from %s to %s", async ([before, after]) => {
    await using job = await withLedger(before);
    const runId = await failing(job, "notify");
    const edited = await job.edited(after);
    job.world.refuses.add("reserve");
    await edited.resume(runId, { from: "reserve", accept: ["charge"] });
    expect(job.standing(runId)).toEqual(["charge order"]);
    const shown = await edited.show(runId);
    expect(statusOf(shown, "charge")).not.toBe("UNDONE");
    expect(shown.cleanup).toBeUndefined();
  });
});

test("a saga is not put around finished items while another may fail before it has come to them", async () => {
  await using job = await withLedger("eachComplete");
  const [halfDone, done] = [await failing(job, "ship b"), await failing(job, "notify")];
  const edited = await job.edited("allComplete");
  expect((await edited.resume(done, { dryRun: true })).problems).toEqual([]);
  await expect(edited.resume(halfDone)).rejects.toThrow(/its undo or saga is new/);
});

test("a complete saga stays done when an edit takes away a resource that was entered twice", async () => {
  await using job = await withLedger("resourceRetried");
  const runId = await failing(job, "ship");
  await (await job.edited("sagaRetried")).resume(runId);
  const { calls, wrongs } = job.ledgerOf(runId);
  expect([calls.filter((call) => call === "charge order").length, wrongs]).toEqual([2, []]);
});

describe("an undo or release that is owed", () => {
  test("is run by a stop if it failed while a retry was taking back a finished resource", async () => {
    await using job = await withLedger("resourceRetried");
    const runId = await failing(job, "ship", "refund");
    await job.stop(runId);
    expect(job.standing(runId)).toEqual([]);
  });

  test("runs before a stage that has been put before its saga", async () => {
    await using job = await withLedger("bare");
    const runId = await failing(job, "ship", "refund");
    const { calls } = job.ledgerOf(runId);
    calls.length = 0;
    await (await job.edited("afterNewStage")).resume(runId);
    expect(calls.map((call) => call.split(" ")[0]).join(" ")).toBe("refund release open reserve charge ship");
  });

  test.for([
    ["bare", "refundRenamed", "refund", "charge"],
    ["held", "heldOtherwise", "close", "open"],
  ])("is not handed to another stage when %s becomes %s", async ([before, after, undo, step]) => {
    await using job = await withLedger(before);
    const runId = await failing(job, "ship", undo);
    await expect((await job.edited(after)).resume(runId)).rejects.toMatchObject({
      problems: [{ reason: "undo", step, message: expect.stringContaining(`renamedFrom: "${undo}"`) }],
    });
  });

  test("is no longer shown as owed once its loss is accepted", async () => {
    await using job = await withLedger("held");
    const runId = await failing(job, "ship", "close");
    const edited = await job.edited("notHeld");
    expect((await edited.resume(runId, { accept: ["open"] })).status).toBe("SUCCEEDED");
    expect((await edited.show(runId)).cleanup).toBeUndefined();
  });

  test("is still owed for a step's first time once its second has been undone", async () => {
    await using job = await withLedger("complete");
    const runId = await failing(job, "notify");
    let refunds = 0;
    job.replace("refund", () => (++refunds === 2 ? Promise.reject(new Error("down")) : undefined));
    job.world.refuses.add("ship");
    expect((await job.resume(runId, { from: "charge" })).error).toMatchObject({ name: "UndoFailed" });
    expect((await job.show(runId)).cleanup.owed).toEqual(["refund", "release"]);
    const { steps } = await job.resume(runId, { dryRun: true });
    expect(steps.find(({ name }) => name === "refund").action).toBe("run");
    await expect((await job.edited("completeWithoutRefund")).resume(runId)).rejects.toMatchObject({
      problems: [{ reason: "undo", step: "charge" }],
    });
  });

  test("is counted by a dry run for an item that the list has lost", async () => {
    await using job = await withLedger("together");
    job.world.refuses = new Set(["charge o2", "refund"]);
    const { runId } = await job.run(["o0", "o1", "o2"]);
    const { steps } = await (await job.edited("togetherWithout")).resume(runId, { dryRun: true });
    expect(steps.find(({ name }) => name === "release").items).toMatchObject({ run: 3 });
  });
});
