import { setImmediate, setTimeout } from "node:timers/promises";
import { type Context, eachPar, job, pairPar, pass, stage } from "stepline";
import { expect, test } from "vitest";
import { z } from "zod";
import { planJob, synthesize } from "../../lib/synth/index.ts";

test("in process, runs with one key take turns, and one that fails or is aborted holds nobody up", async () => {
  const seen: string[] = [];
  const work = stage("work", async (_key: string, { runId, config }: Context<{ bad: string }>) => {
    seen.push(`+${runId}`);
    await setImmediate();
    seen.push(`-${runId}`);
    if (runId === config.bad) throw new Error("broken");
    return runId;
  });
  const sync = job("sync", work, { input: z.string().trim(), concurrency: { limit: 1, key: (key) => key } });
  const controller = new AbortController();
  const run = (key: string, runId: string, signal?) => sync.run(key, { runId, signal, config: { bad: "a1" } });
  const runs = [run("a", "a1"), run("a", "a2", controller.signal), run(" a", "a3"), run("b", "b1"), run("a", "a4")];
  const outcomes = Promise.all(runs.map((each) => each.catch(({ message }) => message)));
  await Promise.resolve();
  controller.abort(new Error("aborted"));
  expect(await outcomes).toEqual(["broken", "aborted", "a3", "b1", "a4"]);
  expect(seen.filter((event) => event.includes("a"))).toEqual(["+a1", "-a1", "+a3", "-a3", "+a4", "-a4"]);
  expect(seen.slice(0, 2)).toEqual(["+a1", "+b1"]);
});

test.for(["branch", "item"])(
  "in process, a run keeps its place while a %s beside its failure is in a call",
  async (kind) => {
    const seen: string[] = [];
    const work = stage("work", async (ms: number, { runId }) => {
      if (ms === 0) throw new Error("broken");
      seen.push(`+${runId}`);
      await setTimeout(ms);
      seen.push(`-${runId}`);
      return ms;
    });
    const twice = work.pipe(work);
    const both = kind === "item" ? eachPar(2, twice) : pairPar(twice, twice);
    const sync = job("sync", both, { concurrency: { limit: 1 } });
    await expect(sync.run([20, 0], { runId: "a" })).rejects.toThrow("broken");
    await sync.run([1, 1], { runId: "b" });
    expect(seen.slice(0, 3)).toEqual(["+a", "-a", "+b"]);
    expect(seen.lastIndexOf("+a")).toBe(0);
  },
);

test.for([
  [1, "got number for options"],
  [{}, "must be a whole number of at least 1, but it is undefined"],
  [{ limit: 0 }, "at least 1"],
  [{ limit: 251 }, "is at most 250"],
  [{ limit: 1, key: "id" }, 'The concurrency key of job "j" needs a function'],
  [{ limit: 1, keys: () => "" }, 'has no option "keys"'],
])("the concurrency %j is refused", ([concurrency, message]) => {
  expect(() => job("j", pass(), { concurrency })).toThrow(message);
});

test.for([
  [() => 7, "must be a string, but it is of type number. Convert it with String()."],
  [(input) => input.id, "must be a string, but it is of type undefined."],
  [async () => "a", "must be a string, but it is a promise."],
  [(input) => input.a.b, "could not be made from the input: Cannot read properties of undefined"],
])("a key that is not a string is refused with the cause", async ([key, message]) => {
  await expect(job("j", pass(), { concurrency: { limit: 1, key } }).run({})).rejects.toThrow(message);
});

test("Express refuses a concurrency by name", () => {
  const plan = planJob(job("j", pass(), { concurrency: { limit: 1 } }), {});
  expect(() => synthesize(plan, { functionArn: () => "f", configJson: "{}", type: "express" })).toThrow(
    'Job "j" has a concurrency, and an Express machine cannot queue its runs.',
  );
});
