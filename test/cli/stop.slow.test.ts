// Stops that do not finish at once, as the terminal and the page tell of them.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Folder, PRELUDE } from "./harness.ts";
import { serveIn } from "./ui/harness.ts";

const source = (edit: string, pauseMs = 1) => `${PRELUDE}
import { saga } from "stepline";
const step = (name: string) => stage(name, async (order: unknown) => {
  called(name);
  if (existsSync(name + " down")) throw new Error(name + " is down");
  while (existsSync(name + " slow")) await delay(10);
  return order;
});
const [charge, refund, ship] = [step("charge"), step("refund"), step("ship")];
export default job("order", saga(charge.undo(refund).pipe(sleep(${pauseMs}), ship))${edit}, { schedule: { cron: "0 6 * * *", since: "2020-03-01" } });`;

const DAY = ["--start", "2020-03-01", "--end", "2020-03-01"];

/** A run that has charged: "r", or that of the scheduled day. A later execution does not pause, so one that wrongly goes on ships. */
async function charged(runId = "r") {
  const user = new Folder({ "job.ts": source("", 3_600_000) });
  onTestFinished(() => user.remove());
  const command = (name: string, ...more: string[]) => user.stepline(name, "job.ts", ...more);
  const mend = (file: string) => rmSync(join(user.path, file));
  const run = runId === "r" ? user.start("run", "job.ts", "--run-id", "r") : user.start("backfill", "job.ts", ...DAY);
  await run.says(/ charge\b.* charge\b/s);
  user.write("job.ts", source(""));
  return { user, command, mend, run };
}

/** A run whose stop is pending, because its refund has failed once. */
async function pending(runId = "r") {
  const { user, command, mend, run } = await charged(runId);
  user.write("refund down", "");
  const stopped = await command("stop", runId, "--json");
  const ran = await run.ended;
  mend("refund down");
  return { user, command, stopped, ran };
}

const FINISH = /Finish the stop with:\n.* stop job.ts r\n/;

test("a stop whose undo fails exits as a failure, and says how to finish it", async () => {
  const { user, command, stopped } = await pending();
  user.write("refund down", "");
  for (const { code, stdout } of [stopped, await command("stop", "r", "--json")])
    expect([code, stdout]).toEqual([1, '{"runId":"r","status":"FAILED","skipped":[]}\n']);
  const { code, stderr } = await command("stop", "r");
  expect([code, stderr]).toEqual([1, expect.stringContaining("refund is down")]);
  expect(stderr).toMatch(FINISH);
});

test("on the page, a stop whose undo fails says so, and leads to the run and to finishing the stop", async () => {
  const { user, mend } = await charged();
  const ui = await serveIn(user, ["job.ts"]);
  user.write("refund down", "");
  for (const number of [1, 2]) {
    await ui.post("jobs/order/stop", { run: "r" });
    const activity = () => ui.ask(`jobs/order/activity?number=${number}`);
    await expect.poll(async () => (await activity()).words).toContain("The stop has not finished");
    const { words, html } = await activity();
    expect(words).toMatch(/failed while it was cleaning up to stop: \S*refund\S* failed with Error: refund is down/);
    expect(words).not.toMatch(/cannot be done|has stopped|a resume tries/);
    expect(html).toMatch(/run\?run=r">See the run.*stop\?run=r">Finish the stop/s);
  }
  mend("refund down");
  await ui.post("jobs/order/stop", { run: "r" });
  await expect.poll(() => ui.words("jobs/order/run?run=r")).toContain("r ■ stopped");
});

test("a stop outlives the process of its run, and says that it is pending", async () => {
  const { user, run } = await charged();
  user.write("refund slow", "");
  const stops = [["--json"], []].map((more) => user.start("stop", "job.ts", "r", ...more));
  for (const stop of stops) await stop.says(/Stopping run r/);
  await expect.poll(() => user.calls()).toContain("refund");
  run.process.kill("SIGKILL");
  const [json, text] = await Promise.all(stops.map(({ ended }) => ended));
  expect(json.stdout).toBe('{"runId":"r","status":"FAILED","skipped":[]}\n');
  expect(text.stderr).toMatch(FINISH);
});

test("the remedies for a refusal keep a pending stop, whichever command prints them", async () => {
  const { user, command } = await pending();
  user.write("job.ts", source(".provide({ bank: 2 })"));
  const commands = [
    ["resume", "r", "--unless-stopped"],
    ["stop", "r"],
    ["run", "--run-id", "r"],
    ["show", "r"],
    ["plan"],
  ];
  let remedies: string[] = [];
  for (const [name, ...more] of commands) {
    const { stdout, stderr } = await command(name, ...more);
    remedies = (stdout + stderr).match(/.* resume job.ts .*/g) ?? [];
    expect(remedies, name).toEqual([expect.stringMatching(/ r --unless-stopped --accept \S+$/)]);
  }
  expect((await user.paste(remedies[0])).stderr).toContain("was stopped");
  expect(user.calls()).toEqual(["charge", "refund", "refund"]);
});

