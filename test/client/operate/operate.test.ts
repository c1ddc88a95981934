import { JobClient, type LogLine } from "stepline/client";
import { type TestJob, testJob } from "stepline/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { watch } from "../harness.ts";
import edited from "./edited-job.ts";
import { orders, type Row } from "./jobs.ts";

const PADDING = "x".repeat(300);
const config = { region: "north" };
const rows = (...amounts: unknown[]): Row[] => amounts.map((amount, id) => ({ id: id + 100, amount }));
const INPUTS = {
  good: rows(1, 2),
  "null-a": rows(1, null),
  "null-b": rows(null),
  currency: rows(1, 2, "XAU"),
  negative: rows(3, -5),
};

let client: TestJob<Row[], unknown, unknown>;
let later: JobClient;

beforeAll(async () => {
  client = await testJob(orders, { config });
  later = new JobClient(edited, client.target) as JobClient;
  for (const [runId, input] of Object.entries(INPUTS)) await client.run(input, { runId });
});
afterAll(() => client.close());

describe("get", () => {
  test("gives a run's own values", async () => {
    const { input, output, status } = await client.get("good");
    expect([status, input?.value, output?.value]).toEqual(["SUCCEEDED", INPUTS.good, { sum: 3, at: new Date(0) }]);
  });

  test("gives the whole of the item that failed, or of another", async () => {
    const failed = await client.get("currency", { step: "parse" });
    expect(failed).toMatchObject({ step: "parse#1", item: [2], status: "FAILED", error: { name: "RangeError" } });
    expect(failed.input?.value).toEqual({ note: PADDING, id: 102, amount: "XAU" });
    const other = await client.get("currency", { step: "parse", item: 1 });
    expect([other.status, other.output?.value]).toMatchObject(["SUCCEEDED", { amount: 2 }]);
  });

  test("makes an input again that only a map had, and says when today's code gives another", async () => {
    const same = await client.get("good", { step: "total" });
    expect([same.input?.value, same.inputIsRecomputed]).toEqual([{ padding: PADDING, sum: 3 }, undefined]);
    const changed = await later.get("good", { step: "total" });
    expect([changed.input?.value, changed.inputIsRecomputed]).toEqual([{ padding: "edited", sum: 3 }, true]);
  });

  test("keeps the input of a failed call through an edit of the map before it", async () => {
    const { input, inputIsRecomputed } = await later.get("negative", { step: "total" });
    expect([input?.value, inputIsRecomputed]).toEqual([{ padding: PADDING, sum: -2 }, undefined]);
  });

  test("gives and invokes on today's input in place of the stored one, if asked", async () => {
    const { input, inputIsRecomputed } = await later.get("negative", { step: "total", recompute: true });
    expect([input?.value, inputIsRecomputed]).toEqual([{ padding: "edited", sum: -2 }, true]);
    expect((await later.invoke("negative", "total", { recompute: true })).stored.input?.json).toBe(input?.json);
    expect((await later.get("null-a", { step: "total", recompute: true })).input).toBeUndefined();
    await expect(later.get("good", { recompute: true })).rejects.toThrow("Name the step too");
  });

  test("has no input for a step behind a failure", async () => {
    expect(await client.get("null-a", { step: "total" })).toEqual({
      runId: "null-a",
      step: "total#1",
      status: "NOT_REACHED",
      attempts: 0,
    });
  });

  test.each([
    [{ step: "prase" }, 'no step "prase". Its steps are "read", "parse", "total"'],
    [{ step: "parse" }, "Say which item"],
    [{ step: "parse", item: 2 }, "its list has 2 items"],
    [{ step: "total", item: 0 }, "is not in a list"],
    [{ item: 0 }, "Name the step too"],
  ])("refuses %j", async (options, message) => {
    await expect(client.get("good", options)).rejects.toThrow(message);
  });
});

describe("invoke", () => {
  test("fails as the run did, and succeeds with the run's context, writing nothing", async () => {
    const requests = watch(client);
    const failed = await client.invoke("currency", "parse", { config });
    expect(failed).toMatchObject({ status: "FAILED", error: { message: 'Unknown currency "XAU"', item: [2] } });
    const logged: unknown[] = [];
    const { output, stored } = await client.invoke("good", "parse", {
      item: 1,
      config,
      onLog: (...line) => logged.push(line),
    });
    expect(output?.value).toEqual({ amount: 2, attempt: 1, config });
    expect(output?.json).toBe(stored.output?.json);
    expect(logged).toEqual([["INFO", "parsed", { id: 101 }]]);
    expect(new Set(requests.map(({ operation }) => operation))).toEqual(new Set(["GetItem", "Query"]));
  });

  test("refuses a step that the run has not come to", async () => {
    await expect(client.invoke("null-a", "total")).rejects.toThrow("has not come to it");
  });
});

