// Runs of 0.1.0, which stored less than a resume needs to know, and edits that touch what is missing.
import { expect, test } from "vitest";
import { deployed } from "../client/harness.ts";
import * as jobs from "./edited-jobs.ts";
import { load, RUN_ID as runId } from "./fixture.ts";

async function stored(exportName: keyof typeof jobs, fixture: string) {
  const entry = { file: `${import.meta.dirname}/edited-jobs.ts`, exportName };
  const client = await deployed({ ...jobs }[exportName], { entry });
  return { client, fixture: await load(client, `v1-${fixture}`) };
}

const TOTALS = { eu: "total of EU", us: "total of US" };
const UNKNOWN_CONFIG = { problems: [{ reason: "config", step: "total", from: "total" }] };

test("uses with different configs go on when a later call shows that they are in their places", async () => {
  const { client } = await stored("regions", "regions");
  expect((await client.resume(runId)).output).toEqual(TOTALS);
  expect(client.calls("total")).toEqual([]);
});

test("R2: keys that have changed places are refused, and --from gives each its own result", async () => {
  const { client } = await stored("swapped", "regions");
  await expect(client.resume(runId)).rejects.toMatchObject(UNKNOWN_CONFIG);
  expect((await client.resume(runId, { accept: "total", dryRun: true })).verdict).toBe("resume");
  expect((await client.resume(runId, { from: "total" })).output).toEqual(TOTALS);
});

test("a use does not get the result of one that was removed before it", async () => {
  const { client } = await stored("usOnly", "regions");
  await expect(client.resume(runId)).rejects.toMatchObject(UNKNOWN_CONFIG);
});

test("an item that was killed in its call keeps its idempotency key when its list shifts", async () => {
  const { client, fixture } = await stored("pickedShifted", "killed-in-picked-list");
  expect((await client.resume(runId)).output).toEqual([2, 3, 4]);
  expect(client.calls("charge")).toMatchObject([{ input: 3, idempotencyKey: fixture.calls?.[2]?.key }, { input: 4 }]);
});

test("where no stored value shows what the list was, the shift is refused until it is accepted", async () => {
  const { client } = await stored("computedShifted", "killed-in-computed-list");
  const problem = { reason: "items", step: "charge", message: expect.stringContaining("another idempotency key") };
  await expect(client.resume(runId)).rejects.toMatchObject({
    problems: expect.arrayContaining([expect.objectContaining(problem)]),
  });
  expect((await client.resume(runId, { accept: "charge" })).output).toEqual([4, 6, 8]);
  expect(client.calls("charge").map(({ input }) => input)).toEqual([6, 8]);
});
