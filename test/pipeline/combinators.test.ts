import { setImmediate } from "node:timers/promises";
import {
  all,
  allPar,
  type Context,
  constant,
  each,
  eachPar,
  effects,
  either,
  ifConfig,
  job,
  left,
  type Pipeline,
  pair,
  pairPar,
  right,
  sequence,
  stage,
} from "stepline";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { double, five, gate, sum, triple } from "./helpers.ts";

/** Stages that record when they start and end, and yield in between. */
function traced() {
  const events: string[] = [];
  const step = (name: string) =>
    stage(name, async (n: number) => {
      events.push(`+${name}${n}`);
      await setImmediate();
      events.push(`-${name}${n}`);
      return name + n;
    });
  return { a: step("a"), b: step("b"), trace: () => events.join(" ") };
}

describe("chains", () => {
  test("the output of each step feeds the next", async () => {
    expect(await five.pipe(all(double, triple), sum).run()).toBe(25);
  });

  test("building runs nothing and changes nothing", async () => {
    const fn = vi.fn((n: number) => n + 1);
    const base = stage("inc", fn);
    const longer = base.pipe(base).withRetry();
    expect(fn).not.toHaveBeenCalled();
    expect([await base.run(1), await longer.run(1)]).toEqual([2, 3]);
    expect([base, base.node, longer.node].map(Object.isFrozen)).toEqual([true, true, true]);
  });

  test("map reshapes, and tap is waited for and changes nothing", async () => {
    const seen: number[] = [];
    const pipeline = five.tap(async (n) => seen.push(await setImmediate(n))).map(async (n) => [n, seen.length]);
    expect(await pipeline.run()).toEqual([5, 1]);
  });

  test.each([undefined, null, 0, false, ""])("constant gives %j whatever its input", async (value) => {
    expect(await five.pipe(constant(value)).run()).toBe(value);
  });

  test("10,000 steps, added one at a time at either end, need no stack", async () => {
    const steps = Array.from({ length: 10_000 }, (_, i) =>
      stage(`s${i}`, i % 2 ? (n: number) => n + 1 : async (n: number) => n + 1),
    );
    for (const long of [steps.reduce((a, b) => a.pipe(b)), steps.reduceRight((a, b) => b.pipe(a))]) {
      expect(await long.run(0)).toBe(10_000);
      expect(long.stages.map(({ name }) => name)).toEqual(steps.map((_, i) => `s${i}`));
      expect(long.toDot()).toContain("n_s9998__1 -> n_s9999__1");
      expect(long.toMermaid()).toContain("n_s9998__1 --> n_s9999__1");
      expect(job("long", long).name).toBe("long");
    }
    const mapped = steps.reduce<Pipeline<unknown, number>>((chain) => chain.map((n) => n + 1), five);
    expect(mapped.compile(effects.sync)()).toBe(10_005);
  });
});

describe("fan-outs", () => {
  test.each([
    ["all", all, 1, ["a1", "b1"], "+a1 -a1 +b1 -b1"],
    ["allPar", allPar, 1, ["a1", "b1"], "+a1 +b1 -a1 -b1"],
    ["pair", pair, [1, 2], ["a1", "b2"], "+a1 -a1 +b2 -b2"],
    ["pairPar", pairPar, [1, 2], ["a1", "b2"], "+a1 +b2 -a1 -b2"],
    ["sequence", sequence, 1, "b1", "+a1 -a1 +b1 -b1"],
  ])("%s", async (_, combine, input, output, order) => {
    const { a, b, trace } = traced();
    expect(await (combine as typeof sequence)(a, b).run(input as number)).toEqual(output);
    expect(trace()).toBe(order);
  });

  test("a record in gives a record out, whatever its keys", async () => {
    const record = await allPar({ node: double, do: triple, ["__proto__"]: five }).run(1);
    expect(Object.entries(record)).toEqual([
      ["node", 2],
      ["do", 3],
      ["__proto__", 5],
    ]);
  });

  test("one pipeline gives a tuple of one", async () => {
    expect(await all(double).run(1)).toEqual([2]);
  });

  test("pair refuses what is not an array", async () => {
    await expect(pair(double, double).run(1 as never)).rejects.toThrow("pair needs an array");
  });
});

