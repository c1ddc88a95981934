// Whatever lies between a saga and the sagas in it, work is undone before the work that it was built on.
import { expect, test } from "vitest";
import { withLedger } from "./ledger.ts";

test.for([
  ["sagaInList", "refund b, release b, refund a, release a"],
  ["resourceInList", "refund b, release b, refund a, release a"],
  ["sagaInBranch", "refund order, release order"],
  ["sagaInRetry", "refund order, release order"],
  ["sagasRetried", "refund order, release order, refund order, release order"],
])("%s is undone last first", async ([name, undos]) => {
  await using job = await withLedger(name);
  job.world.refuses.add("ship");
  const { runId } = await job.run("order");
  const { calls } = job.ledgerOf(runId);
  expect(calls.filter((call) => /^re(fund|lease)/.test(call)).join(", ")).toBe(undos);
  expect(job.standing(runId)).toEqual([]);
});

test("so is each of the items that run side by side", async () => {
  await using job = await withLedger("sagaFirstInList");
  job.world.refuses.add("ship");
  const { calls } = job.ledgerOf((await job.run("order")).runId);
  for (const item of ["a", "b"]) {
    const own = calls.filter((call) => call.endsWith(` ${item}`));
    expect(own.map((call) => call.split(" ")[0])).toEqual(["reserve", "charge", "refund", "release"]);
  }
});

test.for([
  ["resourceRetried", ["charge order"]],
  ["resourceRetriedInSaga", ["charge order"]],
  ["resourcesRetried", ["charge a", "charge b"]],
])("%s undoes what a finished resource did before it does that again", async ([name, standing]) => {
  await using job = await withLedger(name);
  job.replace("ship", (order, { attempt }) => (attempt > 1 ? order : Promise.reject(new Error("busy"))));
  const { runId, status } = await job.run("order");
  expect([status, job.standing(runId), job.ledgerOf(runId).wrongs]).toEqual(["SUCCEEDED", standing, []]);
});
