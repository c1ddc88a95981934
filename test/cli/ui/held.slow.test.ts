// Runs of the page that wait while a command has the state folder.
import { expect, test } from "vitest";
import { folder } from "../folder.ts";
import { serveIn } from "./harness.ts";

const JOBS = `import { saga } from "stepline";
  export const hog = job("hog", stage("hog", async () => { called("hog"); await until("free"); }));
  const work = stage("work", async (_, { runId }) => {
    called(runId);
    if (existsSync("broken")) throw new Error("Broken");
    await until("gate");
  });
  export const daily = job("daily", work, { schedule: { cron: "0 6 * * *" } });
  const release = stage("release", async () => { called("release"); await until("gate"); });
  export const trip = job("trip", saga(stage("reserve", () => {}).undo(release).pipe(
    callback("confirm", (_, { runId }) => called(runId), { timeoutMs: 600_000 }))));`;

async function setUp(job = "daily") {
  const user = folder(JOBS);
  const ui = await serveIn(user, ["job.ts"]);
  const command = (name: string, ...args: string[]) => user.stepline(name, "job.ts", "--job", job, ...args);
  const hasCalls = (count: number) => expect.poll(() => user.calls()).toHaveLength(count);
  async function takeFolder() {
    const hog = user.start("run", "job.ts", "--job", "hog");
    await expect.poll(() => user.calls()).toContain("hog");
    return async () => {
      user.write("gate", "");
      user.write("free", "");
      await hog.ended;
    };
  }
  return { user, ui, command, hasCalls, takeFolder };
}

test("the terminal and the page show a held run as queued, and either stops it for good", async () => {
  const { user, ui, command, hasCalls, takeFolder } = await setUp();
  for (const id of ["a", "b", "c"]) await ui.post("jobs/daily/start", { id });
  await hasCalls(3);
  const giveBack = await takeFolder();
  expect((await command("runs", "--status", "queued")).stdout.match(/QUEUED.*the state folder/g)).toHaveLength(3);
  expect((await command("show", "a")).stdout).toMatch(/QUEUED(?!.*Interrupted)/s);
  expect((await user.stepline("status")).stdout).not.toContain("failed run");
  await expect.poll(() => ui.words("jobs/daily/run?run=b")).toMatch(/b \S+ queued Stop/);
  expect(await ui.words("jobs/daily")).not.toContain("Cancel");

  expect(await command("stop", "a")).toMatchObject({ code: 0, stderr: "Stopped run a.\n" });
  await ui.post("jobs/daily/stop", { run: "b" });
  await expect.poll(() => ui.words("jobs/daily/run?run=b")).toContain("b ■ stopped");
  await giveBack();
  await expect.poll(() => ui.words("jobs/daily/run?run=c")).toContain("c ✓ succeeded");
  expect(user.calls().slice(3)).toEqual(["hog", "c"]);
  expect((await command("runs", "--status", "stopped")).stdout.match(/STOPPED/g)).toHaveLength(2);
  expect((await command("resume", "a")).code).toBe(0);
});

test("status counts a held run as queued, though it is not among the latest", async () => {
  const { user, ui, command, hasCalls, takeFolder } = await setUp();
  user.write("broken", "");
  await command("backfill", "--start", "2026-03-01", "--end", "2026-03-01");
  await command("backfill", "--start", "2026-03-02", "--end", "2026-03-12", "--concurrency", "11");
  await hasCalls(12);
  user.write("job.ts", user.read("job.ts").replace('existsSync("broken")', "false"));
  await ui.post("jobs/daily/resume", { run: "2026-03-01T06:00Z" });
  await hasCalls(13);
  await takeFolder();
  expect((await user.stepline("status")).stdout).toMatch(/^daily .* 0 \(\+1 queued\) +11 /m);
});

test("a held run is just an interrupted one once its page has been killed", async () => {
  const { ui, command, hasCalls, takeFolder } = await setUp();
  await ui.post("jobs/daily/start", { id: "a" });
  await hasCalls(1);
  await takeFolder();
  ui.child.process.kill("SIGKILL");
  await ui.child.ended;
  expect((await command("runs")).stdout).toMatch(/FAILED.*Stepline.Interrupted/);
  expect((await command("stop", "a")).code).toBe(2);
});

