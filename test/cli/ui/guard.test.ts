import { afterAll, beforeAll, expect, test } from "vitest";
import { folderOfJobs, serveIn } from "./harness.ts";

const user = folderOfJobs();
let ui: Awaited<ReturnType<typeof serveIn>>;

beforeAll(async () => {
  ui = await serveIn(user, ["jobs.ts"]);
});
afterAll(() => user.remove());

test("the page is on loopback, answers only with its token, and may load nothing from elsewhere", async () => {
  expect(ui.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[\w-]{22}\/$/);
  const { status, headers, words } = await ui.ask("");
  expect([status, words]).toEqual([200, expect.stringContaining("orders No runs yet")]);
  expect(headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  expect(headers).toMatchObject({ "referrer-policy": "same-origin", "cache-control": "no-store" });
  const token = new URL(ui.url).pathname.slice(1, -1);
  for (const path of ["/", "/jobs/orders", "/assets/page.js", `/${token}x/`, `/${token.slice(1)}/`, `/?${token}`]) {
    const refused = await ui.ask(path);
    expect([path, refused.status, refused.html.includes(token)]).toEqual([path, 403, false]);
  }
});

test("it refuses other hosts and origins", async () => {
  const { port } = new URL(ui.url);
  const statusWith = async (headers: Record<string, string>) => (await ui.ask("", { headers })).status;
  expect(await statusWith({ host: `localhost:${port}` })).toBe(200);
  for (const name of ["example.test", "localhost.example.test", "127.0.0.1.example.test"])
    expect(await statusWith({ host: `${name}:${port}` })).toBe(403);
  const start = { id: "r", input: '{"id":"1"}' };
  for (const origin of ["http://example.test", "http://127.0.0.1:1", "null"]) {
    expect(await statusWith({ origin })).toBe(403);
    expect((await ui.post("jobs/refunds/start", start, { origin })).status).toBe(403);
  }
  expect((await ui.post("jobs/refunds/start", start, {})).status).toBe(403);
  expect((await ui.post("jobs/refunds/start/review", start)).words).toContain("A new run of refunds starts");
  // Neither looking nor a refusal has made a state folder.
  expect(user.has(".stepline")).toBe(false);
});

test.each([
  ["jobs/nope", 404, "There is no job"],
  ["jobs/orders/nope", 404, "no such view"],
  ["jobs/orders/run?run=nope", 404, "has no run"],
  ["jobs/orders/activity?number=1", 404, "no such activity"],
  ["jobs/orders/run", 422, "Give the id of a run"],
  ["jobs/orders?status=LOST", 422, "status is one of"],
  ["jobs/orders?since=2026-02-30", 422, "must be a real date"],
  ["jobs/orders/calendar?at=never", 422, "must be a time"],
  ["jobs/refunds/calendar", 422, "has no schedule"],
  ["jobs/refunds/start/review?input=@jobs.ts", 422, "is not valid JSON"],
  ["jobs/refunds/start/review?input=1", 422, "The input of job"],
  ["jobs/orders/backfill/review?start=2026-03-02&end=2026-03-01", 422, "Swap them"],
  ["jobs/orders/failures", 200, "No failed runs"],
  ["jobs/orders/resume-many/review", 200, "Nothing: no run is ticked"],
])("%s answers %i and says why", async (path, status, words) => {
  expect(await ui.ask(path)).toMatchObject({ status, words: expect.stringContaining(words) });
});

test("a port that is taken, or a file that is missing, is bad usage", async () => {
  const [taken, missing] = await Promise.all([
    user.stepline("ui", "--port", new URL(ui.url).port),
    user.stepline("ui", "lost.ts"),
  ]);
  expect(taken).toMatchObject({ code: 2, stderr: expect.stringContaining("Give another --port") });
  expect(missing).toMatchObject({ code: 2, stderr: expect.stringContaining("There is no file lost.ts") });
});
