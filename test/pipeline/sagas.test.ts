import { setImmediate } from "node:timers/promises";
import { allPar, each, job, saga, sleep, stage, withResource } from "stepline";
import { beforeEach, describe, expect, test } from "vitest";

const calls: { name: string; input: unknown; key: string }[] = [];
beforeEach(() => void calls.splice(0));
const called = () => calls.map(({ name }) => name).join(" ");
const inputsOf = (name: string) => calls.filter((call) => call.name === name).map(({ input }) => input);

/** A stage that notes its call, and gives its name unless `act` throws. */
const step = (name: string, act = (_input: unknown): unknown => {}) =>
  stage(name, async (input: unknown, { idempotencyKey }) => {
    calls.push({ name, input, key: idempotencyKey });
    await act(input);
    return name;
  });
const broken = (name: string) => step(name, () => Promise.reject(new Error(`${name} broke`)));
const undoable = (name: string, act?: (input: unknown) => unknown) => step(name, act).undo(step(`-${name}`));

describe("saga", () => {
  test("undoes nothing if it succeeds, nor for an error after it", async () => {
    await expect(saga(undoable("a")).pipe(broken("b")).run()).rejects.toThrow("b broke");
    expect(called()).toBe("a b");
  });

  test("undoes if it is stopped during its last step", async () => {
    const stop = new AbortController();
    const pipeline = saga(undoable("a").pipe(undoable("b", () => stop.abort())));
    await expect(pipeline.run(1, { signal: stop.signal })).rejects.toMatchObject({ name: "AbortError" });
    expect(called()).toBe("a b -b -a");
  });

  test("undoes the steps that started, last first, and then gives the first error", async () => {
    const pipeline = saga(undoable("a").pipe(broken("b").undo(step("-b")), undoable("c")));
    await expect(pipeline.run(1)).rejects.toThrow("b broke");
    expect(called()).toBe("a b -b -a");
    expect([...inputsOf("-a"), ...inputsOf("-b")]).toStrictEqual([
      { input: 1, output: "a" },
      { input: "a", output: undefined },
    ]);
  });

  test("undoes an inner saga in the place of its first start, unless a repeat has given it another input", async () => {
    const twice = { maxAttempts: 2, initialDelayMs: 1 };
    await expect(saga(saga(undoable("a")).pipe(undoable("b"), broken("c")).withRetry(twice)).run(1)).rejects.toThrow();
    expect(called()).toBe("a b c a b c -b -a");
    calls.length = 0;
    const counter = stage("counter", (_, { attempt }) => attempt);
    const body = counter.pipe(
      undoable("a").map(() => calls.length),
      saga(undoable("b")),
      broken("c"),
    );
    await expect(saga(body.withRetry(twice)).run(1)).rejects.toThrow();
    expect(called()).toBe("a b c a b c -b -a -b -a");
  });

  test("undoes each item of a list, and an inner saga that had finished", async () => {
    await expect(saga(each(saga(undoable("a"))).pipe(broken("b"))).run([1, 2])).rejects.toThrow("b broke");
    expect(inputsOf("-a")).toMatchObject([{ input: 2 }, { input: 1 }]);
  });

  test("is undone if a branch beside it fails, once its running step has ended", async () => {
    const slow = undoable("a", () => setImmediate().then(() => step("ended").run()));
    await expect(allPar(saga(slow.pipe(undoable("c"))), broken("b")).run()).rejects.toThrow("b broke");
    expect(called()).toBe("a b ended -a");
  });

  test("a retry does undone work again, with new idempotency keys", async () => {
    const pipeline = saga(undoable("a").pipe(broken("b"))).withRetry({ maxAttempts: 2, initialDelayMs: 0 });
    await expect(pipeline.run()).rejects.toThrow("b broke");
    expect(called()).toBe("a b -a a b -a");
    expect(new Set(calls.map(({ key }) => key)).size).toBe(6);
  });

  test("after an undo has failed only releases run, and no handler sees the error", async () => {
    const body = undoable("a").pipe(step("b").undo(broken("-b")), broken("c"));
    const pipeline = withResource(step("open"), saga(body), step("close")).orElse(step("fallback"));
    await expect(pipeline.run()).rejects.toMatchObject({
      name: "UndoFailed",
      message: expect.stringMatching(/-b broke\n.*c broke/),
    });
    expect(called()).toBe("open a b c -b close");
  });

  test("is undone when the run is aborted, or its job's time is up", async () => {
    const stop = new AbortController();
    const stopped = saga(undoable("a", () => stop.abort()).pipe(undoable("b")));
    await expect(stopped.run(undefined, { signal: stop.signal })).rejects.toMatchObject({ name: "AbortError" });
    const slow = job("slow", saga(undoable("c").pipe(sleep(3_600_000))), { timeoutMs: 1 });
    await expect(slow.run(undefined)).rejects.toMatchObject({ name: "JobTimeout" });
    expect(called()).toBe("a -a c -c");
  });

  test("a timeout has the error that was being undone as its cause, and not one that was handled", async () => {
    const handled = saga(undoable("a").pipe(broken("b"))).orElse(step("c"));
    const slowToUndo = saga(step("d").undo(sleep(20)).pipe(broken("e")));
    const ends = [handled.pipe(sleep(3_600_000)), handled.pipe(slowToUndo)].map((pipeline) =>
      job("slow", pipeline, { timeoutMs: 1 })
        .run(undefined)
        .catch(({ name, cause }) => [name, cause?.message]),
    );
    expect(await Promise.all(ends)).toEqual([
      ["JobTimeout", undefined],
      ["JobTimeout", "e broke"],
    ]);
  });

  test.each([
    ["alone", undoable("a")],
    ["in a resource", withResource(step("open"), undoable("a"), step("close"))],
    ["in an undo step", saga(step("b").undo(undoable("a")))],
  ])("an undo %s is refused", async (_, pipeline) => {
    expect(() => job("j", pipeline)).toThrow('The undo of "a" is outside any saga');
    await expect(pipeline.run()).rejects.toThrow("outside any saga");
    expect(calls).toEqual([]);
  });
});