test("a stopped run is undone once the folder is free, whether it was held or a command cut its undoing short", async () => {
  const { user, ui, command, hasCalls, takeFolder } = await setUp("trip");
  for (const id of ["held", "undoing", "now"]) await ui.post("jobs/trip/start", { id });
  await hasCalls(3);
  const stopping = command("stop", "undoing");
  await hasCalls(4);
  const giveBack = await takeFolder();
  const pending = { code: 0, stderr: expect.stringContaining("it runs release as soon as the state folder is free") };
  expect(await stopping).toMatchObject(pending);
  await expect.poll(() => ui.words("jobs/trip/stop/review?run=held")).toContain("as soon as the state folder is free");
  expect(await command("stop", "held")).toMatchObject(pending);
  expect((await command("stop", "now", "--now")).stderr).toContain("release will not run");
  expect((await command("runs")).stdout.match(/QUEUED.*to clean up and stop/g)).toHaveLength(2);

  await giveBack();
  await expect.poll(async () => (await command("runs")).stdout.match(/STOPPED/g)).toHaveLength(3);
  expect(user.calls().slice(3)).toEqual(["release", "hog", "release", "release"]);
  for (const id of ["held", "undoing"]) expect((await command("show", id)).stdout).toMatch(/reserve +UNDONE/);
  await ui.post("jobs/trip/resume", { run: "held" });
  await expect.poll(() => user.calls().slice(7)).toEqual(["held"]);
});

test("a stop that its page did not live to finish is shown as pending, can be finished, and is lifted by a resume", async () => {
  const { user, ui, command, hasCalls, takeFolder } = await setUp("trip");
  const ids = ["started", "resumed", "finished", "edited", "clicked", "now"];
  for (const id of ids) await ui.post("jobs/trip/start", { id });
  await hasCalls(ids.length);
  const giveBack = await takeFolder();
  for (const id of ids) await command("stop", id);
  ui.child.process.kill("SIGKILL");
  await ui.child.ended;
  await giveBack();

  const pending = /A stop is pending: release .*Finish the stop with:\n.* stop job.ts finished --job trip\n/s;
  expect((await command("show", "finished")).stdout).toMatch(pending);
  const { code, stdout } = await command("stop", "finished", "--json");
  expect([code, JSON.parse(stdout)]).toEqual([0, { runId: "finished", status: "STOPPED", skipped: [] }]);
  // By now it is a stopped run, which this leaves alone.
  expect((await command("resume", "finished", "--unless-stopped")).stderr).toContain("was stopped");
  expect((await command("show", "finished")).stdout).toMatch(/STOPPED.*reserve +UNDONE(?!.*pending)/s);
  expect((await command("stop", "now", "--now")).stderr).toContain("release will not run");
  expect((await command("show", "now")).stdout).toMatch(/STOPPED(?!.*pending)/s);

  const source = user.read("job.ts");
  user.write(
    "job.ts",
    source
      .replace('saga(stage("reserve"', 'stage("first", () => {}).pipe(saga(stage("reserve"')
      .replace("600_000 }))", "600_000 })))"),
  );
  const refused = await command("stop", "edited");
  const [remedy = ""] = /.* --unless-stopped --accept .*/.exec(refused.stderr) ?? [];
  expect([refused.code, (await user.paste(remedy)).stderr]).toEqual([2, expect.stringContaining("was stopped")]);
  user.write("job.ts", source);

  const page = await serveIn(user, ["job.ts"]);
  expect(await page.words("jobs/trip/run?run=clicked")).toContain("Finish the stop");
  expect(await page.words("jobs/trip/stop/review?run=clicked")).toContain("This runs release and nothing else");
  expect(await page.words("jobs/trip/stop/review?run=clicked&now=on")).toContain("release will not run");
  await page.post("jobs/trip/stop", { run: "clicked" });
  await expect.poll(() => page.words("jobs/trip/run?run=clicked")).toMatch(/clicked ■ stopped(?!.*Finish the stop)/);

  expect((await command("run", "--run-id", "started")).stderr).toContain("stopped");
  await user.start("resume", "job.ts", "--job", "trip", "resumed").says(/for a reply/);
  expect(user.calls().filter((call) => call === "release")).toHaveLength(4);
});

test.each(["backfill", "resume-many"])(
  "a %s leaves the runs that were stopped or resumed meanwhile",
  async (action) => {
    const { user, ui, command, hasCalls } = await setUp();
    const runs = [1, 2, 3].map((day) => `2026-03-0${day}T06:00Z`) as [string, string, string];
    user.write("broken", "");
    await command("backfill", "--start", "2026-03-01", "--end", "2026-03-03");
    user.write("job.ts", user.read("job.ts").replace('existsSync("broken")', "false"));
    const fields = Object.entries({ start: "2026-03-01", end: "2026-03-03", concurrency: "3", total: "3" });
    await ui.post(`jobs/daily/${action}`, [...fields, ...runs.map((run) => ["runs", run])]);
    await hasCalls(6);

    const resuming = user.start("resume", "job.ts", "--job", "daily", runs[0]);
    await hasCalls(7);
    expect((await command("stop", runs[1])).code).toBe(0);
    resuming.process.kill("SIGINT");
    await resuming.ended;
    user.write("gate", "");
    await expect.poll(() => ui.words("jobs/daily/activity?number=1")).toContain("Done. 1 of 3 succeeded");
    expect(user.calls().slice(7)).toEqual([runs[2]]);
  },
);
