// The page and commands in other terminals, on one state folder.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Folder, PRELUDE } from "../harness.ts";
import { folderOfJobs, serveIn } from "./harness.ts";

function kept(folder: Folder) {
  onTestFinished(() => folder.remove());
  return folder;
}

test("a command takes the folder from a run of the page, which then goes on by itself", async () => {
  const user = kept(
    new Folder({
      "job.ts": `${PRELUDE} export default job("held", stage("first", (gate: string) => { called(gate); return gate; }).pipe(
        stage("second", (gate: string) => until(gate))));`,
    }),
  );
  const ui = await serveIn(user, ["job.ts"]);
  expect((await ui.post("jobs/held/start", { id: "page", input: '"page-gate"' })).status).toBe(303);
  await expect.poll(() => ui.words("jobs/held/run?run=page")).toContain("second ► running");

  const command = user.start("run", "job.ts", "--run-id", "command", "--input", '"command-gate"');
  await expect.poll(() => ui.words("jobs/held/run?run=command")).toContain("second ► running");
  await expect.poll(() => ui.words("jobs/held/run?run=page")).toMatch(/page \S+ queued.*Waiting for the state folder/);
  for (const view of ["jobs/held", "jobs/held/failures", "jobs/held/run?run=page"])
    expect(await ui.words(view)).not.toContain("Interrupted");
  user.write("command-gate", "");
  expect(await command.ended).toMatchObject({ code: 0, stderr: expect.not.stringContaining("Waiting for the other") });

  user.write("page-gate", "");
  await expect.poll(() => ui.words("jobs/held/run?run=page")).toContain("page ✓ succeeded");
  expect(user.calls()).toEqual(["page-gate", "command-gate"]);
});

test("the command under a step's input calls that use of its stage, and a step is found by its name", async () => {
  const user = kept(
    new Folder({
      "job.ts": `${PRELUDE} const grow = stage("grow", (n: number) => { if (n > 1) throw new Error("too big"); return n + 1; });
        export default job("twice", stage("10% off", () => 1).pipe(grow, grow));`,
    }),
  );
  await user.stepline("run", "job.ts", "--run-id", "r");
  const ui = await serveIn(user, []);
  const step = (name: string) => ui.ask(`jobs/twice/step?${new URLSearchParams({ run: "r", step: name })}`);
  const [, line = ""] = /<pre[^>]*>([^<]* invoke [^<]*)/.exec((await step("grow#1")).html) ?? [];
  expect(await user.paste(line)).toMatchObject({ code: 0, stdout: "2\n" });
  for (const name of ["10% off", "10%25 off#1"]) expect((await step(name)).words).toContain("10% off ✓ succeeded");
});

test("commands run while views are read without a pause, and no view fails", async () => {
  const user = kept(folderOfJobs());
  const ui = await serveIn(user, []);
  expect(await ui.words("")).toContain("No jobs");
  let isRunning = true;
  async function read() {
    while (isRunning)
      expect(await ui.ask("")).toMatchObject({ status: 200, words: expect.not.stringContaining("Cannot") });
  }
  const reading = Promise.all([read(), read()]);
  for (const runId of ["a", "b", "c"]) {
    const ended = await user.stepline("run", "jobs.ts", "--job", "thumbnails", "--run-id", runId);
    expect(ended).toMatchObject({ code: 0, stderr: expect.not.stringContaining("Waiting for the other") });
  }
  isRunning = false;
  await reading;
  const views = await Promise.all([1, 2].map(() => ui.words("jobs/thumbnails/run?run=a")));
  for (const view of views) expect(view).toMatch(/108 succeeded, 12 handled Timeline/);
  expect(views.join()).not.toContain("no longer in the code");
  // It was given no file, and has found this one in the state folder.
  expect(await ui.words("jobs/thumbnails/repair/review?run=c")).toContain("12 items to run, 108 reused");
});

