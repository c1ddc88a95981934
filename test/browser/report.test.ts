import type { BrowserContextOptions } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { deployed } from "../client/harness.ts";
import { drop, hopeless, MARKUP, markup, NAME } from "../client/report/jobs.ts";
import { pageOf } from "../client/report/pages.ts";
import { browser, contrast, luminance } from "./browser.ts";

/** Opens a report offline. It must ask for nothing, and break no rule of its own policy. */
async function open(report: string, options: BrowserContextOptions = {}) {
  const page = await browser.newPage({ offline: true, ...options });
  const complaints: string[] = [];
  page.on("request", (request) => complaints.push(request.url()));
  page.on("console", (message) => complaints.push(message.text()));
  onTestFinished(async () => {
    await page.close();
    expect(complaints).toEqual([]);
  });
  await page.setContent(report);
  return page;
}

test("a failed run is readable in light and dark and on a phone, and the diagram leads to its steps", async () => {
  const client = await deployed(drop);
  await client.inject("total", new Error("disk full")).run({ files: 100 }, { runId: "r" });
  const report = await pageOf(client, "r");
  for (const colorScheme of ["light", "dark"] as const) {
    const page = await open(report, { colorScheme });
    expect((await luminance(page, "body", "background-color")) > 0.5).toBe(colorScheme === "light");
    for (const tone of ["good", "bad", "warn", "idle"]) {
      const [ink, fill] = [
        await luminance(page, `svg .${tone} text`, "fill"),
        await luminance(page, `svg .${tone} path`, "fill"),
      ];
      const badge = (property: string) => luminance(page, `.badge.${tone}`, property);
      expect(contrast(ink, fill)).toBeGreaterThan(4.5);
      expect(contrast(await badge("color"), await badge("background-color"))).toBeGreaterThan(4.5);
    }
  }

  const page = await open(report, { viewport: { width: 380, height: 700 } });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);
  const output = page.locator("pre", { hasText: "EUR" });
  expect(await output.isVisible()).toBe(false);
  await page.locator("svg a", { hasText: "fetchRates" }).click();
  await output.waitFor();
});

test("users' text stays text", async () => {
  const client = await deployed(markup);
  await client.run(MARKUP, { runId: MARKUP });
  const page = await open(await pageOf(client, MARKUP), { bypassCSP: true });
  expect(await page.locator("#injected, script, [onclick]").count()).toBe(0);
  expect(await page.title()).toBe(`markup ${MARKUP}: failed`);
  expect(await page.locator("svg text").allTextContents()).toContain(`✓ ${NAME}`);
  expect(await page.locator(".items td").last().innerText()).toBe(MARKUP);
});

test("20,000 failed items are all there, and only the opened ones are laid out", async () => {
  const client = await deployed(hopeless);
  await client.run({ files: 20_000 }, { runId: "r" });
  const page = await open(await pageOf(client, "r"));
  const rows = () =>
    page.evaluate(() => {
      const cells = [...document.querySelectorAll(".items td:last-child")];
      return { all: cells.length, shown: cells.filter((cell) => cell.checkVisibility()).length };
    });
  expect(await rows()).toEqual({ all: 20_000, shown: 0 });
  await page.locator("summary").filter({ hasText: "RangeError" }).click();
  await page.locator("summary").filter({ hasText: "Items 19800 to 19999" }).click();
  expect(await rows()).toEqual({ all: 20_000, shown: 200 });
  expect(await page.locator(".items td").last().innerText()).toBe("drop/orders-19999.csv is out of range");
});
