import { Exit, Fiber, Effect as Fx } from "effect";
import { all, callback, type Effect, type EffectKind, each, effects, type StageError, sleep, stage } from "stepline";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { double, failing, five, gate, sum, triple } from "./helpers.ts";

const boom = new RangeError("boom");

describe("sync", () => {
  test("returns the value or throws the error", () => {
    expect(five.pipe(all(double, double), each(double), sleep(1), sum).compile(effects.sync)()).toBe(40);
    expect(() => failing(boom).step.compile(effects.sync)()).toThrow(boom);
  });

  test("refuses an async stage or a callback by name, before anything runs", () => {
    expect(() => five.pipe(all(double, triple)).compile(effects.sync)).toThrow('"triple" is asynchronous');
    expect(() => callback("ask", () => {}, { timeoutMs: 1 }).compile(effects.result)).toThrow('"ask" is asynchronous');
  });

  const later = () => Promise.reject<boolean>(boom);
  test.each([
    ["later", stage("later", later)],
    ["checked", stage("checked", () => 1, { output: z.number().refine(async () => true) })],
    ["tap after five", five.tap(later)],
    ["if after five", five.if(later).do(five).else(five)],
    ["onFailure after flaky", failing(boom).step.onFailure(later)],
  ])("refuses the promise of %s, past any fallback", (name, pipeline) => {
    expect(
      five
        .pipe(pipeline as typeof five)
        .orElse(five)
        .compile(effects.sync),
    ).toThrow(`"${name}" is asynchronous`);
  });
});

test("result never throws a stage's error", () => {
  const run = failing(boom).step.compile(effects.result);
  expect(run()).toMatchObject({ ok: false, error: { name: "RangeError", message: "boom", stage: "flaky" } });
  expect(run()).toEqual({ ok: true, value: 1 });
});

test("promise gives a promise even when every stage is synchronous", async () => {
  const run = failing(boom).step.compile(effects.promise);
  await expect(run()).rejects.toBe(boom);
  await expect(run()).resolves.toBe(1);
});

describe("the effect library", () => {
  interface FxKind extends EffectKind {
    readonly type: Fx.Effect<this["value"], StageError>;
  }
  const fx: Effect<FxKind> = {
    async: true,
    wrap: (run) => Fx.tryPromise({ try: run, catch: (error) => error as StageError }),
  };

  test("runs nothing until the effect is run, and then each time", async () => {
    const { step, calls } = failing();
    const program = step.pipe(triple).compile(fx)();
    expect(calls).toHaveLength(0);
    expect(await Fx.runPromise(Fx.all([program, program]))).toEqual([3, 3]);
    expect(calls).toHaveLength(2);
  });

  test("a failure arrives in the error channel", async () => {
    expect(await Fx.runPromise(Fx.flip(failing(boom).step.compile(fx)()))).toMatchObject({ stage: "flaky" });
  });

  test.each([undefined, new AbortController().signal])(
    "interruption aborts the stage and stops the run (%#)",
    async (signal) => {
      const [started, aborted] = [gate(), gate()];
      const hang = stage("hang", (_: unknown, context) => {
        context.signal.addEventListener("abort", aborted.open);
        started.open();
        return aborted.opened;
      });
      const { step, calls } = failing();
      const fiber = Fx.runFork(hang.pipe(step).orElse(step).compile(fx)(0, { signal }));
      await started.opened;
      await Fx.runPromise(Fiber.interrupt(fiber));
      await aborted.opened;
      await new Promise(setImmediate);
      expect(Exit.hasInterrupts(await Fx.runPromise(Fiber.await(fiber)))).toBe(true);
      expect(calls).toEqual([]);
    },
  );
});
