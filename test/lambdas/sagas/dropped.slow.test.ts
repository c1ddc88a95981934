// A resume whose list no longer has an item that still owes an undo.
import { expect, test } from "vitest";
import { localFunctionName } from "../../../lib/local/deploy.ts";
import { gate } from "../../pipeline/helpers.ts";
import { oneByOne } from "./jobs.ts";
import { withLedger } from "./ledger.ts";

const ORDERS = ["o0", "o1", "o2"];
const REST = ["charge o0", "charge o2", "reserve o0", "reserve o2"];

async function failToUndo(job) {
  job.world.refuses.add("ship o1").add("refund o1");
  const { runId, error } = await job.run(ORDERS);
  expect(error.name).toBe("UndoFailed");
  job.world.refuses.clear();
  return runId;
}

async function stopMidway(job) {
  const [charging, stopped] = [gate(), gate()];
  job.intercept.invoke = async (name, _payload, proceed) => {
    if (name === localFunctionName(oneByOne, "charge") && job.calls("reserve").some(({ input }) => input === "o1")) {
      charging.open();
      await stopped.opened;
    }
    return proceed();
  };
  const { runId } = await job.start(ORDERS);
  await charging.opened;
  await job.stop(runId, { now: true });
  stopped.open();
  await job.cloud.drain();
  expect(job.standing(runId)).toContain("reserve o1");
  return runId;
}

test.for([
  ["oneByOne", "a failed undo", failToUndo],
  ["oneByOne", "stop --now", stopMidway],
  ["sideBySide", "a failed undo", failToUndo],
  ["sideBySide", "stop --now", stopMidway],
])("in %s, an item that an edit drops after %s is undone", async ([name, , interrupt]) => {
  await using job = await withLedger(name);
  const runId = await interrupt(job);
  const later = await job.edited(`${name}Without`);
  const { steps } = await later.resume(runId, { dryRun: true });
  expect(steps.find((step) => step.name === "release").action).toBe("run");
  expect((await later.resume(runId)).output).toEqual(["o0", "o2"]);
  expect([job.standing(runId), job.ledgerOf(runId).wrongs]).toEqual([REST, []]);
});

test("so is one that its source no longer gives", async () => {
  await using job = await withLedger("oneByOne");
  const runId = await failToUndo(job);
  job.replace("kept", () => ["o0", "o2"]);
  expect((await job.resume(runId, { from: "kept" })).output).toEqual(["o0", "o2"]);
  expect(job.standing(runId)).toEqual(REST);
});

test("a saga around the list would finish with half of the item's work, so that is refused", async () => {
  await using job = await withLedger("together");
  const runId = await stopMidway(job);
  const { problems } = await (await job.edited("togetherWithout")).resume(runId, { dryRun: true });
  expect(problems).toMatchObject([{ message: expect.stringContaining("would finish without undoing") }]);
});

test("a list that owes an undo can be made to take one item at a time", async () => {
  await using job = await withLedger("sideBySide");
  const runId = await failToUndo(job);
  expect((await (await job.edited("oneByOne")).resume(runId)).output).toEqual(ORDERS);
  expect([job.standing(runId).length, job.ledgerOf(runId).wrongs]).toEqual([6, []]);
});

test("an item with no key that has been corrected is undone, and then done as it is now", async () => {
  await using job = await withLedger("oneByOne");
  const runId = await failToUndo(job);
  expect((await (await job.edited("oneByOneCorrected")).resume(runId)).output).toEqual(["o0", "O1", "o2"]);
  expect(job.standing(runId)).toEqual([...REST, "charge O1", "reserve O1"].sort());
});
