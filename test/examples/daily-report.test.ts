import { once } from "node:events";
import { readdir, readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { testJob } from "stepline/testing";
import { afterAll, expect, test } from "vitest";
import dailyReport from "../../examples/daily-report/job.ts";
import { scratchFolder } from "./scratch.ts";

const unpublished = new Set<string>();
const server = createServer(({ url = "" }, response) => {
  response.writeHead(unpublished.has(url) ? 404 : 200).end(`report ${url}`);
}).listen(0, "127.0.0.1");
await once(server, "listening");

const archive = await scratchFolder();
const source = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
const deployed = await testJob(dailyReport, { config: { source, archive } });
afterAll(async () => {
  await deployed.close();
  server.close();
});

const runAt = (time: string) => deployed.run(undefined, { processingDate: new Date(time) });

test.each([
  ["2026-03-08T00:30-05:00", "2026-03-07"],
  ["2026-03-09T00:30-04:00", "2026-03-08"], // after a day of 23 hours
  ["2026-11-01T23:30-05:00", "2026-10-31"], // late on a day of 25 hours, when UTC is in the next
  ["2026-11-02T00:30-05:00", "2026-11-01"],
  ["2027-01-01T00:30-05:00", "2026-12-31"],
])("the run for %s archives %s", async (time, day) => {
  expect(await runAt(time)).toMatchObject({ output: { day } });
  expect(await readFile(join(archive, "2026", `${day}.csv`), "utf8")).toBe(`report /${day}.csv`);
});

test("a crash after archiving, and a second run for the date, leave one file", async () => {
  deployed.inject("archive", "crash", { afterEffect: true });
  expect((await runAt("2024-06-02T00:30-04:00")).status).toBe("SUCCEEDED");
  expect((await runAt("2024-06-02T00:30-04:00")).status).toBe("SUCCEEDED");
  expect(await readdir(join(archive, "2024"))).toEqual(["2024-06-01.csv"]);
});

test("a report that is late fails the run, and a resume days later fetches the same day", async () => {
  unpublished.add("/2025-06-01.csv");
  const { error, runId } = await runAt("2025-06-02T00:30-04:00");
  expect(error).toMatchObject({ stage: "download", message: expect.stringContaining("2025-06-01.csv answered 404") });

  unpublished.clear();
  await deployed.clock.advance(3 * 86_400_000);
  expect(await deployed.resume(runId)).toMatchObject({ output: { day: "2025-06-01" } });
});
