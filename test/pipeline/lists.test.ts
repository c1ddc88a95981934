import { each, eachPar, StageError, stage } from "stepline";
import { expect, test } from "vitest";
import { double } from "./helpers.ts";

const range = (length: number) => Array.from({ length }, (_, index) => index);
const positive = stage("positive", async (n: number) => {
  if (n < 0) throw Object.assign(new RangeError(`${n} is negative`), { token: "secret" });
  return n;
});

test("a list that tolerates gives its results and its failures in order, without the errors' fields", async () => {
  const { succeeded, failed } = await eachPar(2, positive, { tolerate: { count: 2 } }).run([-1, 1, -2, 2]);
  expect(succeeded).toEqual([1, 2]);
  expect(failed).toMatchObject([
    { index: 0, input: -1, error: { name: "RangeError", stage: "positive", item: [0] } },
    { index: 2, input: -2, error: { message: "-2 is negative" } },
  ]);
  expect(failed[0].error).toBeInstanceOf(StageError);
  expect(failed[0].error).not.toHaveProperty("token");
});

test("past its tolerance a list starts no more items, and handlers see TooManyFailures", async () => {
  const seen = [];
  const body = double.tap((n) => void seen.push(n)).pipe(positive);
  const list = each(body, { tolerate: { count: 1 } }).onFailure((error) => `${error.name}: ${error.message}`);
  expect(await list.run([-1, 1, -2, 2])).toMatch(/^TooManyFailures: More than 1 of 4 items.*-4 is negative/);
  expect(seen).toEqual([-2, 2, -4]);
});

test("a percentage is of the whole list, rounded down", async () => {
  const list = each(positive, { tolerate: { percent: 29 } });
  expect((await list.run(range(100).map((n) => n - 29))).failed).toHaveLength(29);
  await expect(list.run(range(99).map((n) => n - 29))).rejects.toMatchObject({ name: "TooManyFailures" });
  expect(await list.run([])).toEqual({ succeeded: [], failed: [] });
});

test("an idempotency key follows its item's key or content, and equal items have their own", async () => {
  const keyOf = stage("keyOf", (_: unknown, { idempotencyKey }) => idempotencyKey);
  const keys = (items, options?) => each(keyOf, options).run(items, { runId: "run" });
  const [a, b, again] = await keys(["a", "b", "a"]);
  expect(await keys(["b", "a", "a"])).toEqual([b, a, again]);
  expect(again).not.toBe(a);
  const key = ({ id }) => id;
  expect(await keys([{ id: 1, cents: 5 }], { key })).toEqual(await keys([{ id: 1, cents: 6 }], { key }));
});

test.for([
  [[1, 2, "1"], "DuplicateKey", 'items 0 and 2 both have the key "1"'],
  [[1, Number.NaN], "InvalidKey", "the key of item 1 is NaN"],
  [[null], "InvalidKey", "the key of item 0 is null"],
])("the keys %j are refused, past every handler", async ([items, name, message]) => {
  const list = each(double, { key: (item) => item, tolerate: { percent: 100 } }).onFailure(() => "handled");
  await expect(async () => list.run(items)).rejects.toMatchObject({ name, message: expect.stringContaining(message) });
});

test.for([
  [{ ahead: -1 }, "ahead"],
  [{ perLambda: 0 }, "perLambda"],
  [{ key: "id" }, "key"],
  [{ tolerate: 3 }, "tolerate"],
  [{ tolerate: {} }, "either { count } or { percent }"],
  [{ tolerate: { count: 1, percent: 1 } }, "either { count } or { percent }"],
  [{ tolerate: { count: 0.5 } }, "tolerate.count"],
  [{ tolerate: { percent: 101 } }, "at most 100"],
  [{ tolerated: { count: 1 } }, "tolerated"],
])("the options %j are refused", ([options, message]) => {
  expect(() => eachPar(2, double, options)).toThrow(message);
});

test("onFailure gets the input of the whole step that failed", async () => {
  const handled = double.pipe(positive).onFailure((error, _context, input) => `${input}: ${error.message}`);
  expect(await each(handled).run([1, -1])).toEqual([2, "-1: -2 is negative"]);
});

test("a diagram says how many items may fail", () => {
  const labelOf = (tolerate) => eachPar(2, double, { tolerate }).toMermaid();
  expect(labelOf({ count: 3 })).toContain("each item, 2 at a time, 3 may fail");
  expect(labelOf({ percent: 1.5 })).toMatch(/each item, 2 at a time, 1\.5(%|#37;) may fail/);
});
