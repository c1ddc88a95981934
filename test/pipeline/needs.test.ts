import { all, constant, each, eachPar, job, loop, previous, runInput, saga, stage } from "stepline";
import { expect, test } from "vitest";
import { z } from "zod";
import { double, five, triple } from "./helpers.ts";

const add = stage("add", (n: number, _, { twice }) => n + twice, { needs: { twice: double } });

test("a need is the result of an earlier step, which does not run again", async () => {
  let calls = 0;
  const counted = double.tap(() => calls++);
  expect(await counted.pipe(constant([1, 2]), each(add)).run(50)).toEqual([101, 102]);
  expect(calls).toBe(1);
  expect(
    await all(double, triple)
      .map(([, thrice]) => thrice)
      .pipe(add)
      .run(1),
  ).toBe(5);
});

test("in a list or a loop, it is that of the same item or round", async () => {
  expect(await eachPar(3, double.pipe(triple, add)).run([1, 2, 3])).toEqual([8, 16, 24]);
  expect(await loop(double.pipe(triple, add), { until: (n) => n > 10 }).run(1)).toBe(64);
});

test("runs at the same time do not share their needs", async () => {
  const pipeline = double.pipe(triple, add);
  expect(await Promise.all([pipeline.run(1), pipeline.run(2)])).toEqual([8, 16]);
});

test("runInput is what the job's schema returned, as a step or as a need", async () => {
  const asNeed = stage("asNeed", (_: unknown, _context, { input }) => input, { needs: { input: runInput<number>() } });
  const both = job("both", five.pipe(all(runInput<number>(), asNeed)), { input: z.string().transform(Number) });
  expect(await both.run("7")).toEqual([7, 7]);
});

test("previous is the option of that name, as a step or as a need", async () => {
  const asNeed = stage("asNeed", (_: unknown, _context, { last }) => last, { needs: { last: previous<number>() } });
  const both = all(previous<number>(), asNeed);
  expect([await both.run(), await both.run(undefined, { previous: 0 })]).toEqual([
    [undefined, undefined],
    [0, 0],
  ]);
});

const UNCERTAIN = '"double" is not certain to have finished';

test.each([
  ["is missing", triple.pipe(add), "that step is not in the pipeline"],
  ["runs twice", double.pipe(double, add), '"double" runs 2 times before it'],
  ["comes later", add.pipe(double), UNCERTAIN],
  ["runs beside it", all(double, add), UNCERTAIN],
  [
    "is in a branch",
    five
      .if((n) => n > 0)
      .do(double)
      .else(triple)
      .pipe(add),
    UNCERTAIN,
  ],
  ["has a fallback", double.orElse(triple).pipe(add), UNCERTAIN],
  ["is in a list", each(double).pipe(five, add), UNCERTAIN],
  ["is in a loop", loop(double, { until: () => true }).pipe(add), UNCERTAIN],
  ["is the step that it undoes", saga(double.undo(five.pipe(add))), UNCERTAIN],
])("a need that %s is refused", async (_, pipeline, message) => {
  expect(() => job("j", pipeline as never)).toThrow(message);
  await expect((pipeline as typeof five).run()).rejects.toThrow(message);
});

test.each([
  [double, 'The needs of "a" must be a record of steps'],
  [[double], 'The needs of "a" must be a record of steps'],
  [{ n: 5 }, 'The need "n" of "a" takes stages and pipelines'],
])("needs of another shape are refused (%#)", (needs, message) => {
  expect(() => stage("a", () => 1, { needs: needs as never })).toThrow(message);
});
