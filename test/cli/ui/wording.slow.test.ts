// What the page says in the less usual cases.
import { expect, test } from "vitest";
import { folder } from "../folder.ts";
import { serveIn } from "./harness.ts";

test("the review of a signal counts the runs that wait for it now", async () => {
  const user = folder('export default job("shop", waitFor("paid", { key: () => "k", timeoutMs: 600_000 }));');
  const ui = await serveIn(user, ["job.ts"]);
  const review = async () => (await ui.post("jobs/shop/signal/review", { step: "paid", key: "k" })).words;
  for (const id of ["a", "b"]) await ui.post("jobs/shop/start", { id });
  await expect.poll(review).toContain("It ends the wait of 2 runs");
  for (const id of ["a", "b"]) await user.stepline("stop", "job.ts", id);
  expect(await review()).toContain("Nothing waits");
  await ui.post("jobs/shop/resume", { run: "a" });
  await expect.poll(review).toContain("It ends the wait of 1 run ");
});

test("a job's latest run is dated by its end, as its last success is", async () => {
  const user = folder('export default job("once", stage("load", () => {}));');
  await user.stepline("run", "job.ts", "--run-id", "r");
  const { html } = await (await serveIn(user, [])).ask("");
  const [latest, lastSuccess] = html.match(/(?<=<time datetime=")[^"]+/g) ?? [];
  expect(latest).toBeDefined();
  expect(latest).toBe(lastSuccess);
});

test("the page and status count queued runs apart from running ones, also beyond the latest", async () => {
  const user = folder('export default job("one", stage("load", () => until("gate")), { concurrency: { limit: 1 } });');
  const ui = await serveIn(user, ["job.ts"]);
  for (let id = 0; id < 13; id++) await ui.post("jobs/one/start", { id: String(id) });
  await expect.poll(() => ui.words("")).toContain(" 1 +12 queued");
  await expect.poll(async () => (await user.stepline("status")).stdout).toContain(" 1 (+12 queued)");
});

test("an error shows the frames of the user's files, and only counts those of packages", async () => {
  const user = folder(
    'import { parse } from "money"; export default job("bill", stage("price", () => [parse("x")]));',
    {
      "node_modules/money/package.json": '{ "name": "money", "version": "1.0.0" }',
      "node_modules/money/index.js": 'exports.parse = (text) => { throw new Error("Not a number: " + text); };',
    },
  );
  await user.stepline("run", "job.ts", "--run-id", "r");
  const words = await (await serveIn(user, [])).words("jobs/bill/run?run=r");
  expect(words).toMatch(/Not a number: x at [^:]*job\.ts:1:\d+\)? and 1 frame outside your files/);
  expect(words).not.toContain("dependencies.js");
});
