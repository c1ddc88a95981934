import { inspect } from "node:util";
import { StageError } from "stepline";
import { expect, test } from "vitest";
import { deployed, historyOf, range } from "./harness.ts";
import { Refused } from "./stages.ts";

const job = await deployed("tolerant");
const refuse = (isBad) => job.replace("work", (item) => (isBad(item) ? Promise.reject(new Refused("no")) : item));
const inputsOf = (runId: string, stage: string, since = 0) =>
  job
    .callsIn(runId, stage)
    .slice(since)
    .map(({ input }) => input);

test("tolerated items come with index, input and error, whose fields reach no output, history or log", async () => {
  const items = [0, { mishap: "refusal" }, 2, { id: 3, mishap: "refusal" }];
  for (const pipeline of ["count", "lanes"]) {
    const { output, executionArn } = await job.runList(pipeline, items);
    expect(output).toMatchObject({
      succeeded: [0, 2],
      failed: [1, 3].map((index) => ({ index, input: items[index], error: { name: "Refused", stage: "work" } })),
    });
    expect(output.failed[0].error).toBeInstanceOf(StageError);
    expect(inspect(output, { depth: null, showHidden: true })).not.toContain("secret");
    expect((await historyOf(job, executionArn)) + JSON.stringify(job.logs)).not.toContain("secret");
  }
});

test("a percentage is of the whole list, however early the failures come", async () => {
  refuse((n) => n < 3);
  expect((await job.runList("percent", range(30))).output.failed).toHaveLength(3);
  expect((await job.runList("percent", range(29))).error).toMatchObject({
    name: "TooManyFailures",
    message: expect.stringMatching(/More than 2 of 29 items.*Refused: no/),
  });
});

test.for(["count", "lanes"])("past its tolerance %s stops, and a resume tries the failed again", async (pipeline) => {
  refuse((n) => n < 8 && n % 2 === 1);
  const { error, runId } = await job.runList(pipeline, range(12));
  expect(error.name).toBe("TooManyFailures");
  const finished = (await job.checkpoints(runId)).filter(({ stage }) => stage === "work").map(({ value }) => value);
  const before = job.callsIn(runId, "work").length;
  refuse((n) => n === 1);
  expect((await job.resume(runId)).output).toMatchObject({
    succeeded: range(12).toSpliced(1, 1),
    failed: [{ input: 1 }],
  });
  expect(inputsOf(runId, "work", before).sort((a, b) => a - b)).toEqual(range(12).filter((n) => !finished.includes(n)));
});

test("an inner list's TooManyFailures is one failure of the outer list", async () => {
  refuse((n) => n < 0);
  const { output } = await job.runList("nested", [[1, -1], [-2, -3], [4]]);
  expect(output).toMatchObject({
    succeeded: [
      { succeeded: [1], failed: [{ index: 1, input: -1, error: { item: [0, 1] } }] },
      { succeeded: [4], failed: [] },
    ],
    failed: [{ index: 1, input: [-2, -3], error: { name: "TooManyFailures", item: [1] } }],
  });
});

test.for([
  [[{ id: 7 }, { id: 8 }, { id: "7" }], "DuplicateKey", 'items 0 and 2 both have the key "7"'],
  [[{ id: 7 }, {}], "InvalidKey", "the key of item 1 is undefined"],
])("the keys of %j are refused before any call", async ([items, name, message]) => {
  const { error, runId } = await job.runList("keyed", items);
  expect(error).toMatchObject({ name, message: expect.stringContaining(message) });
  expect(job.callsIn(runId, "work")).toEqual([]);
});

test("a repair tries the tolerated items again, and reruns only what depends on them, with new keys", async () => {
  refuse(({ id }) => id === 1 || id === 3);
  const { runId } = await job.runList(
    "summed",
    range(5).map((id) => ({ id })),
  );
  refuse(({ id }) => id === 3);
  expect((await job.repair(runId)).output).toMatchObject({ succeeded: [1, 1, 1, 1], failed: [{ index: 3 }] });
  expect(inputsOf(runId, "work", 5)).toEqual([{ id: 1 }, { id: 3 }]);
  expect(inputsOf(runId, "count", 3)).toEqual([{ id: 1 }]);
  expect(job.callsIn(runId, "first")).toHaveLength(1);
  expect(new Set(job.callsIn(runId, "last").map(({ idempotencyKey }) => idempotencyKey)).size).toBe(2);

  job.restore("work");
  expect((await job.repair(runId)).output).toEqual({ succeeded: [1, 1, 1, 1, 1], failed: [] });
  expect(inputsOf(runId, "work", 7)).toEqual([{ id: 3 }]);
});

test("a repair tries again the items that onFailure handled, which got their input", async () => {
  refuse((n) => n === 2);
  const { runId, output } = await job.runList("handled", range(4));
  expect(output).toEqual([0, 1, "Refused for 2", 3]);
  job.restore("work");
  expect((await job.repair(runId)).output).toEqual(range(4));
  expect(inputsOf(runId, "work", 4)).toEqual([2]);
});

test("a repair reaches into nested lists, and leaves the other outer items alone", async () => {
  refuse((n) => n === 3);
  const { runId } = await job.runList("deep", [
    [0, 1],
    [2, 3],
  ]);
  job.restore("work");
  expect((await job.repair(runId)).status).toBe("SUCCEEDED");
  expect(inputsOf(runId, "work", 4)).toEqual([3]);
  expect(inputsOf(runId, "count", 2)).toEqual([{ succeeded: [2, 3], failed: [] }]);
  expect(job.callsIn(runId, "last")).toHaveLength(2);
});

test("with nothing to repair, nothing runs", async () => {
  const { runId, output } = await job.runList("handled", range(3));
  expect((await job.repair(runId)).output).toEqual(output);
  expect([job.callsIn(runId, "work").length, job.callsIn(runId, "last").length]).toEqual([3, 1]);
});
