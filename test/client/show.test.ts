import type { RunDetail, StepDetail } from "stepline/client";
import { expect, test } from "vitest";
import { regrouped, shortened, ungrouped } from "./changed-jobs.ts";
import { deployed, hold, watch } from "./harness.ts";
import * as jobs from "./jobs.ts";
import { widened } from "./widened-job.ts";
import { wrapped } from "./wrapped-job.ts";

const runId = "r";
const lines = ({ steps }: RunDetail) => steps.map(({ key, status, attempts }) => `${key} ${status} ${attempts}`);
const step = ({ steps }: RunDetail, key: string) => steps.find((other) => other.key === key) as StepDetail;

test("follows a run through a failure, a resume and --from", async () => {
  const client = await deployed(jobs.straight);
  await client.inject("triple", new TypeError("no")).run(undefined, { runId });
  const failed = await client.show(runId);
  expect(failed).toMatchObject({ job: "straight", status: "FAILED", error: { name: "TypeError", stage: "triple" } });
  expect(lines(failed)).toEqual([
    "five#1 SUCCEEDED 1",
    "double#1 SUCCEEDED 1",
    "triple#1 FAILED 1",
    "double#2 NOT_REACHED 0",
  ]);
  expect(step(failed, "triple#1")).toMatchObject({ input: { text: "10" }, error: { message: "no" } });
  expect(await client.output(runId)).toBeUndefined();

  const { executionArn } = await client.resume(runId);
  const done = await client.show(runId);
  expect(done).toMatchObject({ status: "SUCCEEDED", executionCount: 2, output: { text: "60", truncated: false } });
  expect(done.error ?? step(done, "triple#1").error).toBeUndefined();
  expect(done.executions[1]).toMatchObject({ number: 2, executionArn });
  expect(done.steps.map(({ retries }) => retries)).toEqual([0, 0, 1, 0]);
  expect(step(done, "triple#1").timeline).toMatchObject([
    { execution: 1, error: "TypeError: no" },
    { execution: 2, failedCalls: 0 },
  ]);

  await client.inject("triple", new Error("again")).resume(runId, { from: "triple" });
  expect(lines(await client.show(runId)).slice(1)).toEqual([
    "double#1 SUCCEEDED 1",
    "triple#1 FAILED 1",
    "double#2 VOIDED 1",
  ]);
});

test("a crash that no Lambda recorded is given to the use that crashed", async () => {
  const client = await deployed(jobs.straight);
  client.replace("triple", (n) => client.inject("double", "crash") && n);
  await client.run(undefined, { runId });
  const run = await client.show(runId);
  expect(lines(run).slice(1)).toEqual(["double#1 SUCCEEDED 1", "triple#1 SUCCEEDED 1", "double#2 FAILED 1"]);
  expect(step(run, "double#2").error?.name).toBe("Runtime.ExitError");
});

test("an error in a map is the map's, not the stage's", async () => {
  const client = await deployed(jobs.badMap);
  await client.run(undefined, { runId });
  const run = await client.show(runId);
  expect(lines(run)).toEqual(["five#1 SUCCEEDED 1", "#map1 FAILED 1", "double#1 NOT_REACHED 0"]);
  expect(run.steps[1]).toMatchObject({ kind: "inline", name: "map after five", error: { name: "SyntaxError" } });
});

test("a later round voids the one before, also when the code has gained a withRetry since", async () => {
  const client = await deployed(jobs.group);
  client.replace("triple", () => {
    client.inject("double", new Error("second round"));
    throw new Error("first round");
  });
  await client.run(undefined, { runId });
  const expected = ["five#1 SUCCEEDED 1", "double#1 FAILED 2", "triple#1 VOIDED 1", "count#1 NOT_REACHED 0"];
  expect(lines(await client.show(runId))).toEqual(expected);
  expect(lines(await (await client.redeploy(regrouped)).show(runId))).toEqual(expected);
});