describe("lists", () => {
  test("each finishes an item before it starts the next", async () => {
    const { a, b, trace } = traced();
    expect(await each(sequence(a, b)).run([1, 2])).toEqual(["b1", "b2"]);
    expect(trace()).toBe("+a1 -a1 +b1 -b1 +a2 -a2 +b2 -b2");
  });

  test.each([1, 3, 64])("eachPar(%i) reaches its bound, holds it and keeps the order", async (bound) => {
    let [inFlight, most] = [0, 0];
    const enter = stage("enter", async (n: number) => {
      most = Math.max(most, ++inFlight);
      for (let turn = 0; turn <= (n * 7) % 5; turn++) await setImmediate();
      return n;
    });
    const items = Array.from({ length: 200 }, (_, i) => i);
    expect(
      await eachPar(
        bound,
        enter.pipe(triple).tap(() => inFlight--),
      ).run(items),
    ).toEqual(items.map((n) => n * 3));
    expect(most).toBe(bound);
  });

  test("a slow item holds up only its own lane", async () => {
    const last = gate();
    const work = stage("work", async (n: number) => (n === 0 ? last.opened : n === 9 && last.open()));
    expect(await eachPar(2, work).run([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])).toHaveLength(10);
  });

  test("items left running by a failed attempt count towards the next one's bound, and do not hold it up", async () => {
    const never = gate();
    let [inFlight, most] = [0, 0];
    const started: string[] = [];
    const work = stage("work", async (n: number, { attempt }) => {
      started.push(`${n}.${attempt}`);
      most = Math.max(most, ++inFlight);
      await (n < 2 && attempt === 1 ? never.opened : setImmediate());
      inFlight--;
      if ((n === 2 && attempt === 1) || (n === 0 && attempt === 2)) throw new Error("bad item");
      return n;
    });
    expect(await eachPar(3, work).withRetry({ initialDelayMs: 0 }).run([0, 1, 2, 3])).toEqual([0, 1, 2, 3]);
    expect(most).toBe(3);
    expect(started.join(" ")).toBe("0.1 1.1 2.1 0.2 0.3 1.2 2.2 3.1");
  });

  test.each(["throws", "rejects"])("no item starts after one %s", async (how) => {
    const started: number[] = [];
    const work = stage("work", (n: number) => {
      started.push(n);
      if (n !== 1) return setImmediate();
      if (how === "throws") throw new Error("bad item");
      return Promise.reject(new Error("bad item"));
    });
    await expect(eachPar(2, work).run([0, 1, 2, 3])).rejects.toThrow("bad item");
    await setImmediate();
    expect(started).toEqual([0, 1]);
  });

  test("lists nest, and may be empty or long", async () => {
    expect(await each(eachPar(2, triple)).run([[1, 2], [], [3]])).toEqual([[3, 6], [], [9]]);
    expect(await each(double).pipe(sum).run(new Array(100_000).fill(1))).toBe(200_000);
  });

  test("what is not a list is refused, and no handler hides a list that is too long", async () => {
    await expect(five.pipe(each(double) as never).run()).rejects.toThrow(
      "each after five needs an array, but got number",
    );
    await expect(
      each(double)
        .onFailure(() => 0)
        .run(new Array(1_000_001)),
    ).rejects.toMatchObject({ name: "ListTooLong" });
  });
});

