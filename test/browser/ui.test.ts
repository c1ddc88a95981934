// `stepline ui` on the embedded cloud. The tests share one folder, and each has a job or runs of its own.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { BrowserContextOptions } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { folderOfJobs, serveIn } from "../cli/ui/harness.ts";
import { MARKUP } from "../client/report/jobs.ts";
import { browser, contrast, luminance } from "./browser.ts";
import { follow, hasStatus, openView, press, sees } from "./page.ts";

const user = folderOfJobs();
const RUN = "2026-02-09T06:00Z";
let url: string;

beforeAll(async () => {
  const dates = ["--start", "2026-01-01", "--end", "2026-02-09", "--concurrency", "4"];
  await user.stepline("backfill", "jobs.ts", "--job", "orders", ...dates);
  await user.stepline("run", "jobs.ts", "--job", "thumbnails", "--run-id", "album");
  ({ url } = await serveIn(user, ["jobs.ts"]));
});
afterAll(() => user.remove());

const open = (path: string, options?: BrowserContextOptions) => openView(url, path, options);

test("every view fits a narrow window, and is readable in light and dark", async () => {
  const ofRun = ["run", "logs", "bill", "failure", "step", "resume", "repair", "stop"].map(
    (view) => `/${view}?run=${RUN}`,
  );
  const ofJob = ["", "/failures", "/calendar?at=2026-01-05", "/start", "/backfill", "/resume-many?all", ...ofRun];
  const page = await open("", { viewport: { width: 380, height: 700 } });
  for (const path of [
    "",
    ...ofJob.map((view) => `jobs/orders${view}`),
    "jobs/thumbnails/step?run=album&step=resize%231",
  ]) {
    expect((await page.goto(url + path))?.status()).toBe(200);
    await page.getByText("Checking…").waitFor({ state: "detached" });
    expect([path, await page.evaluate(() => document.documentElement.scrollWidth)]).toEqual([path, 380]);
    expect(await page.locator(".problem").count()).toBe(0);
  }
  await page.goto(`${url}jobs/orders/run?run=${RUN}`);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const ground = await luminance(page, "html", "background-color");
    expect(ground > 0.5).toBe(colorScheme === "light");
    for (const text of ["h1", "dt", "footer"])
      expect(contrast(await luminance(page, text, "color"), ground)).toBeGreaterThan(4.5);
    for (const box of [".primary", ".badge.good", ".badge.bad", ".badge.idle"]) {
      const [ink, fill] = [await luminance(page, box, "color"), await luminance(page, box, "background-color")];
      expect(contrast(ink, fill)).toBeGreaterThan(4.5);
    }
  }
});

test("the keyboard goes from the jobs to the review of a run, and a tick outlasts a refresh", async () => {
  const page = await open("");
  const type = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await type("j", "Enter");
  await page.locator(".grid").waitFor();
  await type("j", "j", "x");
  const ticked = await page.locator("a:focus").innerText();
  // A row that comes in above must not take the tick.
  user.write("healthy", "");
  await user.stepline("run", "jobs.ts", "--job", "orders", "--run-id", "later");
  rmSync(join(user.path, "healthy"));
  await sees(page, "later");
  expect(await page.locator("tr:has(:checked) a:focus").innerText()).toBe(ticked);
  await page.getByRole("button", { name: "Resume the ticked runs" }).press("Enter");
  await sees(page, "1 of 1 run will go on");
  await type("u");
  await page.locator(".grid").waitFor();
  await type("/", ...RUN, "Enter");
  await sees(page, "Failed in price, item 7");
});

test("40 failed runs: find the 3 kinds, see an input, reproduce it, fix it, check the plan and resume them all", async () => {
  const page = await open("");
  await follow(page, "40");
  await sees(page, "40 failed runs, of 3 kinds");
  await page.locator(".kind", { hasText: "unknown currency" }).getByText("See an input").click();
  await sees(page, '"XXQ"');
  const downloading = page.waitForEvent("download");
  await follow(page, "Download");
  expect((await downloading).suggestedFilename()).toBe("input.json");
  const invoked = await user.paste(await page.locator("pre", { hasText: " invoke " }).innerText());
  expect(invoked).toMatchObject({ code: 1, stderr: expect.stringContaining("unknown currency XXQ") });

  // The first try changes the input of finished work.
  const source = user.read("jobs.ts");
  user.write("jobs.ts", source.replace("=> list)", '=> list.map((order) => ({ ...order, note: "" })))'));
  await follow(page, "Resume");
  await sees(page, "It would be refused");
  expect(await page.locator(".confirm").count()).toBe(0);
  await follow(page, "Go on as edited");
  await page.locator(".confirm").waitFor();
  await page.goto(`${url}jobs/orders/resume-many?all=failed`);
  await sees(page, "40 runs would be refused");
  await follow(page, /^Run again from/);
  await sees(page, /40 of 40 runs will go on.* Each runs again from price/);
  expect(await page.locator(".confirm [name=from]").inputValue()).toBe("price");
  // Oldest first, whatever their kinds. The backfill began four at a time.
  const dates = (await page.locator("tbody th").allInnerTexts()).map((runId) => Date.parse(runId) / 86_400_000);
  expect(dates.filter((day, at) => Math.abs(day - Math.min(...dates) - at) > 10)).toEqual([]);
  await page.getByText("Skip to the button").press("Enter");
  expect(await page.locator(":focus").innerText()).toBe("Resume 40 runs");

  const fix = 'order = { ...order, currency: "EUR", cents: 1250, customer: order.customer ?? { email: "none" } };';
  user.write("jobs.ts", source.replace("// The fix goes here.", fix));
  await follow(page, "orders");
  await follow(page, "Failures");
  await follow(page, "Resume all failed runs");
  await sees(page, /Runs price \(\d+ items?\), publish\. Reuses fetchOrders, fetchRates\./);
  await press(page, "Resume 40 runs");
  await page.getByText("Done. 40 of 40 succeeded.").waitFor({ timeout: 120_000 });

  await page.goto(`${url}jobs/orders/calendar?at=2026-02-01`);
  expect(await page.locator(".slot.good").count()).toBe(9);
  await follow(page, "2026-02-10 06:00: not run");
  await press(page, "Backfill 1 run");
  await sees(page, "Done. 1 of 1 succeeded.");
});