test.each([
  ["removed", ungrouped],
  ["widened", widened],
  ["put inside another", wrapped],
])("a result that a round set aside stays so after a resume with the withRetry %s", async (_, changed) => {
  const client = await deployed(jobs.longGroup);
  client.replace("triple", () => {
    client.inject("five", new Error("second round"));
    throw new Error("first round");
  });
  await client.run(undefined, { runId });
  const fixed = await client.restore("triple").redeploy(changed);
  expect(lines(await fixed.show(runId)).slice(0, 2)).toEqual(["five#1 FAILED 2", "double#1 VOIDED 1"]);
  await fixed.resume(runId);
  expect(lines(await fixed.show(runId))).toEqual([
    "five#1 SUCCEEDED 3",
    "double#1 SUCCEEDED 2",
    "triple#1 SUCCEEDED 2",
    "count#1 SUCCEEDED 1",
  ]);
});

test("an alternative that failed is void once a resume gets by without it", async () => {
  const client = await deployed(jobs.guarded);
  await client.inject("double", new Error("no")).inject("triple", new Error("no")).run(undefined, { runId });
  expect(lines(await client.show(runId)).slice(1, 3)).toEqual(["double#1 FAILED 1", "triple#1 FAILED 1"]);
  await client.inject("count", new Error("no")).resume(runId);
  expect(lines(await client.show(runId)).slice(1)).toEqual([
    "double#1 SUCCEEDED 2",
    "triple#1 VOIDED 1",
    "count#1 FAILED 1",
  ]);
});

test("a sleeping run says until when", async () => {
  const client = await deployed(jobs.branching);
  const seen: RunDetail[] = [];
  client.intercept.invoke = async (_name, _payload, proceed) => {
    const result = await proceed();
    seen.push(await client.show(runId));
    return result;
  };
  await client.run(undefined, { runId });
  const sleeping = seen.filter(({ sleepingUntil }) => sleepingUntil);
  expect(sleeping.map((run) => lines(run).slice(2))).toEqual([["triple#1 SUCCEEDED 1", "count#1 NOT_REACHED 0"]]);
});

test("a poll's calls are its attempts", async () => {
  const client = await deployed(jobs.polling);
  await client.run(undefined, { runId });
  expect(step(await client.show(runId), "count#1")).toMatchObject({
    status: "SUCCEEDED",
    attempts: 3,
    retries: 0,
    output: { text: "3" },
  });
});

// The clock is virtual, so these are the pauses that the job asks for.
const minutes = ({ durationMs }: StepDetail) => Math.round(durationMs / 60_000);

test("a poll takes its pauses too, and only a call after a failure is a retry", async () => {
  const client = await deployed(jobs.longPolling);
  await client.run(undefined, { runId });
  const timedOut = step(await client.show(runId), "count#1");
  expect([timedOut.attempts, timedOut.retries, minutes(timedOut)]).toEqual([30, 0, 29]);
  await client.inject("count", new Error("no")).resume(runId);
  await client.resume(runId);
  expect(step(await client.show(runId), "count#1")).toMatchObject({ status: "SUCCEEDED", attempts: 33, retries: 1 });
});

test.each([
  ["alone", jobs.askingLong, undefined],
  ["in a list", jobs.askingEach, [0]],
])("a callback %s that is stopped and resumed has waited in both executions, with no retry", async (_, job, item) => {
  const client = await deployed(job);
  await client.start(1, { runId });
  await client.called("approve");
  client.clock.advance(10 * 60_000);
  await client.stop(runId);
  client.clock.advance(60 * 60_000);
  const resumed = client.resume(runId);
  await client.called("approve", 2);
  client.clock.advance(5 * 60_000);
  expect(minutes(step(await client.show(runId), "approve#1"))).toBe(15);
  await client.reply(runId, "approve", "yes", { item });
  await resumed;
  const done = step(await client.show(runId), "approve#1");
  expect([done.status, done.attempts, done.retries, minutes(done)]).toEqual(["SUCCEEDED", 2, 0, 15]);
});

