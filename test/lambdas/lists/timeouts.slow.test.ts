// Stages whose function's timeout cannot simply be theirs: one that is also used outside lists, and one of 15 minutes.
import { expect, test } from "vitest";
import { deployed, watchLambdas } from "./harness.ts";

const job = await deployed("timeouts");

test("a list call gets the whole timeout of a stage that is also used outside lists", async () => {
  const items = [{ waitMs: 100 }, { waitMs: 950 }, { waitMs: 950 }];
  const lambdas = watchLambdas(job, "brief");
  const { output, runId } = await job.runList("listed", items);
  expect(output).toEqual(items);
  expect([job.callsIn(runId, "brief").length, lambdas.total]).toEqual([3, 1]);
});

test.for([{ waitMs: 4000 }, { blockMs: 2500 }])("outside the list it is held to its timeout: %o", async (order) => {
  const { error, runId } = await job.runList("alone", order);
  expect(error).toMatchObject({ name: "Sandbox.Timedout", stage: "brief" });
  expect(job.callsIn(runId, "brief")).toHaveLength(1);
});

test("handlers outside the list see that timeout", async () => {
  const { output, runId } = await job.runList("handled", { mishap: "hang" });
  expect(output).toBe("Sandbox.Timedout");
  expect(job.callsIn(runId, "brief")).toHaveLength(2);
});

test("with a timeout of 15 minutes, calls start only at the start of an invocation", async () => {
  const items = [{ waitMs: 1100 }, { id: 1 }, { id: 2 }];
  const lambdas = watchLambdas(job, "longest");
  expect((await job.runList("longest", items)).output).toEqual(items);
  expect(lambdas.total).toBe(2);
});