test("a run on edited code starts beside one that waits, a broken file runs nothing, and Ctrl-C names what it interrupts", async () => {
  const user = kept(folderOfJobs());
  const ui = await serveIn(user, ["jobs.ts"]);
  const start = (id: string) => ui.post("jobs/refunds/start", { id, input: '{"id":"1"}' });
  await start("old");
  const source = user.read("jobs.ts");
  user.write("jobs.ts", source.replace("=> refund)", '=> ({ ...refund, code: "edited" }))'));
  await start("new");
  await expect.poll(() => ui.words("jobs/refunds/run?run=new")).toMatch(/Waiting for a reply.*edited/);
  expect(await ui.words("jobs/refunds/run?run=old")).toMatch(/Waiting for a reply(?!.*edited)/);

  user.write("jobs.ts", `${source} const = ;`);
  expect(await ui.words("jobs/refunds")).toContain("jobs.ts does not load");
  expect((await start("broken")).status).toBe(422);

  ui.child.process.kill("SIGINT");
  expect(await ui.child.ended).toMatchObject({ code: 0, stderr: expect.stringContaining('"Start old" had not ended') });
  expect(user.has(".stepline/endpoint.json")).toBe(false);
});

test("a backfill that is cancelled starts no more runs, and lets those that it started end", async () => {
  const user = kept(
    new Folder({
      "job.ts": `${PRELUDE} export default job("daily", stage("load", async (_, { runId }) => { called(runId); await until("gate"); }),
        { schedule: { cron: "0 6 * * *" } });`,
    }),
  );
  const ui = await serveIn(user, ["job.ts"]);
  await ui.post("jobs/daily/backfill", { start: "2026-03-01", end: "2026-03-05", total: "5" });
  await expect.poll(() => user.calls()).toEqual(["2026-03-01T06:00Z"]);
  await ui.post("jobs/daily/activity", { number: "1" });
  await expect.poll(() => ui.words("jobs/daily/activity?number=1")).toContain("starting no more");
  user.write("gate", "");
  await expect
    .poll(() => ui.words("jobs/daily/activity?number=1"))
    .toMatch(/Cancelled\. 1 of 5 succeeded.*2026-03-01T06:00Z/);
  await expect
    .poll(() => ui.words("jobs/daily/calendar?at=2026-03-01"))
    .toMatch(/1 ✓ 06:00 succeeded 2 ○ 06:00 not run/);
  expect(user.calls()).toHaveLength(1);

  // Another cron line has other run ids, and finds the date done all the same.
  user.write("job.ts", user.read("job.ts").replace("0 6 *", "0 7 *"));
  expect(await ui.words("jobs/daily/calendar?at=2026-03-01")).toMatch(/1 ✓ 07:00 succeeded 2 ○ 07:00 not run/);
  user.write("job.ts", user.read("job.ts").replace("0 7 *", "* * *"));
  expect(await ui.words("jobs/daily/calendar?at=2026-04-01T10:30Z")).toMatch(/An hour of 2026-04-01.*10:00.*10:59/);
});

test.each(["backfill", "resume-many"])(
  "a %s that starts no more tells how its runs ended, though a command interrupts them",
  async (action) => {
    const user = kept(
      new Folder({
        "job.ts": `${PRELUDE} export const quick = job("quick", stage("nothing", () => {}));
        const load = stage("load", async (_, { runId }) => {
          if (!existsSync("fixed")) throw new Error("Broken");
          called(runId); await until(runId.slice(0, 10)); });
        export const daily = job("daily", load, { schedule: { cron: "0 6 * * *" } });`,
      }),
    );
    const dates = [1, 2, 3, 4, 5, 6].map((day) => `2026-03-0${day}`);
    const [start, end] = ["2026-03-01", "2026-03-06"];
    await user.stepline("backfill", "job.ts", "--job", "daily", "--start", start, "--end", end);
    user.write("fixed", "");
    const ui = await serveIn(user, ["job.ts"]);
    const activity = () => ui.words("jobs/daily/activity?number=1");
    const fields = Object.entries({ start, end, concurrency: "4", total: "6" });
    await ui.post(`jobs/daily/${action}`, [...fields, ...dates.map((date) => ["runs", `${date}T06:00Z`])]);
    await expect.poll(() => user.calls()).toHaveLength(4);
    await ui.post("jobs/daily/activity", { number: "1" });
    user.write(start, "");
    await expect.poll(activity).toMatch(/starting no more.*1 of 6 succeeded/);
    await user.stepline("run", "job.ts", "--job", "quick");
    for (const date of dates) user.write(date, "");
    await expect.poll(activity).toContain("Cancelled. 4 of 6 succeeded.");
    expect(new Set(user.calls()).size).toBe(4);
  },
);