test("only the branch that was taken is running, and a stop leaves it unfinished", async () => {
  const client = await deployed(jobs.branching);
  const { entered, release } = hold(client, "triple");
  await client.start(undefined, { runId });
  await entered;
  const run = await client.show(runId);
  expect(lines(run)).toEqual([
    "five#1 SUCCEEDED 1",
    "double#1 NOT_REACHED 0",
    "triple#1 RUNNING 1",
    "count#1 NOT_REACHED 0",
  ]);
  expect(step(run, "triple#1").timeline).toMatchObject([{ open: true }]);
  await client.stop(runId);
  expect(step(await client.show(runId), "triple#1").status).toBe("UNFINISHED");
  release();
});

test("a branch beside a failure is unfinished until its result is stored", async () => {
  const client = await deployed(jobs.parallel);
  const { entered, release } = hold(client, "triple");
  client.replace("double", () => entered.then(() => Promise.reject(new Error("no"))));
  await client.run(undefined, { runId });
  expect(lines(await client.show(runId)).slice(1)).toEqual(["double#1 FAILED 1", "triple#1 UNFINISHED 1"]);
  release();
  await client.cloud.drain();
  expect(lines(await client.show(runId))[2]).toBe("triple#1 SUCCEEDED 1");
});

test("a callback waits without showing its token", async () => {
  const client = await deployed(jobs.asking);
  const started = await client.start(undefined, { runId });
  const { token } = await client.called("approve");
  const run = await client.show(runId);
  expect(lines(run)[1]).toBe("approve#1 WAITING 1");
  expect(JSON.stringify(run)).not.toContain(token);
  await client.reply(runId, "approve", "yes");
  await client.wait(started);
  expect(step(await client.show(runId), "approve#1")).toMatchObject({
    status: "SUCCEEDED",
    attempts: 1,
    output: { text: '"yes"' },
  });
});

test("an error's fields stay out, even when the error is passed on as a value", async () => {
  const client = await deployed(jobs.recovered);
  await client.run(undefined, { runId });
  const run = await client.show(runId);
  expect(step(run, "even#1")).toMatchObject({ status: "HANDLED", error: { message: "5 is odd" } });
  await client.replace("name", (error) => error).resume(runId, { from: "name" });
  const passedOn = await client.show(runId);
  expect(passedOn.output?.text).toContain("5 is odd");
  expect(JSON.stringify([run, passedOn])).not.toContain("hunter2");
});

test("a list has counts, and its failed and handled items", async () => {
  const client = await deployed(jobs.list);
  await client.inject("double", new Error("bad item"), { item: [21] }).run(40, { runId });
  await client.cloud.drain();
  const failed = await client.show(runId);
  expect(step(failed, "double#1")).toMatchObject({
    status: "FAILED",
    items: {
      total: 40,
      failed: 1,
      failures: [{ item: [21], handled: false, input: { text: "0" }, error: { message: "bad item" } }],
    },
  });
  await client.resume(runId);
  const done = await client.show(runId);
  expect(lines(done)).toEqual([
    "range#1 SUCCEEDED 1",
    "even#1 HANDLED 40",
    "double#1 SUCCEEDED 41",
    "sum#1 SUCCEEDED 1",
  ]);
  const { items } = step(done, "even#1");
  expect(items).toMatchObject({ total: 40, succeeded: 20, failed: 0, handled: 20 });
  expect(items?.failures.map(({ item }) => item[0])).toEqual(Array.from({ length: 20 }, (_, index) => 2 * index + 1));
  expect(step(done, "double#1").timeline.map(({ failedCalls }) => failedCalls)).toEqual([1, 0]);
});

