import type { Schedule } from "stepline";
import { JobClient } from "stepline/client";
import { type TestJob, testJob } from "stepline/testing";
import { expect, onTestFinished, test } from "vitest";
import { tick } from "../../../lib/client/schedule/tick.ts";
import { declareSchedule } from "../../../lib/client/schedule/upstream.ts";
import { deliverTick, march, moveTo, runsOf } from "./harness.ts";
import { customers, orders, report } from "./upstream-jobs.ts";

const span = (start: string, end: string) => ({
  start: new Date(`2026-03-${start}Z`),
  end: new Date(`2026-03-${end}Z`),
});

const withSchedule = ({ target }: TestJob, schedule: Schedule) =>
  new JobClient({ ...target.job, schedule }, { ...target, upstream: { ...target.upstream, report: target.tableName } });

async function deployAll(now: string) {
  const reporting = await testJob(report, { now: new Date(now) });
  onTestFinished(() => reporting.close());
  return { reporting, ordering: await reporting.addJob(orders), counting: await reporting.addJob(customers) };
}

test("a tick, a catch-up and a backfill start a time only once every upstream job covers its window", async () => {
  const { reporting, ordering, counting } = await deployAll("2026-03-02T06:01Z");
  const whole = span("01T06:00", "02T06:00");
  expect((await reporting.catchUp()).heldBy).toMatchObject({
    runId: "2026-03-02T06:00Z",
    status: "WAITING",
    waitingFor: [
      { kind: "upstream", job: "orders", missing: [whole] },
      { kind: "upstream", job: "customers", missing: [whole] },
    ],
  });

  await counting.catchUp();
  ordering.replace("note", (_, { runId }) => {
    if (runId === "2026-03-01T12:30Z") throw new Error("down");
  });
  await ordering.backfill({ start: "2026-03-01", end: "2026-03-02" });
  const [hole, tail] = [span("01T06:30", "01T12:30"), span("02T00:30", "02T06:00")];
  expect((await reporting.backfill({ start: "2026-03-02", end: "2026-03-02" })).failed).toMatchObject([
    { status: "WAITING", waitingFor: [{ job: "orders", missing: [hole, tail], runIds: ["2026-03-01T12:30Z"] }] },
  ]);

  const queued = { runId: "2026-03-02T06:00Z", status: "QUEUED", waitingFor: [{ missing: [hole, tail] }] };
  expect(await reporting.show(queued.runId)).toMatchObject({ ...queued, executions: [] });
  await expect(reporting.stop(queued.runId)).rejects.toThrow("waits for upstream jobs, and has no run to stop");
  await reporting.run(undefined, { runId: "by hand" });
  const page = await reporting.runs({ limit: 1 });
  expect(page.runs).toMatchObject([queued]);
  expect(await reporting.runs({ after: page.next })).toMatchObject({ runs: [{ runId: "by hand" }] });
  expect((await reporting.runs({ status: "FAILED" })).runs).toEqual([]);
  for (const runId of ["2026-03-01T06:00Z", "2026-03-02T06:01Z", "2026-03-03T06:00Z"]) {
    await expect(reporting.show(runId)).rejects.toMatchObject({ code: "RunNotFound" });
  }

  // The run that ends after the window is needed too. Meanwhile a tick reads no run that it has found succeeded.
  await ordering.restore("note").catchUp();
  expect(await tick(reporting.target)).toMatchObject({ state: "upstream", waitingFor: [{ missing: [tail] }] });
  moveTo(reporting, "2026-03-02T06:31Z");
  const reads = [];
  reporting.intercept.request = ({ operation, body }, proceed) => {
    reads.push(`${operation} ${body.Key?.pk.S}`);
    return proceed();
  };
  const { state, behindMs } = await tick(reporting.target);
  expect([state, Math.floor(behindMs / 60_000)]).toEqual(["upstream", 31]);
  expect(reads).toContain("GetItem orders#\tschedule");
  expect(reads.filter((read) => /^Put|orders#2026|customers/.test(read))).toEqual([]);
  expect(runsOf(reporting, "note")).toEqual(["by hand"]);

  // No event wakes it here, so this is the tick of the next minute.
  await ordering.catchUp();
  await deliverTick(reporting, reporting, 3);
  expect(runsOf(reporting, "note")).toEqual(["by hand", ...march(2)]);

  // A rerun waits like a first run, and is still owed once upstream is whole again.
  await counting.inject("note", new Error("down")).backfill({ start: "2026-03-02", end: "2026-03-02", rerun: true });
  const again = { start: "2026-03-02", end: "2026-03-02", rerun: true };
  expect((await reporting.backfill(again)).failed).toMatchObject([{ waitingFor: [{ runIds: march(2) }] }]);
  await counting.resume("2026-03-02T06:00Z");
  expect(await reporting.backfill(again)).toMatchObject({ succeeded: 1, continues: expect.any(Date) });
});

test("a failed run is not resumed while its upstream job is run again, and later times say what they lack", async () => {
  const { reporting, counting } = await deployAll("2026-03-02T07:00Z");
  const daily = withSchedule(reporting, { ...report.schedule, after: ["customers"] });
  const [failed, later] = march(2, 3);
  await counting.catchUp();
  reporting.inject("note", new Error("down"));
  await daily.catchUp();
  await counting.inject("note", new Error("down")).resume(failed, { from: "note" });
  moveTo(reporting, "2026-03-03T07:00Z");
  expect((await tick(daily.target)).state).toBe("upstream");
  const held = { runId: failed, status: "FAILED", waitingFor: [{ job: "customers", runIds: [failed] }] };
  expect([await daily.show(failed), ...(await daily.runs()).runs]).toMatchObject([held, held]);
  expect((await daily.show(later)).waitingFor).toMatchObject([{ missing: [span("02T06:00", "03T06:00")] }]);
});

test("without `since`, a schedule begins with the first window that its upstream job runs in full", async () => {
  const { reporting, ordering } = await deployAll("2026-03-02T01:00Z");
  const upstream = withSchedule(ordering, { cron: "0 6,18 * * *" });
  const downstream = withSchedule(reporting, { cron: "0 6 * * *", after: ["orders"] });
  for (const now of ["02T01:00", "02T06:00", "03T06:00"]) {
    moveTo(reporting, `2026-03-${now}Z`);
    await downstream.catchUp();
    await upstream.catchUp();
  }
  expect(await downstream.catchUp()).toMatchObject({ succeeded: 1, next: { runId: "2026-03-04T06:00Z" } });
  expect(runsOf(reporting, "note")).toEqual(march(3));
});

test('with catchUp "latest", it runs the newest time that a slower upstream job has reached', async () => {
  const { reporting, counting } = await deployAll("2026-03-02T09:10Z");
  const hourly = withSchedule(reporting, {
    cron: "0 * * * *",
    since: "2026-03-01",
    catchUp: "latest",
    after: ["customers"],
  });
  await counting.catchUp();
  expect(await hourly.catchUp()).toMatchObject({ succeeded: 1, heldBy: { runId: "2026-03-02T07:00Z" } });
  moveTo(reporting, "2026-03-03T08:10Z");
  await counting.catchUp();
  await hourly.catchUp();
  expect(runsOf(reporting, "note")).toEqual(march(2, 3));
});

test("an unknown upstream job, a circle and a wrong `after` are refused with the cause", async () => {
  await using reporting = await testJob(report, { now: new Date("2026-03-03") });
  const ordering = await reporting.addJob(orders);
  const unknown = 'Job "report" comes after "customers", but no job with that name and a schedule has been here';
  await expect(reporting.catchUp()).rejects.toThrow(unknown);
  await expect(reporting.backfill({ start: "2026-03-02", end: "2026-03-02" })).rejects.toThrow(unknown);

  await reporting.addJob(customers);
  await declareSchedule(withSchedule(ordering, { cron: "0 6 * * *", after: ["report"] }).target);
  await expect(reporting.catchUp()).rejects.toThrow('Job "report" waits for "orders", which waits for "report"');

  for (const [after, cause] of [
    ["orders", 'must be a list of jobs\' names, such as ["orders"], but it has "orders"'],
    [[orders], 'it has the job "orders" itself'],
    [[undefined], "it has undefined"],
    [["a b"], 'it has "a b"'],
    [["orders", "orders"], 'names "orders" twice'],
    [["report"], 'Job "report" waits for "report"'],
    [[..."abcdefghijk"], "names 11 jobs, and the most is 10"],
    [["constructor"], 'comes after "constructor", but was deployed without it'],
  ]) {
    await expect(withSchedule(reporting, { cron: "0 6 * * *", after }).catchUp()).rejects.toThrow(cause);
  }
  expect(runsOf(reporting, "note")).toEqual([]);
});