describe("branches", () => {
  test("if takes the first match and evaluates no later test", async () => {
    const isPositive = vi.fn(async (n: number) => n > 0);
    const pipeline = double
      .if((n) => n > 10)
      .do(constant("big"))
      .elseIf(isPositive)
      .do(triple)
      .else(constant("none"));
    expect(await each(pipeline).run([6, 1, 0])).toEqual(["big", 6, "none"]);
    expect(isPositive.mock.calls.map(([n]) => n)).toEqual([2, 0]);
  });

  test("unfinished branches can be finished in two ways", async () => {
    const start = double.if((n) => n > 10).do(double);
    expect(await all(start.else(triple), start.else(five)).run(1)).toEqual([6, 5]);
  });

  test("either unwraps each side, and refuses other values", async () => {
    expect(await each(either(double, triple)).run([left(1), right(1)])).toEqual([2, 3]);
    await expect(either(double, triple).run(null as never)).rejects.toThrow("made by left() or right()");
  });

  test("ifConfig chooses once, before any data flows", async () => {
    const isOne = vi.fn((config: { mode: number }) => config.mode === 1);
    const body = each(
      ifConfig(isOne)
        .do(double)
        .elseIfConfig(({ mode }) => mode === 2)
        .do(triple)
        .else(five),
    );
    const outputs = await Promise.all([1, 2, 3].map((mode) => body.provide({ mode }).run([1, 2])));
    expect(outputs).toEqual([
      [2, 4],
      [3, 6],
      [5, 5],
    ]);
    expect(isOne).toHaveBeenCalledTimes(3);
  });

  test("a test of config that throws rejects the run", async () => {
    await expect(
      ifConfig(() => JSON.parse("{"))
        .do(five)
        .else(five)
        .run(),
    ).rejects.toThrow(SyntaxError);
  });
});

describe("context", () => {
  const context = stage("context", (_: unknown, given) => given);

  test("the nearest provide supplies the config", async () => {
    const read = stage("read", (_: unknown, { config }: Context<{ n: number }>) => config.n);
    expect(
      await all(read, read.provide({ n: 2 }))
        .provide({ n: 1 })
        .run(),
    ).toEqual([1, 2]);
  });

  test("a run has its own id and date, unless it is given them", async () => {
    const before = Date.now();
    const [first, second] = [await context.run(), await context.run()];
    expect(first.runId).not.toBe(second.runId);
    expect(first.processingDate.getTime()).toBeGreaterThanOrEqual(before);
    const given = { runId: "r", processingDate: new Date(2), window: { start: new Date(1), end: new Date(2) } };
    expect(await context.run(undefined, given)).toMatchObject({ ...given, attempt: 1 });
  });

  test("the idempotency key differs by use and item, and repeats with the run id", async () => {
    const key = context.map(({ idempotencyKey }) => idempotencyKey);
    const keys = async () => (await each(each(all(key, key))).run([[0, 0], [0]], { runId: "r" })).flat(2);
    expect(new Set(await keys()).size).toBe(6);
    expect(await keys()).toEqual(await keys());
  });

  test.each<[string, (input: unknown, context: Context) => unknown]>([
    ["rest parameters", (...args) => args[1]],
    ["a default", (_, given = undefined as never) => given],
    ["a bound function", ((_: unknown, given: Context) => given).bind(null)],
    [
      "arguments",
      function legacy(_) {
        // biome-ignore lint/complexity/noArguments: this is what is being tested.
        return arguments[1];
      },
    ],
  ])("reaches a function through %s", async (_, fn) => {
    expect(await stage("s", fn).run(undefined, { runId: "r" })).toMatchObject({ runId: "r", attempt: 1 });
  });

  test("reaches maps, taps, tests and handlers", async () => {
    const ids: string[] = [];
    const note = (_: unknown, { runId }: Context) => ids.push(runId) > 0;
    const broken = five.map(() => JSON.parse("{"));
    for (const pipeline of [
      five.map(note),
      five.tap(note),
      five.if(note).do(five).else(five),
      broken.onFailure(note),
    ]) {
      await (pipeline as Pipeline<unknown, unknown>).run(undefined, { runId: "r" });
    }
    expect(ids).toEqual(["r", "r", "r", "r"]);
  });

  test("logs and metrics go to stderr under the stage's name", async () => {
    const written = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => written.mockRestore());
    const { log, metric } = await context.run();
    log.warn("100%s", { rows: 2 });
    metric("rows", 2);
    const { format } = await import("node:util");
    expect(written.mock.calls.map((call) => format(...call))).toEqual([
      "WARN context: 100%s { rows: 2 }",
      "METRIC context: rows = 2 Count",
    ]);
  });
});
