import { type TestJob, testJob } from "stepline/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { nested } from "./jobs.ts";

const KINDS = {
  "Order * of * is * short": [
    "Order ord-17 of a@example.com is 2.50 short",
    "Order 9f3c-77aa of b.c@example.org is -4 short",
  ],
  "GET * gave status 404": ["GET https://example.com/a?b gave status 404"],
  "GET * gave status 500": ["GET https://example.com/a gave status 500"],
  "Cannot read properties of null (reading 'amount')": ["Cannot read properties of null (reading 'amount')"],
  "Cannot read properties of null (reading 'date')": ["Cannot read properties of null (reading 'date')"],
  "Can't parse * in *": [`Can't parse 'x y' in {"a":"b"}`, `Can't parse "z" in {}\nat line 3`],
};
let client: TestJob<string[][], unknown, unknown>;

beforeAll(async () => {
  client = await testJob(nested);
  await client.run(Object.values(KINDS), { runId: "r" });
});
afterAll(() => client.close());

test("errors are of one kind if only their data differs", async () => {
  const { failures } = await client.items("r", "call");
  const counts = Object.entries(KINDS).map(([pattern, messages]) => [pattern, messages.length]);
  expect(Object.fromEntries(failures.map(({ pattern, count }) => [pattern, count]))).toEqual(
    Object.fromEntries(counts),
  );
});

test("the items of nested lists come in order, across their lists", async () => {
  const { items, matching } = await client.items("r", "call", { offset: 1, limit: 2 });
  expect([matching, ...items.map(({ item, status }) => [item, status])]).toEqual([
    8,
    [[0, 1], "HANDLED"],
    [[1, 0], "HANDLED"],
  ]);
});

test("a whole value has an error that was passed on, but not its fields", async () => {
  const { input } = await client.get("r", { step: "report", item: [2, 0] });
  expect(input?.value).toMatchObject({ error: { message: "GET https://example.com/a gave status 500" } });
  expect(input?.json).not.toContain("secret");
});
