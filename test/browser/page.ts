// Drives `stepline ui` as a person would.
import type { BrowserContextOptions, Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { browser } from "./browser.ts";

/** Opens a view. It must ask nobody but its server, and neither throw nor break its own policy. */
export async function openView(url: string, path: string, options: BrowserContextOptions = {}) {
  const page = await browser.newPage(options);
  const complaints: string[] = [];
  page.on("request", (request) => request.url().startsWith(url) || complaints.push(request.url()));
  page.on("console", (message) => /^Failed to load/.test(message.text()) || complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  onTestFinished(async () => {
    await page.close();
    expect(complaints).toEqual([]);
  });
  await page.goto(url + path);
  return page;
}

export const follow = (page: Page, name: string | RegExp) =>
  page.getByRole("link", { name, exact: true }).first().click();
export const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
export const sees = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
export const hasStatus = (page: Page, word: string) => page.locator("h1 .badge", { hasText: word }).waitFor();
