import { job, previous, stage } from "stepline";
import { JobClient } from "stepline/client";
import { type TestJob, testJob } from "stepline/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { watch } from "../harness.ts";
import { paged, undone } from "./flow-jobs.ts";

let client: TestJob<{ failAt?: number }, unknown, unknown>;

beforeAll(async () => {
  client = await testJob(paged);
  await client.run({ failAt: 2 }, { runId: "late" });
  await client.run({ failAt: 0 }, { runId: "early" });
});
afterAll(() => client.close());

test("a loop's rounds are shown, listed and read as items", async () => {
  expect((await client.show("late")).steps.slice(1)).toMatchObject([
    { name: "fetch", status: "SUCCEEDED", items: { areRounds: true, total: 3, succeeded: 3 } },
    { name: "store", status: "FAILED", items: { succeeded: 2, failures: [{ item: [2] }] } },
  ]);
  expect((await client.items("late", "store")).items.map(({ status }) => status)).toEqual([
    "SUCCEEDED",
    "SUCCEEDED",
    "FAILED",
  ]);
  for (const at of [0, 1, 2]) {
    const { input, inputIsRecomputed } = await client.get("late", { step: "store", item: at });
    expect([input?.value, inputIsRecomputed]).toEqual([{ at, PADDING: "x".repeat(300) }, undefined]);
  }
  const again = await client.get("late", { step: "store", recompute: true });
  expect([again.input?.value, again.inputIsRecomputed]).toEqual([expect.objectContaining({ at: 2 }), undefined]);
  await expect(client.get("late", { step: "store", item: 3 })).rejects.toThrow("its loop has 3 rounds");
});

test("invoke gives a stage its needs, and the idempotency key that its round had", async () => {
  const { output, stored } = await client.invoke("late", "store", { item: 1 });
  expect(output?.value).toEqual({ price: 2, idempotencyKey: expect.any(String) });
  expect(output?.json).toBe(stored.output?.json);
  for (const runId of ["late", "early"]) {
    const { error, stored } = await client.invoke(runId, "store");
    expect(error?.message).toMatch(/^\w{32}$/);
    expect(error?.message).toBe(stored.error?.message);
  }
});

test("invoke refuses a previous output that the run never took, and writes nothing", async () => {
  await client.run({}, { runId: "whole" });
  const marking = job(
    "paged",
    stage("rates", () => 1, { needs: { last: previous() } }),
  );
  const requests = watch(client);
  await expect(new JobClient(marking, client.target).invoke("late", "rates")).rejects.toThrow(
    '"rates" needs last, which run "late" has not stored.',
  );
  expect(requests.filter(({ operation }) => /^(Put|Update)/.test(operation))).toEqual([]);
});

test("an undone saga shows its failure and its undoing, and each step can be called as it was", async () => {
  const saga = await client.addJob(undone);
  await saga.run({ note: "y".repeat(300) }, { runId: "r" });
  await saga.resume("r");
  const { steps } = await saga.show("r");
  expect(steps.map(({ name, status, attempts }) => [name, status, attempts])).toEqual([
    ["charge", "UNDONE", 2],
    ["refund", "SUCCEEDED", 2],
    ["ship", "FAILED", 2],
  ]);
  for (const step of ["charge", "refund", "ship"]) {
    const { output, error, stored } = await saga.invoke("r", step);
    expect([output?.json, error?.message, stored.inputIsRecomputed]).toEqual([
      stored.output?.json,
      stored.error?.message,
      undefined,
    ]);
  }

  await saga.replace("ship", () => "shipped").resume("r");
  const { output, stored } = await saga.invoke("r", "refund");
  expect(output?.json).toEqual(stored.output.json);
});
