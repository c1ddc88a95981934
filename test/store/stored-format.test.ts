// Runs that earlier releases stored. If one of these fails, fix the code, not the fixture.
import type { RunDetail } from "stepline/client";
import type { TestJob } from "stepline/testing";
import { expect, test } from "vitest";
import { deployed } from "../client/harness.ts";
import { load, RUN_ID as runId, VERSIONS } from "./fixture.ts";
import { chain, LARGE, list, order, pages, SPECIAL, values } from "./jobs.ts";

const statuses = ({ steps }: RunDetail) => steps.map(({ name, status, attempts }) => `${name} ${status} ${attempts}`);
const inputs = (client: Pick<TestJob, "calls">, { steps }: RunDetail) =>
  Object.fromEntries(
    steps.map(({ name }) => [name, client.calls(name).map(({ input }) => input)]).filter(([, calls]) => calls?.length),
  );

test.for(VERSIONS)("version %i: a succeeded run with special and large values", async (version) => {
  const client = await deployed(values);
  await load(client, `v${version}-succeeded`);
  const output = { isMoney: true, cents: 2024n, text: LARGE, special: SPECIAL };
  expect((await client.runs()).runs).toMatchObject([{ runId, status: "SUCCEEDED" }]);
  const run = await client.show(runId);
  expect(statuses(run)).toEqual(["special", "price", "large", "publish"].map((name) => `${name} SUCCEEDED 1`));
  expect(run.output).toMatchObject({ text: expect.stringContaining("0123456789"), truncated: true });

  const again = await client.run(SPECIAL, { runId });
  expect(again).toMatchObject({ status: "SUCCEEDED", ranHere: false });
  expect(again.output).toStrictEqual(output);
  expect((await client.resume(runId, { from: "large" })).output).toStrictEqual(output);
  expect(Object.keys(inputs(client, run))).toEqual(["large", "publish"]);
});

test.for(VERSIONS)("version %i: a run that failed in a list, after a retried group and a fallback", async (version) => {
  const client = await deployed(list);
  await load(client, `v${version}-failed-in-list`);
  const run = await client.show(runId);
  expect(run.error).toMatchObject({ name: "RangeError", stage: "square", item: [6] });
  expect(statuses(run)).toEqual([
    "login SUCCEEDED 2",
    "query SUCCEEDED 2",
    "primary HANDLED 1",
    "replica SUCCEEDED 1",
    "square FAILED 7",
    "sum NOT_REACHED 0",
  ]);
  expect(run.steps[4]?.items).toMatchObject({ total: 10, succeeded: 6, failures: [{ item: [6] }] });
  const { input, output } = await client.get(runId, { step: "square", item: 3 });
  expect([input?.value, output?.value, (await client.get(runId, { step: "square" })).input?.value]).toEqual([3, 9, 6]);
  expect((await client.items(runId, "square", { status: "NOT_REACHED" })).matching).toBe(3);

  expect((await client.resume(runId)).output).toBe(285);
  expect(inputs(client, run)).toEqual({ square: [6, 7, 8, 9], sum: [[0, 1, 4, 9, 16, 25, 36, 49, 64, 81]] });
  expect(client.calls("square")[0]?.attempt).toBe(2);
});

test.for(VERSIONS)("version %i: a run that failed after --from", async (version) => {
  const client = await deployed(chain);
  await load(client, `v${version}-after-from`);
  const run = await client.show(runId);
  expect(statuses(run)).toEqual(["login SUCCEEDED 1", "query SUCCEEDED 1", "square FAILED 1", "negate VOIDED 1"]);

  expect((await client.resume(runId)).output).toBe(-400);
  expect(inputs(client, run)).toEqual({ square: [20], negate: [400] });
});

test("version 2: a run that failed in a round of a loop", async () => {
  const client = await deployed(pages);
  await load(client, "v2-in-a-round");
  expect((await client.show(runId)).error).toMatchObject({ stage: "scaled", item: [25] });
  expect((await client.resume(runId)).output).toBe(754);
  expect(["pageAt", "scaled"].map((step) => client.calls(step).map(({ input }) => input))).toEqual([[], [27]]);
});

test("version 2: a run whose undo failed", async () => {
  const client = await deployed(order);
  await load(client, "v2-undoing");
  expect((await client.show(runId)).error).toMatchObject({ name: "UndoFailed", stage: "unquery" });
  expect((await client.resume(runId)).output).toBe(16);
  expect(client.calls("unquery").map(({ input }) => input)).toEqual([{ input: 2, output: 4 }]);
  expect(["unsquare", "login", "logout"].map((step) => client.calls(step).length)).toEqual([0, 1, 1]);
});