test("the items of a list with too many failures are failed, and handled only once it has gone on without them", async () => {
  const client = await deployed(jobs.tolerant);
  await client.run(4, { runId });
  expect(step(await client.show(runId), "even#1")).toMatchObject({
    status: "FAILED",
    items: { failed: 2, handled: 0 },
  });
  expect((await client.items(runId, "even", { status: "FAILED" })).items.map(({ item }) => item)).toEqual([[1], [3]]);

  client.replace("even", (n) => n).inject("even", new Error("no"), { item: [1] });
  await client.inject("report", new Error("no")).resume(runId);
  const run = await client.show(runId);
  expect(run.error?.stage).toBe("report");
  expect(step(run, "even#1")).toMatchObject({ status: "HANDLED", items: { failed: 0, handled: 1 } });
});

test("too many failures of an inner list are handled only if the outer one goes on", async () => {
  const client = await deployed(jobs.tolerantTwice);
  await client.run([4, 2], { runId });
  expect(step(await client.show(runId), "even#1").items).toMatchObject({ failed: 0, handled: 3 });
  await client.run([2, 4, 5], { runId: "over" });
  expect(step(await client.show("over"), "even#1").items).toMatchObject({ failed: 4, handled: 1 });
});

test("a list is running while its items are", async () => {
  const client = await deployed(jobs.list);
  const { entered, release } = hold(client, "even");
  await client.start(4, { runId });
  await entered;
  expect(lines(await client.show(runId)).slice(1)).toEqual([
    "even#1 RUNNING 2",
    "double#1 NOT_REACHED 0",
    "sum#1 NOT_REACHED 0",
  ]);
  release();
});

test("nested lists count the items of every inner list, and a crash is its item's", async () => {
  const client = await deployed(jobs.nested);
  await client.inject("double", "crash", { item: [3, 1], times: Infinity }).run(4, { runId });
  expect(step(await client.show(runId), "double#1").items).toMatchObject({
    total: 6,
    succeeded: 4,
    cutShort: 1,
    failures: [{ item: [3, 1], attempts: 3, error: { name: "Runtime.ExitError" } }],
  });
});

test("a step that the code no longer has is still shown", async () => {
  const client = await deployed(jobs.straight);
  await client.run(undefined, { runId });
  const { steps } = await (await client.redeploy(shortened)).show(runId);
  expect(steps.at(-1)).toMatchObject({ name: "triple", kind: "removed", status: "SUCCEEDED", output: { text: "30" } });
});

test("a large value is previewed without being downloaded", async () => {
  const client = await deployed(jobs.large);
  const text = "é".repeat(1_000_000);
  await client.run(text, { runId });
  const requests = watch(client);
  const run = await client.show(runId);
  const preview = { text: `"${"é".repeat(999)}`, truncated: true, bytes: 2_000_002 };
  expect([run.input, run.output, run.steps[0]?.output]).toEqual([preview, preview, preview]);
  expect(requests.map(({ response }) => response).join("").length).toBeLessThan(20_000);
  expect(await client.output(runId)).toBe(text);
});

test("config chooses the branch, and is asked for when it is missing", async () => {
  const config = { mode: { fast: true } };
  const client = await deployed(jobs.configured, { config });
  await client.run(undefined, { runId });
  expect(lines(await client.show(runId, { config }))).toEqual(["five#1 SUCCEEDED 1", "double#1 SUCCEEDED 1"]);
  await expect(client.show(runId, { config: {} })).rejects.toThrow(/needs the config/);
});

test("an expired run keeps its status, and an unknown one is refused", async () => {
  const client = await deployed(jobs.straight, { retentionSeconds: 3600 });
  await client.inject("five", new Error("no")).run(undefined, { runId });
  expect(await client.show(runId)).toMatchObject({ expired: false, error: { message: "no" } });
  await client.clock.advance(3_601_000);
  expect(await client.show(runId)).toMatchObject({ status: "FAILED", expired: true, steps: [] });
  const { runs } = await client.runs();
  expect(runs).toMatchObject([{ runId, expired: true }]);
  expect(runs[0]?.error).toBeUndefined();
  await expect(client.show("other")).rejects.toMatchObject({ code: "RunNotFound" });
});
