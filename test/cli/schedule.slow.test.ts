import { expect, onTestFinished, test } from "vitest";
import { Folder, PRELUDE } from "./harness.ts";

const JOB = `${PRELUDE}
const work = stage("work", async (_: unknown, { runId }) => {
  if (existsSync("break " + runId.slice(0, 10))) throw new Error("Down.");
  if (existsSync("hang " + runId.slice(0, 10))) { console.log("hanging"); await until("never"); }
  called(runId.slice(5, 10));
});
export default job("nightly", work, { schedule: { cron: "0 6 * * *", timeZone: "Europe/Paris", since: "2026-03-01" } });`;
const BACKFILL = ["backfill", "job.ts", "--start", "2026-03-01", "--end", "2026-03-03"];

function project(files: Record<string, string> = {}) {
  const folder = new Folder({ "job.ts": JOB, ...files });
  onTestFinished(() => folder.remove());
  return folder;
}

test("catch-up stops at a failure with exit code 1, and goes on after the fix", async () => {
  const folder = project({ "break 2026-03-02": "" });
  const catchUp = ["catch-up", "job.ts", "--now", "2026-03-03T12:00Z"];
  const held = await folder.stepline(...catchUp);
  expect(held).toMatchObject({ code: 1, stdout: "1 run succeeded. Later times wait for 2026-03-02T05:00Z.\n" });
  expect(held.stderr).toContain('Run 2026-03-02T05:00Z failed in "work".');
  folder.write("job.ts", JOB.replace('"break "', '"fixed "'));
  const { code, stdout } = await folder.stepline(...catchUp, "--json");
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { succeeded: 2, next: { runId: "2026-03-04T05:00Z" } }]);
  expect(folder.calls()).toEqual(["03-01", "03-02", "03-03"]);
});

test.each(["SIGINT", "SIGKILL"] as const)("a backfill goes on after %s", async (signal) => {
  const folder = project({ "hang 2026-03-02": "" });
  const planned = await folder.stepline(...BACKFILL, "--dry-run");
  expect(planned.stdout).toBe([1, 2, 3].map((day) => `2026-03-0${day}  2026-03-0${day}T05:00Z\n`).join(""));
  expect(folder.has(".stepline")).toBe(false);

  const child = folder.start(...BACKFILL);
  await child.says(/hanging/);
  child.process.kill(signal);
  expect((await child.ended).code).toBe(signal === "SIGINT" ? 130 : null);
  expect((await folder.stepline(...BACKFILL, "--dry-run")).stdout).toBe(planned.stdout.replace(/.*\n/, ""));

  folder.write("job.ts", JOB.replace('"hang "', '"fixed "'));
  const again = await folder.stepline(...BACKFILL);
  expect(again).toMatchObject({ code: 0, stdout: "2 runs succeeded, 0 did not, 1 had already succeeded.\n" });
  expect(again.stderr).toContain("succeeded (3 of 3)");
  expect(folder.calls()).toEqual(["03-01", "03-02", "03-03"]);
});

test.each([
  [["catch-up", "bad.ts"], "never fires"],
  [BACKFILL.with(1, "plain.ts"), "has no schedule"],
  [BACKFILL.with(3, "03/01/2026"), "must be a real date"],
  [["catch-up", "job.ts", "--stack", "Any", "--now", "2999-01-01"], "cannot be in the future"],
])("%j is refused, and stores nothing", async (args, message) => {
  const folder = project({
    "bad.ts": JOB.replace("0 6 * * *", "0 6 30 2 *"),
    "plain.ts": JOB.replace(/, \{ schedule.*/, ");"),
  });
  expect(await folder.stepline(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect(folder.has(".stepline")).toBe(false);
});

test("dates that succeeded under another cron line are listed and skipped", async () => {
  const folder = project();
  await folder.stepline(...BACKFILL);
  folder.write("job.ts", JOB.replace("0 6 * * *", "0 7 * * *"));
  for (const flags of [["--dry-run"], []]) {
    const { code, stderr } = await folder.stepline(...BACKFILL, ...flags);
    expect([code, stderr]).toEqual([
      0,
      expect.stringContaining("2026-03-02T06:00Z  skipped, done by 2026-03-02T05:00Z"),
    ]);
  }
  expect(folder.calls()).toHaveLength(3);
});

test("a job waits for another in the same state folder, and every command says for what", async () => {
  const report = JOB.replace('"nightly"', '"report"').replace('since: "2026-03-01"', '$&, after: ["nightly"]');
  const folder = project({ "report.ts": report.replace("called(", 'called("report " + ') });
  const catchUp = (file: string, day: number) => folder.stepline("catch-up", file, "--now", `2026-03-0${day}T12:00Z`);
  const unknown = await catchUp("report.ts", 2);
  expect([unknown.code, unknown.stderr]).toEqual([2, expect.stringContaining('comes after "nightly", but no job')]);

  await catchUp("job.ts", 1);
  const wait = 'job "nightly" to cover 2026-03-01T05:00Z to 2026-03-02T05:00Z';
  const held = await catchUp("report.ts", 2);
  expect([held.code, held.stderr]).toEqual([1, expect.stringContaining(`2026-03-02T05:00Z waits for ${wait}.`)]);
  const [runs, shown] = [
    await folder.stepline("runs", "report.ts"),
    await folder.stepline("show", "report.ts", "2026-03-02T05:00Z", "--html", "run.html", "--json"),
  ];
  expect(runs.stdout).toMatch(new RegExp(`^2026-03-02T05:00Z +QUEUED .*${wait}$`, "m"));
  expect(JSON.parse(shown.stdout)).toMatchObject({ status: "QUEUED", waitingFor: [{ job: "nightly" }] });
  expect((await folder.stepline("show", "report.ts", "2026-03-02T05:00Z")).stdout).toContain(wait);

  await catchUp("job.ts", 2);
  expect((await catchUp("report.ts", 2)).code).toBe(0);
  expect(folder.calls()).toEqual(["03-01", "report 03-01", "03-02", "report 03-02"]);
});
