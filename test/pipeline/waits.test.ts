import { setTimeout } from "node:timers/promises";
import { callback, each, poll, sleep, sleepUntil, stage, task } from "stepline";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { jumpingClock } from "./clock.ts";
import { double, failing, five, gate } from "./helpers.ts";

vi.mock("node:timers/promises", { spy: true });

describe("on a clock that jumps", () => {
  beforeEach(() => jumpingClock());

  test("sleep passes its input on, after longer than one timer can hold", async () => {
    const days = 60 * 86_400_000;
    expect(await five.pipe(sleep(days), double).run()).toBe(10);
    expect(Date.now()).toBe(days);
    expect(Math.max(...vi.mocked(setTimeout).mock.calls.map(([ms = 0]) => ms))).toBeLessThan(2 ** 31);
  });

  test("sleepUntil passes its input on at that time, or at once if it is past", async () => {
    const wait = sleepUntil((time: number) => new Date(time));
    expect([await wait.run(5000), Date.now()]).toEqual([5000, 5000]);
    expect([await wait.run(1000), Date.now()]).toEqual([1000, 5000]);
  });

  test.each([
    ["2026-01-01", "needs a Date, but got string. Wrap it in new Date(...)"],
    [new Date(Number.NaN), "needs a Date, but got an invalid one"],
    [new Date("1972-01-01"), "a run can wait for a year at most"],
  ])("sleepUntil fails on %s", async (time, message) => {
    await expect(sleepUntil(() => time as Date).run()).rejects.toThrow(message);
  });

  const asking = (waitMs: unknown) => Object.assign(new Error("busy"), { response: { waitMs } });
  const obeying = {
    initialDelayMs: 10,
    backoffFactor: 1,
    maxDelayMs: 10,
    retryAfterMs: (error) => error.response.waitMs,
  };

  test("retryAfterMs replaces the backoff when it gives a number", async () => {
    const { step, calls } = failing(
      asking(500),
      asking(Number.NaN),
      new Error("has no response"),
      asking(-1),
      asking(1.8e12),
    );
    expect(await step.withRetry({ ...obeying, maxAttempts: 6 }).run()).toBe(6);
    expect(calls).toEqual([0, 500, 510, 520, 520, 530]);
  });

  test("retryAfterMs spends attempts, keeps to the deadline, and is a function", async () => {
    const [counted, timed] = [failing(asking(1), asking(1)), failing(asking(500))];
    await expect(counted.step.withRetry({ ...obeying, maxAttempts: 2 }).run()).rejects.toThrow("busy");
    await expect(timed.step.withRetry({ ...obeying, deadlineMs: 499 }).run()).rejects.toThrow("busy");
    expect([counted.calls, timed.calls]).toEqual([[0, 1], [1]]);
    expect(() => five.withRetry({ retryAfterMs: 5 as never })).toThrow("A fixed wait is initialDelayMs");
  });

  test("poll gives the first output that passes", async () => {
    const { step, calls } = failing();
    expect(await poll(step, { until: async (n) => n === 3, everyMs: 50, timeoutMs: 1000 }).run()).toBe(3);
    expect(calls).toEqual([0, 50, 100]);
  });

  test.each([
    [100, [0, 50, 100]],
    [99, [0, 50]],
  ])("poll with a timeout of %i ms calls at %j", async (timeoutMs, times) => {
    const { step, calls } = failing();
    await expect(poll(step, { until: () => false, everyMs: 50, timeoutMs }).run()).rejects.toMatchObject({
      name: "PollTimeout",
    });
    expect(calls).toEqual(times);
  });

  test("a failing check ends the poll", async () => {
    const pipeline = poll(failing(new Error("down")).step, { until: () => true, everyMs: 1, timeoutMs: 9 });
    await expect(pipeline.run()).rejects.toThrow("down");
  });
});

describe("callback", () => {
  const never = { replies: { ask: () => gate().opened } };

  test("hands out a token for each call, and gives the reply", async () => {
    const sent = new Map<string, number>();
    const ask = callback("ask", (n: number, { token }) => sent.set(token, n), { timeoutMs: 60_000 });
    expect(await each(ask).run([1, 2], { replies: { ask: async (token) => sent.get(token) } })).toEqual([1, 2]);
    expect(sent.size).toBe(2);
  });

  test("checks the reply", async () => {
    const ask = callback("ask", () => {}, { timeoutMs: 60_000, output: z.boolean() });
    await expect(ask.run(0, { replies: { ask: () => "yes" } })).rejects.toThrow('The output of "ask" is not valid');
  });

  test("times out with an error that handlers see", async () => {
    const pipeline = callback("ask", () => {}, { timeoutMs: 1 }).onFailure(({ name, stage }) => [name, stage]);
    expect(await pipeline.run(0, never)).toEqual(["CallbackTimeout", "ask"]);
  });

  test("sends nothing when nothing could reply", async () => {
    const send = vi.fn();
    await expect(callback("ask", send, { timeoutMs: 1 }).orElse(five).run(0)).rejects.toThrow("{ replies:");
    expect(send).not.toHaveBeenCalled();
  });
});

describe("task", () => {
  test("is filled by name, between its schemas", async () => {
    const pipeline = five.pipe(task("glue", { input: z.number(), output: z.number() }), double);
    expect(await pipeline.run(0, { tasks: { glue: async (n) => n + 1 } })).toBe(12);
    await expect(pipeline.run(0, { tasks: { glue: String } })).rejects.toThrow('The output of "glue"');
  });

  test("left unfilled, fails past any fallback", async () => {
    await expect(task("toString").orElse(five).run(0, { tasks: {} })).rejects.toThrow('Nothing fills "toString"');
  });
});

describe("a signal", () => {
  const reason = new Error("stop");
  const hour = 3_600_000;

  test("that is already aborted runs nothing", async () => {
    const { step, calls } = failing();
    await expect(step.run(0, { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
    expect(calls).toEqual([]);
  });

  test.each([
    ["sleep", sleep(hour)],
    ["retry", failing(new Error()).step.withRetry({ initialDelayMs: hour })],
    ["poll", poll(five, { until: () => false, everyMs: hour, timeoutMs: 2 * hour })],
    ["callback", callback("ask", () => {}, { timeoutMs: hour })],
    ["stage", stage("s", (_: unknown, { signal }) => new Promise((done) => signal.addEventListener("abort", done)))],
  ])("ends a waiting %s, and nothing else runs", async (_, waiting) => {
    const { step, calls } = failing();
    const controller = new AbortController();
    setImmediate(() => controller.abort(reason));
    const options = { signal: controller.signal, replies: { ask: () => gate().opened } };
    await expect(five.pipe(waiting, step).orElse(step).run(0, options)).rejects.toBe(reason);
    expect(calls).toEqual([]);
  });
});
