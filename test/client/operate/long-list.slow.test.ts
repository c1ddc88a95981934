import { type TestJob, testJob } from "stepline/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { long } from "./jobs.ts";
import { skimmed } from "./skimmed.ts";

const LENGTH = 3000;
const BAD = [9, 409, 809, 1209, 1609, 2009, 2409, 2809];
let client: TestJob<number, number, unknown>;

beforeAll(async () => {
  client = await testJob(long);
  expect(await client.run(LENGTH, { runId: "r" })).toMatchObject({ output: LENGTH - BAD.length });
});
afterAll(() => client.close());

const shown = () => skimmed(client, "r");

test("show tells calls from retries, and reads a small part of what the items have stored", async () => {
  const { steps, bytes } = await shown();
  expect(steps.slice(1)).toMatchObject([
    { attempts: LENGTH + 6, items: { succeeded: LENGTH - 8, handled: 8, retries: 6 } },
    { attempts: LENGTH - 8, items: { succeeded: LENGTH - 8, retries: 0 } },
  ]);
  // The pages take some 1,000 bytes for each item, and the last few of a list may have to be read.
  expect(bytes).toBeLessThan(LENGTH * 200);
});

test("items pages, filters and searches", async () => {
  const page = await client.items("r", "check", { offset: 499, limit: 9 });
  expect(page).toMatchObject({
    matching: LENGTH,
    next: 508,
    failures: [{ pattern: "Item * is out of range", count: 8, item: [9] }],
  });
  expect(page.items[0]).toMatchObject({
    item: [499],
    status: "SUCCEEDED",
    attempts: 1,
    content: { text: '{"n":499,"name":"item-499"}' },
  });
  expect(page.items[8]).toMatchObject({ item: [507], status: "SUCCEEDED", attempts: 2 });
  const indices = async (step: string, options: object) =>
    (await client.items("r", step, options)).items.flatMap(({ item }) => item);
  expect(await indices("check", { kind: page.failures[0]?.kind })).toEqual(BAD);
  expect(await indices("double", { status: "NOT_REACHED" })).toEqual(BAD);
  expect(await indices("check", { search: "ITEM-299", offset: 1, limit: 2 })).toEqual([2990, 2991]);
  expect(await indices("check", { search: "809 is out" })).toEqual([809, 2809]);
});

test("get finds any item's values", async () => {
  const { input, output, inputIsRecomputed } = await client.get("r", { step: "double", item: 2500 });
  expect([input?.value, output?.value, inputIsRecomputed]).toEqual([{ n: 2500 }, 5000, undefined]);
  expect((await client.get("r", { step: "check" })).input?.value).toEqual({ n: 9, name: "item-9" });
});

test("briefs stay true through a repair, a --from that fails part of the way, and its resume", async () => {
  client = await client.redeploy(long, { environment: { FIXED: "1" } });
  expect(await client.repair("r")).toMatchObject({ output: LENGTH });
  expect((await shown()).steps[1]).toMatchObject({ items: { succeeded: LENGTH, handled: 0 } });
  client.replace("double", () => Promise.reject(new Error("down")));
  expect(await client.resume("r", { from: "double" })).toMatchObject({ status: "FAILED" });
  expect((await shown()).steps.at(-1)?.items?.voided).toBeGreaterThan(0);
  client.restore("double");
  expect(await client.resume("r")).toMatchObject({ output: LENGTH });
  expect((await shown()).steps[2]).toMatchObject({ items: { succeeded: LENGTH, voided: 0 } });
});