describe("withResource", () => {
  const using = (body: ReturnType<typeof step>) => withResource(step("open"), body, step("close"));

  test("gives the resource to the body and the release, and the body's output on", async () => {
    expect(await using(step("use")).run()).toBe("use");
    expect(calls.slice(1)).toMatchObject([
      { name: "use", input: "open" },
      { name: "close", input: "open" },
    ]);
  });

  test("after a failure it undoes the sagas in it and releases, and a retry acquires anew", async () => {
    const pipeline = using(saga(undoable("a")).pipe(broken("b"))).withRetry({ maxAttempts: 2, initialDelayMs: 0 });
    await expect(pipeline.run()).rejects.toThrow("b broke");
    expect(called()).toBe("open a b -a close open a b -a close");
    expect(new Set(calls.map(({ key }) => key)).size).toBe(10);
  });

  test("does not release what it could not acquire", async () => {
    await expect(withResource(broken("open"), step("use"), step("close")).run()).rejects.toThrow("open broke");
    expect(called()).toBe("open");
  });

  test("a release that fails fails the run", async () => {
    const pipeline = withResource(step("open"), step("use"), broken("close"));
    await expect(pipeline.run()).rejects.toMatchObject({ name: "UndoFailed" });
  });
});

test.each([
  [() => saga(undefined as never), "saga takes stages and pipelines"],
  [() => saga(...([undoable("a"), undoable("b")] as never as [never])), "saga takes one pipeline"],
  [() => step("a").undo((() => {}) as never), "Wrap the function in stage"],
  [() => withResource(step("a"), step("b"), undefined as never), "withResource takes stages and pipelines"],
  [() => job("j", step("a"), { timeoutMs: 0 }), 'timeoutMs of job "j"'],
])("%s is refused", (build, message) => {
  expect(build).toThrow(message);
});

test("a step whose repeat fails is undone after those that built on it, with what it had given", async () => {
  const undone = [];
  const takeBack = stage("takeBack", ({ output }) => undone.push(output));
  const first = stage("first", (_, { attempt }) => (attempt > 1 ? Promise.reject(new Error("gone")) : "table"));
  const last = stage("last", () => Promise.reject(new Error("no")));
  const steps = first.undo(takeBack).pipe(stage("second", () => "rows").undo(takeBack), last);
  await expect(saga(steps.withRetry({ maxAttempts: 2, initialDelayMs: 1 })).run(0)).rejects.toThrow("gone");
  expect(undone).toEqual(["rows", "table"]);
});

test("the undos of a step's different inputs have different idempotency keys", async () => {
  const pick = stage("pick", (_, { attempt }) => `shelf ${attempt}`);
  const steps = pick.pipe(undoable("hold"), broken("pay")).withRetry({ maxAttempts: 2, initialDelayMs: 1 });
  await expect(saga(steps).run(0)).rejects.toThrow("pay broke");
  expect(new Set(calls.filter(({ name }) => name === "-hold").map(({ key }) => key)).size).toBe(2);
});

test("each time that an inner saga ran is undone after the steps that were built on it", async () => {
  const undone = [];
  const kept = (name: string) =>
    stage(name, (x) => x).undo(stage(`-${name}`, ({ input }) => undone.push(name + input)));
  const pick = stage("pick", (_, { attempt }) => attempt);
  const steps = pick.pipe(saga(kept("parent")), kept("child"), broken("pay"));
  await expect(saga(steps.withRetry({ maxAttempts: 2, initialDelayMs: 1 })).run(0)).rejects.toThrow("pay broke");
  expect(undone).toEqual(["child2", "parent2", "child1", "parent1"]);
});

test("a retry undoes what a finished resource did before it does that again", async () => {
  const notify = stage("notify", (_, { attempt }) => (attempt > 1 ? "sent" : Promise.reject(new Error("busy"))));
  const [open, close] = [stage("open", () => 0), stage("close", () => {})];
  const steps = withResource(open, saga(undoable("charge")), close).pipe(notify);
  expect(await steps.withRetry({ maxAttempts: 2, initialDelayMs: 1 }).run(0)).toBe("sent");
  expect(calls.map(({ name }) => name)).toEqual(["charge", "-charge", "charge"]);
});

test("an inner saga whose repeat fails is undone after the steps that followed its first time", async () => {
  const flaky = stage("flaky", (x, { attempt }) => (attempt > 1 ? Promise.reject(new Error("gone")) : x));
  const steps = saga(saga(undoable("a").pipe(flaky)).pipe(undoable("b"))).pipe(broken("c"));
  await expect(steps.withRetry({ maxAttempts: 2, initialDelayMs: 1 }).run(0)).rejects.toThrow("gone");
  expect(called()).toBe("a b c a -b -a");
});
