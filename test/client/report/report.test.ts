import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { JSDOM } from "jsdom";
import { JobClient } from "stepline/client";
import { expect, test } from "vitest";
import { deployed } from "../harness.ts";
import { drop, MARKUP, markup, NAME, twoKinds } from "./jobs.ts";
import { pageOf } from "./pages.ts";

const parse = (page: string) => new JSDOM(page).window.document;
const texts = (page: Document, selector: string) =>
  [...page.querySelectorAll(selector)].map((node) => node.textContent);

test("a resumed run has its statuses, both executions, its failed items and its bill", async () => {
  const client = await deployed(drop, { skipCallbackWaits: true });
  await client.inject("total", new Error("disk full")).run({ files: 100 }, { runId: "r" });
  await client.resume("r");
  const page = parse(await pageOf(client, "r"));
  expect(texts(page, "svg a > title")).toEqual(
    expect.arrayContaining(["fetchRates: succeeded", "parse: handled", "total: succeeded", "approve: failed"]),
  );
  for (const link of page.querySelectorAll("a"))
    expect(page.querySelector(link.getAttribute("href") as string)).not.toBeNull();
  expect([...page.querySelectorAll(".chart")].map((chart) => chart.querySelectorAll(".bar.bad").length)).toEqual([
    3, 1,
  ]);
  expect(texts(page, ".items td:last-child")).toEqual([
    "drop/orders-0.csv has no header",
    "drop/orders-97.csv has no header",
  ]);

  const { executions } = await client.show("r");
  const usages = await Promise.all(executions.map(({ executionArn }) => client.usage(executionArn)));
  const usd = usages.reduce((sum, usage) => sum + Number(usage.usd), 0);
  expect(texts(page, ".bill tr:last-child th")[1]).toBe(`$${usd.toFixed(7)}`);
  const remote = new JobClient(drop, { ...client.target, usage: undefined });
  expect(texts(parse(await pageOf(remote, "r")), ".bill tr")).toContain("DynamoDB write unitsnot counted");
});

test("failed items are grouped by kind, though their errors have one name", async () => {
  const client = await deployed(twoKinds);
  await client.run([1, 2, 3], { runId: "r" });
  expect(texts(parse(await pageOf(client, "r")), "details:has(.items) > summary")).toEqual([
    expect.stringContaining("Error in check: Row * is odd2 items"),
    expect.stringContaining("Error in check: Row * is even1 item"),
  ]);
});

test("names, values, messages and run ids stay text", async () => {
  const client = await deployed(markup);
  await client.run(MARKUP, { runId: MARKUP });
  const page = parse(await pageOf(client, MARKUP));
  expect(page.querySelectorAll("#injected, script, [onclick]")).toHaveLength(0);
  expect(page.title).toBe(`markup ${MARKUP}: failed`);
  expect(texts(page, "svg text")).toContain(`✓ ${NAME}`);
  expect(texts(page, ".items td")).toEqual(["0", "1", JSON.stringify(MARKUP), MARKUP]);
});

test("an expired run says so", async () => {
  const client = await deployed(markup, { retentionSeconds: 60 });
  await client.run("private", { runId: "r" });
  await client.clock.advance(61_000);
  const page = await pageOf(client, "r");
  expect(page).toContain("has expired");
  expect(page).not.toContain("private");
});

test("a Lambda that uses the client does not bundle the report", async () => {
  const { outputFiles } = await build({
    stdin: {
      contents: 'export { JobClient } from "./index.ts"',
      resolveDir: fileURLToPath(new URL("../../../lib/client", import.meta.url)),
    },
    bundle: true,
    write: false,
    platform: "node",
    packages: "external",
  });
  expect(outputFiles[0]?.text).toContain("JobClient");
  expect(outputFiles[0]?.text.match(/@viz-js|<!doctype/)?.[0]).toBeUndefined();
});