describe("logLines", () => {
  test("has an item's console lines, log lines and failure, and no other run's", async () => {
    const { lines } = await client.logLines("null-a", { step: "parse", item: 1 });
    expect(lines.map(({ level, message, event }) => [level, message, event])).toEqual([
      ["INFO", "parsing 101", undefined],
      ["INFO", "parsed", undefined],
      ["ERROR", "TypeError: Row 101 has no amount", "failed"],
    ]);
  });

  test("gives each line once across pages, and then only new ones", async () => {
    const { lines: all, next } = await client.logLines("negative");
    const paged: LogLine[] = [];
    for (let page = { next: undefined as string | undefined, more: true }; page.more; ) {
      const read = await client.logLines("negative", { limit: 3, after: page.next });
      paged.push(...read.lines);
      page = read;
    }
    expect(all.length).toBeGreaterThan(6);
    expect(paged).toEqual(all);
    expect((await client.logLines("negative", { after: next })).lines).toEqual([]);
    await client.resume("negative");
    const { lines } = await client.logLines("negative", { after: next, step: "total" });
    expect(lines.map(({ event, attempt }) => [event, attempt])).toEqual([
      ["started", 2],
      ["failed", 2],
    ]);
  });
});

describe("many runs", () => {
  test("failures groups runs whose errors differ only in their data, and pages", async () => {
    const { kinds } = await client.failures();
    expect(kinds.map(({ stage, pattern, runIds }) => [stage, pattern, runIds])).toEqual([
      ["parse", "Row * has no amount", ["null-b", "null-a"]],
      ["total", "The sum * is negative", ["negative"]],
      ["parse", "Unknown currency *", ["currency"]],
    ]);
    const { next } = await client.failures({ limit: 3 });
    expect((await client.failures({ after: next })).kinds).toMatchObject([{ runIds: ["null-a"] }]);
  });

  test("status counts, and stepStatuses agrees with show", async () => {
    const status = await client.status({ limit: 1 });
    expect(status).toMatchObject({
      failed: 4,
      running: 0,
      recent: [{ runId: "negative" }],
      lastSucceeded: { runId: "good" },
    });
    const { steps } = await client.show("null-a");
    expect(await client.stepStatuses(["null-a", "none"])).toEqual([
      { runId: "null-a", steps: steps.map(({ key, name, status }) => ({ key, name, status })) },
      { runId: "none", steps: [] },
    ]);
  });

  test("runs keeps to a stretch of time", async () => {
    const [since, until] = await Promise.all(
      ["null-a", "currency"].map(async (id) => (await client.show(id)).startedAt),
    );
    expect((await client.runs({ since, until })).runs.map(({ runId }) => runId)).toEqual(["null-b", "null-a"]);
  });

  test("plan checks each unfinished run, and writes nothing", async () => {
    const requests = watch(client);
    const { runs, refused } = await client.plan({ config });
    expect([refused, runs.map(({ runId, verdict }) => `${runId} ${verdict}`)]).toEqual([
      0,
      ["null-a resume", "null-b resume", "currency resume", "negative resume"],
    ]);
    expect(new Set(requests.map(({ operation }) => operation))).toEqual(new Set(["GetItem", "Query"]));
    expect((await later.plan({ runIds: ["good"], config, from: "read" })).runs).toMatchObject([{ verdict: "resume" }]);
  });

  test("plan goes on past a run that it cannot check", async () => {
    const { runs, refused } = await client.plan({ runIds: ["null-a", "null-b"], from: "none", config });
    expect([refused, runs[1]?.message]).toEqual([2, expect.stringContaining('no stage "none"')]);
  });

  test("resumeMany goes on past a refusal, and after an interruption takes up what is left", async () => {
    client.intercept.request = undefined;
    client.replace("parse", () => ({ amount: 1 }));
    const { runs } = await client.resumeMany({ runIds: ["none", "currency"], concurrency: 1 });
    expect(runs).toMatchObject([
      { status: "REFUSED", message: expect.stringContaining(`no run "none"`) },
      { status: "SUCCEEDED" },
    ]);
    const interruption = new AbortController();
    const options = { stage: "parse", concurrency: 1 };
    const interrupted = client.resumeMany({
      ...options,
      signal: interruption.signal,
      onRun: () => interruption.abort(),
    });
    await expect(interrupted).rejects.toThrow("aborted");
    expect((await client.resumeMany({ ...options, dryRun: true, config })).runs).toMatchObject([{ runId: "null-b" }]);
    expect(await client.resumeMany(options)).toEqual({ total: 1, runs: [{ runId: "null-b", status: "SUCCEEDED" }] });
    expect((await client.status()).failed).toBe(1);
  });
});
