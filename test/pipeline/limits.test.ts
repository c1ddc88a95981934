import { setTimeout } from "node:timers/promises";
import { allPar, each, eachPar, effects, limit, poll, stage } from "stepline";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { gate } from "./helpers.ts";

vi.mock("node:timers/promises", { spy: true });

const range = (length: number) => Array.from({ length }, (_, index) => index);
let names = 0;
const fresh: (options: Parameters<typeof limit>[1]) => ReturnType<typeof limit> = (options) =>
  limit(`limit-${names++}`, options);

describe("on fake timers", () => {
  const delay = (ms = 0) => new Promise<void>((resolve) => globalThis.setTimeout(resolve, ms));
  const finish = async <T>(run: Promise<T>) => (await Promise.all([run, vi.runAllTimersAsync()]))[0];
  beforeEach(() => {
    vi.useFakeTimers({ now: 0 });
    vi.spyOn(performance, "eventLoopUtilization").mockImplementation(() => ({ idle: Date.now() }) as never);
    vi.mocked(setTimeout).mockImplementation(delay as never);
  });
  afterEach(() => {
    vi.useRealTimers();
    vi.restoreAllMocks();
    vi.mocked(setTimeout).mockReset();
  });

  test("a rate holds across stages, attempts and runs, and takes a burst", async () => {
    const limits = [fresh({ calls: 3, perMs: 1000 })];
    const starts: number[] = [];
    const call = (_: unknown, { attempt }: { attempt: number }) => {
      starts.push(Date.now());
      if (attempt === 1) throw new Error("again");
    };
    const retried = (name: string) => stage(name, call, { limits }).withRetry({ initialDelayMs: 1 });
    await finish(Promise.all([retried("a").run(0), eachPar(3, retried("b")).run([1, 2, 3])]));
    expect(starts).toEqual([0, 0, 0, 1001, 1001, 1001, 2002, 2002]);
  });

  test("a request that is late does not crowd the next", async () => {
    const arrivals: number[] = [];
    const late = async (n: number) => delay(n === 0 ? 700 : 0).then(() => arrivals.push(Date.now()));
    await finish(eachPar(3, stage("late", late, { limits: [fresh({ calls: 1, perMs: 1000 })] })).run(range(3)));
    expect(arrivals).toEqual([700, 1701, 2702]);
  });

  test.each([200, 30_000])("calls of %i ms use nine tenths of a rate", async (ms) => {
    let last = 0;
    const slow = () => {
      last = Date.now();
      return delay(ms);
    };
    await finish(eachPar(400, stage("slow", slow, { limits: [fresh({ calls: 10, perMs: 1000 })] })).run(range(400)));
    expect(last).toBeGreaterThan(39_000);
    expect(last).toBeLessThan(39_000 / 0.9);
  });

  test("waiting counts against no deadline of a retry and no timeout of a poll", async () => {
    const limits = [fresh({ calls: 1, perMs: 60_000 })];
    const third = stage("third", (_: unknown, { attempt }) => (attempt < 3 ? Promise.reject("no") : attempt), {
      limits,
    });
    expect(await finish(third.withRetry({ initialDelayMs: 10, deadlineMs: 1000 }).run(0))).toBe(3);
    const count = stage("count", (_: unknown, { attempt }) => attempt, { limits });
    expect(await finish(poll(count, { until: (n) => n === 3, everyMs: 10, timeoutMs: 100 }).run(0))).toBe(3);
  });

  test("a call that waits for one limit holds no place of another", async () => {
    const [db, daily] = [fresh({ atOnce: 1 }), fresh({ calls: 1, perMs: 86_400_000 })];
    const both = stage("both", () => Date.now(), { limits: [db, daily] });
    const one = stage("one", () => Date.now(), { limits: [db] });
    expect(await finish(allPar(both, both, one).run(0))).toEqual([0, 86_400_001, 0]);
  });
});

test("atOnce holds, and a call that fails or is stopped while it waits leaves no place taken", async () => {
  const { open, opened } = gate();
  const started: number[] = [];
  const call = async (n: number) => {
    started.push(n);
    await opened;
    if (n === 1) throw new Error("down");
  };
  const step = stage("call", call, { limits: [fresh({ atOnce: 1 })] });
  const stop = new AbortController();
  const runs = Promise.allSettled([step.run(1), step.run(2, { signal: stop.signal }), step.run(3)]);
  await new Promise(setImmediate);
  expect(started).toEqual([1]);
  stop.abort();
  open();
  expect((await runs).map(({ status }) => status)).toEqual(["rejected", "rejected", "fulfilled"]);
  expect(started).toEqual([1, 3]);
});

test("a synchronous run blocks for a rate, and refuses a wait that could not end", async () => {
  const now = stage("now", () => Date.now(), { limits: [fresh({ calls: 1, perMs: 20 })] });
  const [first = 0, second = 0] = each(now).compile(effects.sync)([1, 2]);
  expect(second - first).toBeGreaterThan(20);
  const limits = [limit("held", { atOnce: 1 })];
  const { open, opened } = gate();
  const holder = stage("holder", () => opened, { limits }).run(0);
  expect(() => stage("sync", () => 1, { limits }).compile(effects.sync)(0)).toThrow('for ever for limit "held"');
  await expect(stage("other", () => 1, { limits: [limit("held", { atOnce: 2 })] }).run(0)).rejects.toThrow(
    'Two different limits are named "held": { atOnce: 1 }, in use, and { atOnce: 2 }',
  );
  open();
  await holder;
});

test.each([
  [() => limit("a b", { atOnce: 1 }), "A limit's name is"],
  [() => limit("a", {} as never), "needs calls together with perMs, or atOnce"],
  [() => limit("a", { calls: 1, atOnce: 1 } as never), "needs calls together with perMs"],
  [() => limit("a", { calls: 0.5, perMs: 1000 }), 'calls of limit "a" must be a whole number of at least 1'],
  [() => limit("a", { atOnce: 0 }), 'atOnce of limit "a" must be a whole number of at least 1'],
  [() => limit("a", { calls: 1, perMs: 4e10 }), 'Limit "a" cannot be met'],
  [() => limit("a", { perSecond: 1 } as never), 'has no option "perSecond"'],
  [() => stage("s", () => 1, { limits: limit("a", { atOnce: 1 }) as never }), 'The limits of "s" must be a list'],
  [
    () =>
      stage("s", () => 1, { limits: [limit("a", { atOnce: 1 })] })
        .pipe(stage("t", () => 1, { limits: [limit("a", { atOnce: 2 })] }))
        .compile(effects.promise),
    /Two different limits are named "a": { atOnce: 1 } at .*limits.test.ts.* and { atOnce: 2 } at /,
  ],
])("%s is refused", (make, message) => {
  expect(make).toThrow(message);
});

test("diagrams show a stage's limits", () => {
  const step = stage("fetch", () => 1, { limits: [limit("crm", { calls: 10, perMs: 1000, atOnce: 5 })] });
  expect(step.toDot()).toContain("limit crm: 10 per 1 s, 5 at once");
});
