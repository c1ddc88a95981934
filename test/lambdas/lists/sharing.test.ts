import { faults } from "stepline/testing";
import { expect, test } from "vitest";
import { barrier, deployed, gauge, range, watchLambdas } from "./harness.ts";

const job = await deployed("sharing");

test("slow items at the start of a list leave no place idle", async () => {
  // The first 19 end only once the 20th place has done all the others.
  const rest = barrier(20);
  job.replace("work", (n) => (n < 19 || n === 99 ? rest(n) : n));
  expect((await job.runList("one", range(100))).output).toEqual(range(100));
});

test("a slow item holds up no other lane's items", async () => {
  const rest = barrier(2);
  job.replace("work", (n) => (n === 0 || n === 29 ? rest(n) : n));
  expect((await job.runList("capped", range(30))).output).toEqual(range(30));
});

test("items that wait share one Lambda, and open no Map Run", async () => {
  const lambdas = watchLambdas(job, "work");
  const [calls, full] = [gauge(), barrier(20)];
  job.replace("work", (n) => full(calls.up(n)).then(calls.down));
  const { output, usage } = await job.runList("one", range(100));
  expect(output).toEqual(range(100));
  expect([calls.peak, lambdas.total, usage.executions]).toEqual([20, 1, 1]);
});

test("perLambda spreads the items, within the list's bound", async () => {
  const lambdas = watchLambdas(job, "work");
  const [calls, full] = [gauge(), barrier(6)];
  job.replace("work", (n) => full(calls.up(n)).then(calls.down));
  const { output, usage } = await job.runList("capped", range(30));
  expect(output).toEqual(range(30));
  expect([calls.peak, lambdas.peak, usage.executions]).toEqual([6, 3, 1]);
});

test("a wave that comes back without a lane's report is made good from the journal", async () => {
  const called: number[] = [];
  let losses = 0;
  job.replace("work", (n) => called.push(n) && n);
  job.intercept.invoke = (_name, payload, proceed) =>
    payload.state?.reports && losses++ === 0
      ? proceed({ ...payload, state: { ...payload.state, reports: payload.state.reports.with(0, null) } })
      : proceed();
  expect((await job.runList("capped", range(30))).output).toEqual(range(30));
  expect([losses, called.length]).toEqual([2, 30]);
});

test("a lane that starts first claims no item that it has no place for", async () => {
  const [all, early] = [barrier(6), barrier(2)];
  job.intercept.invoke = (_name, { state }, proceed) =>
    state?.lane?.number > 0 ? early.opened.then(() => proceed()) : proceed();
  job.replace("work", (n) => early().then(() => all(n)));
  expect((await job.runList("capped", range(6))).output).toEqual(range(6));
});

test.for([
  ["two", 2],
  ["ahead", 10],
])("the list %s has at most %i items started and unfinished, and two calls at once", async ([pipeline, most]) => {
  const [open, calls] = [gauge(), gauge()];
  const call = (n) => new Promise((resolve) => setTimeout(resolve, 1, calls.up(n))).then(calls.down);
  job.replace("first", (n) => call(open.up(n))).replace("last", (n) => call(n).then(open.down));
  expect((await job.runList(pipeline, range(24))).output).toEqual(range(24));
  expect(open.peak).toBe(most);
  expect(calls.peak).toBeLessThanOrEqual(2);
});

test("the branches of allPar overlap in every item", async () => {
  const all = barrier(20);
  job.replace("first", all).replace("last", all);
  expect((await job.runList("forked", range(10))).output).toEqual(range(10).map((n) => [n, n]));
  job.replace("work", barrier(4));
  expect((await job.runList("twins", range(2))).output).toEqual(range(2).map((n) => [n, n]));
});

test.for(["reused", "reusedLater"])("a map sees the stored result, not an object that is %s", async (pipeline) => {
  expect((await job.runList(pipeline, range(200))).output).toEqual(range(200));
});

test("a promise that a finished item left behind fails no other item", async () => {
  const items = [{ mishap: "leftover" }, ...range(3).map((id) => ({ id, waitMs: 300 }))];
  const { output, runId } = await job.runList("handled", items);
  expect(output).toEqual(items);
  expect(job.callsIn(runId, "work")).toHaveLength(4);
  expect(job.logs.filter(({ level }) => level === "ERROR")).toMatchObject([{ error: { message: "left behind" } }]);
});

test("items with a key named like one of ours stay out of S3", async () => {
  const items = range(4).map((id) => ({ fields: { id }, failure: { fields: id }, blob: "x" }));
  const { output, usage } = await job.runList("two", items);
  expect(output).toEqual(items);
  expect([usage.blobPuts, usage.blobGets]).toEqual([0, 0]);
});

test("short nested lists open no Map Run, and keep both bounds", async () => {
  const [calls, full] = [gauge(), barrier(6)];
  job.replace("work", (n) => full(calls.up(n)).then(calls.down));
  const lists = range(4).map(() => range(4));
  const { output, usage } = await job.runList("nested", lists);
  expect(output).toEqual(lists);
  expect([calls.peak, usage.executions]).toEqual([6, 1]);
});

test("a nested list ends though the first response of every invocation is lost", async () => {
  job.intercept.invoke = async (_name, { retries }, proceed) => {
    const response = await proceed();
    return retries > 0 ? response : Promise.reject(faults.lambdaService());
  };
  const lists = [[1, 2], [3], [4], [5]];
  expect((await job.runList("nested", lists)).output).toEqual(lists);
});
