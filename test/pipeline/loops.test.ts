import { each, effects, loop, paginate, stage } from "stepline";
import { describe, expect, test } from "vitest";
import { double, sum, triple } from "./helpers.ts";

describe("loop", () => {
  test("feeds each output back, and runs once even if its input would pass", async () => {
    const pipeline = loop(triple, { until: async (n) => n > 20 });
    expect([await pipeline.run(1), await pipeline.run(100)]).toEqual([27, 300]);
  });

  test("may use all of maxRounds, and no more", async () => {
    expect(await loop(double, { until: (n) => n === 8, maxRounds: 3 }).run(1)).toBe(8);
    await expect(loop(double, { until: (n) => n === 16, maxRounds: 3 }).run(1)).rejects.toMatchObject({
      name: "TooManyRounds",
      message: expect.stringContaining("raise its maxRounds"),
    });
    await expect(loop(double, { until: () => false }).run(0)).rejects.toThrow("after 10000 rounds");
  });

  test("takes 100,000 rounds in a synchronous run", () => {
    const count = loop(
      stage("count", (n: number) => n + 1),
      { until: (n) => n === 100_000, maxRounds: 100_000 },
    );
    expect(count.compile(effects.sync)(0)).toBe(100_000);
  });

  test("an error has its round as an index, after those of the lists around it", async () => {
    const halve = stage("halve", (n: number) => (n % 2 ? Promise.reject(new Error("odd")) : n / 2));
    const pipeline = each(loop(halve, { until: (n) => n === 1 })).onFailure(({ stage, item }) => ({ stage, item }));
    expect(await pipeline.run([2, 12])).toEqual({ stage: "halve", item: [1, 2] });
  });

  test("each round has an idempotency key of its own, which its retries share", async () => {
    const keys: string[] = [];
    const step = stage("step", (n: number, { attempt, idempotencyKey }) => {
      keys.push(idempotencyKey);
      return attempt === 1 ? Promise.reject(new Error("busy")) : n;
    });
    await loop(step.withRetry({ initialDelayMs: 0 }), { until: () => keys.length === 4 }).run(0);
    expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2, 2]);
  });
});

describe("paginate", () => {
  const fetching = (give: (at: number) => unknown) => paginate(stage("fetch", give as never) as never, sum);

  test("finishes a page's body before the next fetch, and gives the bodies' results", async () => {
    const seen: string[] = [];
    const fetch = stage("fetch", (at: number) => ({ page: [at, 10], next: at < 2 ? at + 1 : null }));
    const pipeline = paginate(
      fetch.tap(() => seen.push("fetch")),
      each(triple)
        .pipe(sum)
        .tap(() => seen.push("body")),
    );
    expect(await pipeline.run(1)).toEqual([33, 36]);
    expect(seen).toEqual(["fetch", "body", "fetch", "body"]);
  });

  test.each([0, "", false])("goes on at a next of %j, and past an empty page", async (next) => {
    expect(await fetching((at) => (at === 1 ? { page: [], next } : { page: [7] })).run(1)).toEqual([0, 7]);
  });

  test("fails if next equals the input that gave it", async () => {
    const stuck = fetching(() => ({ page: [], next: { cursor: "a" } }));
    await expect(stuck.run({ cursor: "a" })).rejects.toMatchObject({ name: "PageRepeated" });
  });

  test.each([
    [{ items: [] }, "an object with no page"],
    [{ page: [], nextCursor: "b" }, "nextCursor and no next"],
    [undefined, "undefined"],
  ])("fails if the fetch gives %j", async (given, kind) => {
    await expect(fetching(() => given).run(0)).rejects.toThrow(`must give { page, next }, but gave ${kind}`);
  });
});

test.each([
  [() => loop(double, {} as never), "loop: until needs a function"],
  [() => loop(double, undefined as never), "loop"],
  [() => loop(((n: number) => n) as never, { until: () => true }), "Wrap the function in stage"],
  [() => loop(double, { until: () => true, maxRounds: 0 }), "loop: maxRounds"],
  [() => loop(double, { until: () => true, maxRounds: 50_000_001 }), "at most 50000000"],
  [() => paginate(double as never, undefined as never), "paginate takes stages and pipelines"],
  [() => paginate(double as never, sum, { maxPages: 5 } as never), "maxPages"],
])("%s is refused", (build, message) => {
  expect(build).toThrow(expect.objectContaining({ name: "UsageError", message: expect.stringContaining(message) }));
});

test("a fetch that moves its own query on has not repeated it", async () => {
  const fetch = stage("fetch", (query: { at: number }) => ({ page: query.at++, next: query.at < 3 ? query : null }));
  expect(await paginate(fetch, double).run({ at: 0 })).toEqual([0, 2, 4]);
});
