import { faults, type TestJob, testJob } from "stepline/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { nested, plain, retried } from "./absorbing-jobs.ts";

let lists: TestJob;
beforeAll(async () => {
  lists = await testJob(nested);
});
afterAll(() => lists.close());

/** What a run's events and metrics have said so far. */
const said = ({ events, logs }: TestJob, runId: string) => ({
  events: events.filter((event) => event.runId === runId).map(({ absorbedFailures }) => absorbedFailures),
  metrics: logs.filter(({ _aws, run }) => _aws && run === runId).map(({ AbsorbedFailures }) => AbsorbedFailures),
});

test("handled and tolerated items count once each, through a resume and a repair", async () => {
  const rows = [[1, -1, -2], [-1, -2, -3], [-1, -1], []];
  expect((await lists.inject("load", new Error("down")).run(rows, { runId: "rows" })).status).toBe("FAILED");
  expect((await lists.resume("rows")).status).toBe("SUCCEEDED");
  await lists.run(rows, { runId: "rows" });
  expect(said(lists, "rows")).toEqual({ events: [5], metrics: [5] });

  await lists.replace("check", (n) => (n === -1 ? Promise.reject(new Error("still")) : 0)).repair("rows");
  await lists.replace("check", () => 0).repair("rows");
  lists.restore("check");
  expect(said(lists, "rows")).toEqual({ events: [5, 4, 0], metrics: [5, 4] });
});

test("a run that stopped in the middle of a list counts the items of both executions", async () => {
  lists.replace("check", async (n, { runId, attempt }) => {
    if (n === 7 && attempt === 1) await lists.stop(runId);
    if (n < 0) throw new Error("negative");
  });
  expect((await lists.run([[-1, -2], [-1], [-1, 7], [-2], [-1]], { runId: "stopped" })).status).toBe("STOPPED");
  await lists.cloud.drain();
  expect((await lists.restore("check").resume("stopped")).status).toBe("SUCCEEDED");
  expect(said(lists, "stopped")).toEqual({ events: [6], metrics: [6] });
});

test("a lost response in each state adds nothing", async () => {
  const seen = new Set();
  lists.intercept.invoke = async (_name, payload, proceed) => {
    const result = await proceed();
    if (seen.has(payload.task)) return result;
    seen.add(payload.task);
    throw faults.lambdaService();
  };
  const { status } = await lists.run([[1, -1, -2], [-3]], { runId: "twice" });
  lists.intercept.invoke = undefined;
  expect([status, said(lists, "twice")]).toEqual(["SUCCEEDED", { events: [3, 3], metrics: [3] }]);
});

test("a fallback counts, with those in its alternative, unless a retry did the work again", async () => {
  const job = await lists.addJob(retried);
  const down = new Error("down");
  await job.inject("fetch", down).inject("mirror", down).run(1, { runId: "both" });
  await job.inject("fetch", down).inject("load", down).run(1, { runId: "retried" });
  await job.inject("fetch", down, { times: 2 }).inject("load", down).run(1, { runId: "again" });
  expect(["both", "retried", "again"].map((runId) => said(job, runId))).toEqual([
    { events: [2], metrics: [2] },
    { events: [0], metrics: [] },
    { events: [1], metrics: [1] },
  ]);
});

test("a job that absorbs nothing reads nothing to say so", async () => {
  const job = await lists.addJob(plain);
  const reads = [];
  job.intercept.request = ({ operation, functionName, body }, proceed) => {
    if (functionName && /GetItem|Query/.test(operation)) reads.push(body.Key?.sk.S);
    return proceed();
  };
  await job.run([1, 2], { runId: "plain" });
  job.intercept.request = undefined;
  expect(said(job, "plain")).toEqual({ events: [0], metrics: [] });
  expect(reads.filter((key) => !/^!(run|wave)/.test(key))).toEqual([]);
});