test("show repeats a refusal with the flags of the resume that met it", async () => {
  const steps = (...names: string[]) =>
    `${PRELUDE}\nconst step = (name: string) => stage(name, () => { if (name === "end") throw new Error("no"); });
export default job("steps", ${names.map((name) => `step("${name}")`).join(".pipe(")}${")".repeat(names.length)};`;
  const user = new Folder({ "job.ts": steps("a", "b", "end") });
  onTestFinished(() => user.remove());
  await user.stepline("run", "job.ts", "--run-id", "r");
  user.write("job.ts", steps("first", "a", "b", "end"));
  const remedies = (text: string) => text.match(/ resume job.ts .*/g);
  const refused = remedies((await user.stepline("resume", "job.ts", "r", "--from", "b")).stderr);
  expect(refused).toEqual([expect.stringContaining("--from b --from"), expect.stringContaining("--from b --accept")]);
  expect(remedies((await user.stepline("show", "job.ts", "r")).stdout)).toEqual(refused);
});

test("only a resume of that one run lifts a pending stop, and every view says so first", async () => {
  const { user, command, ran } = await pending();
  expect(ran.stderr).toMatch(FINISH);
  expect(ran.stderr).not.toContain("Resume it with");
  expect((await command("resume", "r", "--dry-run")).stdout).toMatch(/A stop is pending.* lifts/);
  expect((await command("plan")).stdout).toMatch(/^r .*A stop is pending/m);
  expect((await user.stepline("status")).stdout).toMatch(/Run r has a pending stop.*\n.* stop job.ts r\n$/);
  expect((await command("plan")).stdout).toMatch(/1 run would go on.*\n.* 1 has a pending stop/);
  for (const more of [["--dry-run"], [], ["--from", "charge"]]) {
    const { code, stdout, stderr } = await command("resume", "--status", "failed", ...more);
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("A stop is pending")]);
    expect(stdout + stderr).toMatch(/Finish the stop of run r with:\n.* stop job.ts r\n/);
  }

  const page = await serveIn(user, ["job.ts"]);
  expect(await page.words("jobs/order/resume/review?run=r")).toMatch(/A stop is pending.*Finish the stop/);
  expect(await page.words("jobs/order/resume-many/review?all=failed")).toMatch(/0 of 1 run .*A stop is pending/);
  const { headers } = await page.post("jobs/order/resume-many", { runs: "r" });
  await expect.poll(() => page.words(headers.location)).toContain("A stop is pending");
  expect(user.calls()).toEqual(["charge", "refund"]);

  expect(await command("resume", "r")).toMatchObject({ code: 0, stderr: expect.stringMatching(/pending.* lifts/) });
  expect(user.calls().slice(2)).toEqual(["refund", "charge", "ship"]);
});

test("a run that is interrupted while it stops says how to finish the stop", async () => {
  const { user, run } = await charged();
  user.write("refund slow", "");
  user.start("stop", "job.ts", "r");
  await expect.poll(() => user.calls()).toContain("refund");
  run.process.kill("SIGINT");
  expect((await run.ended).stderr).toMatch(FINISH);
});

test("a backfill finishes a pending stop, even if it reruns", async () => {
  const { user, command, stopped } = await pending("2020-03-01T06:00Z");
  expect(stopped.code).toBe(1);
  const { stderr } = await command("backfill", ...DAY, "--rerun");
  expect([stderr, user.calls()]).toEqual([expect.stringContaining("was stopped"), ["charge", "refund", "refund"]]);
});

test.each(["killed", "stopped at once"])("stop undoes a run that was %s", async (how) => {
  const { user, command, run } = await charged();
  if (how === "killed") run.process.kill("SIGKILL");
  else await command("stop", "r", "--now");
  await run.ended;
  expect((await command("show", "r")).stdout).toMatch(/Undo and release with:\n.* stop job.ts r\n/);
  const page = await serveIn(user, ["job.ts"]);
  expect(await page.words("jobs/order/run?run=r")).toContain("Undo and stop");
  expect(await page.words("jobs/order/stop/review?run=r")).toContain("This runs refund and nothing else");
  expect((await command("stop", "r", "--now")).code).toBe(2);

  expect(await command("stop", "r")).toMatchObject({ code: 0, stderr: expect.stringContaining("Stopped run r.") });
  expect((await command("show", "r")).stdout).toMatch(/STOPPED.*charge +UNDONE/s);
  expect(await command("stop", "r")).toMatchObject({ code: 2, stderr: expect.stringContaining("nothing to stop") });
  expect(user.calls()).toEqual(["charge", "refund"]);
});