test("a backfill and a resume of many runs go on after each command that interrupts them", async () => {
  const user = kept(
    new Folder({
      "job.ts": `${PRELUDE} export const quick = job("quick", stage("nothing", () => {}));
        const load = stage("load", async (_, { runId }) => {
          called(runId); await until("gate"); console.log("loaded"); if (!existsSync("fixed")) throw new Error("Broken"); });
        export const daily = job("daily", load, { schedule: { cron: "0 6 * * *" } });`,
    }),
  );
  const ui = await serveIn(user, ["job.ts"]);
  async function interruptTwice(number: number) {
    for (const _ of [1, 2]) {
      const before = user.calls().length;
      expect((await user.stepline("run", "job.ts", "--job", "quick")).code).toBe(0);
      await expect.poll(() => user.calls().length).toBeGreaterThan(before);
    }
    user.write("gate", "");
    await expect.poll(() => ui.words(`jobs/daily/activity?number=${number}`)).toContain("Done.");
    rmSync(join(user.path, "gate"));
    return ui.words(`jobs/daily/activity?number=${number}`);
  }
  await ui.post("jobs/daily/backfill", { start: "2026-03-01", end: "2026-03-06", concurrency: "3", total: "6" });
  expect(await interruptTwice(1)).toMatch(/0 of 6 succeeded, 6 did not(?!.*Interrupted)/);
  user.write("fixed", "");
  await ui.post(
    "jobs/daily/resume-many",
    [1, 2, 3, 4, 5, 6].map((day) => ["runs", `2026-03-0${day}T06:00Z`]),
  );
  expect(await interruptTwice(2)).toContain("6 of 6 succeeded");
  expect(await ui.words("jobs/daily/logs?run=2026-03-06T06:00Z")).toContain("loaded");
});

test("runs that are run again from a stage repeat it once, though a command interrupts them", async () => {
  const user = kept(
    new Folder({
      "job.ts": `${PRELUDE} export const quick = job("quick", stage("nothing", () => {}));
        export const mail = job("mail", stage("send", (_, { runId }) => called(runId)).pipe(
          stage("record", async () => { called("record"); while (existsSync("hold")) await delay(10); })));`,
    }),
  );
  for (const runId of ["a", "b"]) await user.stepline("run", "job.ts", "--job", "mail", "--run-id", runId);
  const ui = await serveIn(user, ["job.ts"]);
  user.write("hold", "");
  await ui.post("jobs/mail/resume-many", [
    ["runs", "a"],
    ["runs", "b"],
    ["from", "send"],
  ]);
  await expect.poll(() => user.calls()).toHaveLength(8);
  await user.stepline("run", "job.ts", "--job", "quick");
  rmSync(join(user.path, "hold"));
  await expect.poll(() => ui.words("jobs/mail/activity?number=1")).toContain("2 of 2 succeeded");
  expect(
    user
      .calls()
      .filter((call) => call !== "record")
      .sort(),
  ).toEqual(["a", "a", "b", "b"]);
});

test("a stop says that a saga will be undone, and can leave it", async () => {
  const user = kept(
    new Folder({
      "job.ts": `${PRELUDE} import { saga } from "stepline";
        const reserve = stage("reserve", () => {}).undo(stage("release", (_, { runId }) => called(runId)));
        export default job("trip", saga(reserve.pipe(callback("confirm", () => {}, { timeoutMs: 600_000 }))));`,
    }),
  );
  const ui = await serveIn(user, ["job.ts"]);
  for (const [run, fields, words] of [
    ["undone", {}, "first undoes"],
    ["left", { now: "on" }, "not undone"],
  ] as const) {
    await ui.post("jobs/trip/start", { id: run });
    await expect.poll(() => ui.words(`jobs/trip/run?run=${run}`)).toContain("Waiting for a reply");
    expect((await ui.post("jobs/trip/stop/review", { run, ...fields })).words).toContain(words);
    await ui.post("jobs/trip/stop", { run, ...fields });
    await expect.poll(() => ui.words(`jobs/trip/run?run=${run}`)).toContain(`${run} ■ stopped`);
  }
  expect(user.calls()).toEqual(["undone"]);
});