test("a run is started, stopped, resumed, answered and signalled, each after a review, and its view keeps up", async () => {
  const page = await open("jobs/refunds");
  await follow(page, "Start a run");
  await page.getByLabel("Input").fill('{"id": 17}');
  await press(page, "Review");
  await sees(page, /The input of job "refunds"/);
  await page.getByLabel("Input").fill('{"id": "R-17"}');
  await press(page, "Review");
  await page.locator(".confirm").waitFor();
  await page.getByLabel("Run id", { exact: true }).fill("refund");
  expect(await page.locator(".confirm").count()).toBe(0);
  await press(page, "Review");
  await press(page, "Start the run");
  await sees(page, 'Waiting for a reply to "approve"');

  await follow(page, "Stop");
  await press(page, "Stop the run");
  await hasStatus(page, "stopped");
  await follow(page, "Resume");
  await press(page, "Resume the run");

  await follow(page, "Reply");
  await page.locator("textarea").fill("true");
  await press(page, "Review");
  await sees(page, '"R-17"');
  await press(page, "Send the reply");
  await follow(page, "Signal");
  await press(page, "Review");
  await sees(page, "It ends the wait of 1 run");
  await press(page, "Send the signal");
  await hasStatus(page, "succeeded");
});

test("a list's items are filtered, searched and repaired", async () => {
  const page = await open("jobs/thumbnails/run?run=album");
  await page.locator("svg a", { hasText: "resize" }).click();
  await follow(page, /is truncated/);
  await sees(page, "12 matching");
  await page.getByLabel("Search items and errors").fill("PHOTO-117");
  await press(page, "Search");
  await sees(page, "1 matching");
  await follow(page, "117");
  await sees(page, "resize[117]");
  user.write("healthy", "");
  onTestFinished(() => rmSync(join(user.path, "healthy")));
  await follow(page, "Repair");
  await sees(page, "12 items to run, 108 reused");
  await press(page, "Repair the run");
  await sees(page, "120 items: 120 succeeded");
});

test("users' text stays text", async () => {
  const runId = `../${MARKUP}?#%`;
  await user.stepline("run", "jobs.ts", "--job", "thumbnails", "--run-id", runId, "--input", JSON.stringify([MARKUP]));
  const page = await open("", { bypassCSP: true });
  const run = new URLSearchParams({ run: runId });
  const step = `step?${run}&step=resize%231`;
  const search = new URLSearchParams({ search: MARKUP });
  const views = [
    `run?${run}`,
    `logs?${run}`,
    step,
    `${step}&item=0`,
    `${step}&${search}`,
    `resume?${run}`,
    `run?${run}x`,
  ];
  for (const path of ["jobs/thumbnails", ...views.map((view) => `jobs/thumbnails/${view}`)]) {
    await page.goto(url + path);
    expect(await page.locator("#injected, body script, [onclick]").count()).toBe(0);
    expect(await page.locator("body").textContent()).toContain("<script>document.title=1</script>");
  }
  await page.goto(`${url}jobs/thumbnails`);
  await follow(page, runId);
  await hasStatus(page, "succeeded");
});

test("characters that cannot be seen, or that would turn a line round, are spelled out", async () => {
  const input = JSON.stringify(["a\u202e\u001bz"]);
  await user.stepline("run", "jobs.ts", "--job", "thumbnails", "--run-id", "unseen", "--input", input);
  const page = await open("jobs/thumbnails/step?run=unseen&step=resize%231&item=0");
  expect(await page.locator("pre.error").innerText()).toContain("a\\u202e\\u001bz");
  expect(await page.locator("body").innerText()).not.toContain("\u202e");
});

test("a view says when its server has gone", async () => {
  const other = await serveIn(user, ["jobs.ts"]);
  const page = await browser.newPage();
  await page.goto(other.url);
  other.child.process.kill("SIGINT");
  await sees(page, "stepline ui does not answer");
});
