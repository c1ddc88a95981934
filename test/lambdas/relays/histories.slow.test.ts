// Runs that take more events than one history holds. `KEYS` is the size of the last: see `npm run test:paginate`.
import { expect, test } from "vitest";
import { deploy, entryOf } from "./deploy.ts";
import { edited } from "./jobs.ts";

function expectSeveralHistories({ historyEvents, largestHistory }) {
  expect(historyEvents).toBeGreaterThan(25_000);
  expect(largestHistory).toBeLessThan(20_000);
}

test("a loop goes on in other executions, on the code that it began with, and fails there with its own error", async () => {
  await using job = await deploy("hopping");
  job.inject("copy", new Error("down"), { item: [2400] });
  const started = await job.start([0, 2405]);
  await job.redeploy(edited, { entry: entryOf("edited") });
  const failed = await job.measured(job.wait(started));
  expect(failed.error).toMatchObject({ stage: "copy", message: "down", item: [2400] });
  expectSeveralHistories(failed.usage);
  expect([job.calls("count").length, job.calls("copy").length]).toEqual([2401, 2401]);
});

test("so does the loop of a list's item", async () => {
  await using job = await deploy("hoppingItems");
  const { output, usage } = await job.measured(
    job.run([
      [0, 2300],
      [0, 3],
    ]),
  );
  expect(output).toEqual([
    [2300, 2300],
    [3, 3],
  ]);
  expectSeveralHistories(usage);
  expect(job.calls("count")).toHaveLength(2303);
});

test("a poll every ten seconds may go on for a day", async () => {
  await using job = await deploy("polling");
  const { output, usage } = await job.measured(job.run(null));
  expect(output).toBe(3000);
  expectSeveralHistories(usage);
});

const KEYS = Number(process.env.KEYS ?? 10_000);

test("paginate takes any number of keys through an eachPar", { timeout: 3_600_000 }, async () => {
  await using job = await deploy("listing");
  const { output, error, usage } = await job.measured(job.run([0, KEYS, KEYS > 100_000 ? 1000 : 10]));
  expect(error).toBeUndefined();
  expect(output).toBe(KEYS);
  expectSeveralHistories(usage);
  console.info(usage);
});
