import { each, job, waitFor } from "stepline";
import { expect, test } from "vitest";
import { z } from "zod";
import { planJob, synthesize } from "../../lib/synth/index.ts";

const paid = waitFor("paid", { key: (id: number) => `order ${id}`, timeoutMs: 60_000, output: z.string().trim() });

test("in process, signals come from an option, by key", async () => {
  const signals = { paid: async (key: string) => ` ${key} `, done: (key: string) => key };
  expect(await each(paid).run([1, 2], { signals })).toEqual(["order 1", "order 2"]);
  expect(await waitFor("done", { timeoutMs: 1000 }).run(1, { signals, runId: "r" })).toBe("r");
  await expect(paid.run(1)).rejects.toThrow('Nothing fills "paid" in process. Pass run(input, { signals: { ... } }).');
});

test("a signal that does not come is a SignalTimeout", async () => {
  const pipeline = waitFor("never", { timeoutMs: 1 }).onFailure((error) => `${error.name}: ${error.message}`);
  expect(await pipeline.run(1, { signals: { never: () => new Promise(() => {}) } })).toBe(
    'SignalTimeout: "never" got no signal within 1 ms.',
  );
});

test("it is listed and drawn as what it is, has no function, and is refused by Express", () => {
  expect(paid.stages).toEqual([{ name: "paid", key: "paid#1", kind: "waitFor" }]);
  expect(paid.toMermaid()).toContain("wait up to 1 min for a signal");
  const plan = planJob(job("j", paid), {});
  expect(plan).toMatchObject({ functions: [], taskNames: [] });
  expect(() => synthesize(plan, { functionArn: () => "f", configJson: "{}", type: "express" })).toThrow(
    '"paid" waits for a signal, which an Express machine cannot do.',
  );
});

test.for([
  [undefined, 'timeoutMs of waitFor "w" must be a number'],
  [{ timeoutMs: 1, key: "id" }, 'The key of waitFor "w" needs a function'],
  [{ timeoutMs: 1, schema: z.string() }, 'has no option "schema"'],
])("the options %j are refused", ([options, message]) => {
  expect(() => waitFor("w", options)).toThrow(message);
});

test("a value in place of a signal's function is refused", async () => {
  await expect(waitFor("paid", { timeoutMs: 1000 }).run(0, { signals: { paid: 1 } })).rejects.toThrow(
    '"paid" in the option signals must be a function',
  );
});
