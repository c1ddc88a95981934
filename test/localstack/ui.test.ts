import { readFileSync } from "node:fs";
import { connect } from "stepline/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { follow, hasStatus, openView, press, sees } from "../browser/page.ts";
import { folderOfJobs, serveIn } from "../cli/ui/harness.ts";
import { eventually, STACK_SUFFIX } from "./deployed/support.ts";
import { cdkDeploy, clientConfig } from "./harness/index.ts";
import job from "./operated/job.ts";

const stack = `Page${STACK_SUFFIX}`;
const user = folderOfJobs();
const serve = (...args: string[]) => serveIn(user, ["--stack", stack, ...args]);

beforeAll(async () => {
  user.write("operated.ts", readFileSync("test/localstack/operated/job.ts"));
  await cdkDeploy({ app: "test/localstack/ui/app.ts", env: { STACK_SUFFIX } });
  const client = await connect(job, { stack, ...clientConfig() });
  await client.run([1, "XAU"], { runId: "a" });
  await client.run(["XAG"], { runId: "b" });
});
afterAll(() => user.remove());

test("with no file, the page finds the stack's jobs and reads their runs", async () => {
  const { url, words } = await serve();
  const page = await openView(url, "");
  await sees(page, "1 of 2 needs attention");
  await follow(page, "2");
  await follow(page, "See an input");
  await sees(page, '"XAG"');
  expect(await words("jobs/operated/bill?run=a")).toMatch(/State transitions \d+/);
  // LocalStack's image ignores a function's log group. The host plugin puts that right.
  if (process.env.LOCALSTACK_MODE !== "host") return;
  await eventually(async () => expect(await words("jobs/operated/logs?run=a")).toContain("parsing XAU"));
});

test("it resumes the failed runs only with --write", async () => {
  const reader = await serve("operated.ts");
  const review = await openView(reader.url, "jobs/operated/resume-many?all");
  await sees(review, "2 of 2 runs will go on");
  await sees(review, "This page only reads");
  expect(await review.locator(".confirm").count()).toBe(0);
  expect((await reader.post("jobs/operated/resume-many", { runs: "a" })).status).toBe(403);

  const page = await openView((await serve("operated.ts", "--write")).url, "jobs/operated/resume-many?all");
  await press(page, "Resume 2 runs");
  await page.getByText("Done. 2 of 2 succeeded.").waitFor({ timeout: 120_000 });
});

test("a run is started, answered and signalled", async () => {
  const page = await openView((await serve("jobs.ts", "--write")).url, "jobs/refunds/start");
  page.setDefaultTimeout(120_000);
  await page.locator("textarea").fill('{"id": "R-17"}');
  await press(page, "Review");
  await press(page, "Start the run");
  await follow(page, "Reply");
  await page.locator("textarea").fill("true");
  await press(page, "Review");
  await press(page, "Send the reply");
  await follow(page, "Signal");
  await press(page, "Review");
  await press(page, "Send the signal");
  await hasStatus(page, "succeeded");
});
