// One incident, in order: runs fail on three kinds of bad item, and are looked into, fixed and resumed.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { evaluateAt } from "./debugger.ts";
import { folder } from "./folder.ts";
import { BIN, Folder, PRELUDE } from "./harness.ts";
import { serveIn } from "./ui/harness.ts";

const JOB = `${PRELUDE}
const BAD: unknown[] = [null, "XAU", -1];
const read = stage("read", (_: unknown, { processingDate }) => {
  const day = processingDate.getUTCDate();
  return [1, BAD[day % 3], 3].map((amount, index) => ({ note: "x".repeat(300), id: day * 10 + index, amount }));
});
const parse = stage("parse", async ({ id, amount }: { id: number; amount: any }, { config }: any) => {
  console.log("parsing", id);
  if (existsSync("hold " + id)) await until("never");
  const scaled = amount * config.scale;
  if (amount === null) throw new TypeError("Row " + id + " has no amount");
  if (typeof amount === "string") throw new RangeError('Unknown currency "' + amount + '"');
  if (amount < 0) throw new Error("Row " + id + " is negative");
  return { scaled };
});
export default job("orders", read.pipe(eachPar(1, parse)), { schedule: { cron: "0 6 * * *", since: "2026-03-01" } });`;
const FIXED = JOB.replace(/ {2}if \(.*throw.*\n/g, "").replace("amount * config", "(Number(amount) || 0) * config");
const day = (number: number) => `2026-03-0${number}T06:00Z`;

let user: Folder;
const stepline = (command: string, ...args: string[]) => user.stepline(command, "job.ts", ...args);

beforeAll(async () => {
  user = new Folder({ "job.ts": JOB });
  await stepline("backfill", "--start", "2026-03-01", "--end", "2026-03-07", "--config", '{"scale":2}');
});
afterEach(() => user.endCommands());
afterAll(() => user.remove());

test("status finds the job without its file, and groups its failures", async () => {
  const { stdout } = await user.stepline("status");
  expect(stdout).toMatch(/^orders +✗{7} +never +0 +7 +\d+ d \d+ h late, since 2026-03-01T06:00:00Z$/m);
  expect(stdout).toMatch(/^\w{6} +3 +2026-03-07T06:00Z +parse +RangeError: Unknown currency \*$/m);
  const [{ failures }] = JSON.parse((await user.stepline("status", "--json")).stdout);
  expect(failures.map(({ runIds }: { runIds: string[] }) => runIds.length)).toEqual([3, 2, 2]);
});

test("runs lists those of one kind, or of one stage", async () => {
  const [{ failures }] = JSON.parse((await user.stepline("status", "--json")).stdout);
  const listed = JSON.parse((await stepline("runs", "--kind", failures[0].kind, "--json")).stdout);
  expect(listed).toMatchObject([7, 4, 1].map((number) => ({ runId: day(number) })));
  expect((await stepline("runs", "--stage", "read")).stderr).toContain("has no such runs");
});

test("the commands that show prints give the whole input and the log lines, and reproduce the failure", async () => {
  const { stdout } = await stepline("show", day(1));
  const paste = (command: string) =>
    user.paste(stdout.split("\n").find((line) => line.includes(` ${command} job.ts`)) as string);
  expect(JSON.parse((await paste("get")).stdout)).toEqual({ note: "x".repeat(300), id: 11, amount: "XAU" });
  expect((await paste("logs")).stdout).toMatch(
    /^\S+ INFO {2}parse\[1\]: parsing 11\n\S+ ERROR parse\[1\]: RangeError.*\n +at .*job\.ts:12/,
  );
  const invoked = await paste("invoke");
  expect([invoked.code, invoked.stderr]).toEqual([
    1,
    expect.stringMatching(/side effects are real[\s\S]*at job\.ts:12:/),
  ]);
  expect(await stepline("get", day(1), "parse")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/no output: it is FAILED/),
  });
  const { steps } = JSON.parse((await stepline("show", day(1), "--json")).stdout);
  expect(steps[1]).toMatchObject({ key: "parse#1", attempts: 2, items: { retries: 0, failures: [{ item: [1] }] } });
});

test("an item's label, pasted as the step, gets the words to use", async () => {
  const { code, stderr } = await stepline("get", day(1), "parse[1]");
  expect([code, stderr]).toEqual([2, expect.stringContaining("apart: parse --item 1")]);
});

test("a breakpoint in the job's TypeScript is hit under --inspect-brk, with the run's config", async () => {
  const child = user.spawn([process.execPath, "--inspect-brk=127.0.0.1:0", BIN, "invoke", "job.ts", day(2), "parse"]);
  expect(await evaluateAt(child, ["job.ts", 11, "id", "scaled"])).toEqual([[21, -2]]);
  expect((await child.ended).stderr).toContain("at job.ts:13:");
});

test("invoke --diff compares today's result with the stored one", async () => {
  user.write("job.ts", FIXED);
  expect(await stepline("invoke", day(1), "parse", "--item", "0", "--diff")).toMatchObject({ code: 0, stdout: "" });
  user.write("job.ts", FIXED.replace("{ scaled }", "{ scaled: scaled + 1, id }"));
  const { code, stdout } = await stepline("invoke", day(1), "parse", "--item", "0", "--diff");
  expect([code, stdout]).toEqual([1, "- output.scaled: 2\n+ output.scaled: 3\n+ output.id: 10\n"]);
});

test("plan exits with 1 for code that would be refused, and with 0 for the fix", async () => {
  user.write("job.ts", FIXED.replace("read.pipe(", 'stage("first", () => {}).pipe(read, '));
  const refused = await stepline("plan");
  expect([refused.code, refused.stdout]).toEqual([
    1,
    expect.stringMatching(/like 6 other runs[\s\S]*0 runs would go on, and 7 would/),
  ]);
  user.write("job.ts", FIXED);
  const { code, stdout } = await stepline("plan");
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/FAILED +go on +runs parse \(2 items\)[\s\S]*7 runs would go on/),
  ]);
});

test("the remedy for many refused runs is one short command, which takes no run that fits", async () => {
  const source = (first: string) => `${PRELUDE}
const check = stage("check", () => { if (!existsSync("fixed")) throw new Error("Broken"); });
const load = stage("load", (_: unknown, { processingDate }) => { if (processingDate.getUTCDate() === 5) throw new Error("Down"); });
export default job("daily", ${first}, { schedule: { cron: "0 6 * * *" } });`;
  const other = new Folder({ "job.ts": source("load.pipe(check)") });
  onTestFinished(() => other.remove());
  await other.stepline("backfill", "job.ts", "--start", "2026-03-01", "--end", "2026-03-05");
  other.write("job.ts", source('stage("first", () => {}).pipe(load, check)'));
  other.write("fixed", "");
  const { stdout } = await other.stepline("plan", "job.ts");
  expect(stdout).toContain("1 run would go on, and 4 would be refused");
  const [line = ""] = /^.* resume job\.ts --refusal \w{6} --from \w+$/m.exec(stdout) ?? [];
  expect((await other.paste(line)).stdout).toMatch(/^Of 4 runs, 4 succeeded/);
});

test("resume takes one kind, is interrupted while logs follows it, and given again does the rest", async () => {
  const [{ failures }] = JSON.parse((await user.stepline("status", "--json")).stdout);
  const command = ["resume", "job.ts", "--kind", failures[0].kind, "--concurrency", "1"];
  user.write("hold 41", "");
  const first = user.start(...command);
  await first.says(/succeeded \(1 of 3\)[\s\S]*parsing 41/);
  const follower = user.start("logs", "job.ts", day(4), "--follow", "--json");
  await follower.says(/parsing 41[\s\S]*parsing 41/, "stdout");
  first.process.kill("SIGINT");
  expect(await first.ended).toMatchObject({ code: 130, stderr: expect.stringMatching(/Give the same command again/) });
  expect((await follower.ended).code).toBe(0);
  user.write("never", "");
  const { stdout } = await user.stepline(...command, "--json");
  expect(JSON.parse(stdout).runs).toMatchObject([4, 7].map((number) => ({ runId: day(number), status: "SUCCEEDED" })));
});

test("resume goes on past a run that cannot be resumed, and then takes all that failed", async () => {
  const named = await stepline("resume", "none", day(2));
  expect([named.code, named.stdout]).toEqual([
    1,
    "Of 2 runs, 1 succeeded, 0 failed again and 1 could not be resumed.\n",
  ]);
  expect(await stepline("resume", "--status", "failed", "--since", "1h")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Of 3 runs, 3 succ/),
  });
  expect(JSON.parse((await stepline("get", day(3))).stdout)).toEqual([{ scaled: 2 }, { scaled: 0 }, { scaled: 6 }]);
});

test("an interrupted --from names the runs that are left, so that no finished work is done again", async () => {
  user.write("job.ts", FIXED.replace('"never"', '"at last"'));
  const child = user.start("resume", "job.ts", day(1), day(4), day(5), "--from", "parse", "--concurrency", "1");
  await child.says(/parsing 41/);
  child.process.kill("SIGINT");
  const commands = (await child.ended).stderr.match(/resume job\.ts .*/g);
  expect(commands).toEqual([`resume job.ts ${day(4)}`, `resume job.ts ${day(5)} --from parse`]);
});

test("status counts a killed run behind the latest ones as failed, and its commands pick the job in its file", async () => {
  const other = new Folder({
    "jobs.ts": `${PRELUDE}
const work = stage("work", async (holds?: boolean) => { console.log("working"); if (holds) await until("never"); });
export const daily = job("daily", work, { schedule: { cron: "0 6 * * *" } });
export const unused = job("unused", work);`,
  });
  onTestFinished(() => other.remove());
  const run = other.start("run", "jobs.ts", "--job", "daily", "--run-id", "killed", "--input", "true");
  await run.says(/working/);
  run.process.kill("SIGKILL");
  await run.ended;
  await other.stepline("backfill", "jobs.ts", "--job", "daily", "--start", "2026-03-01", "--end", "2026-03-11");
  const { stdout } = await other.stepline("status");
  expect(stdout).toMatch(/^daily +✓{10} +\S+ +0 +1 /m);
  const shown = await other.paste(stdout.split("\n").find((line) => line.includes(" show ")) as string);
  expect(shown.stdout).toMatch(/^Run killed of job daily: FAILED/);
});

test("of a line that is too long to keep, the start is kept", async () => {
  const wordy = folder(`export default job("wordy", stage("talk", () => console.log("y".repeat(400_000))));`);
  await wordy.stepline("run", "job.ts", "--run-id", "r");
  expect((await wordy.stepline("logs", "job.ts", "r", "talk")).stdout).toMatch(
    /talk: y+… \(360000 more characters\)$/m,
  );
});

test("a state folder keeps only its newest lines, and says which runs have lost some", async () => {
  const chatty = folder(`
export default job("chatty", stage("talk", async (lines: number, { log }) => {
  for (let n = 0; n < lines; n++) { log("line " + n, { text: "x".repeat(200_000) }); await delay(1); }
}));`);
  const run = (runId: string, lines: number) =>
    chatty.spawn([
      "sh",
      "-c",
      `"$0" "$1" run job.ts --run-id ${runId} --input ${lines} 2>/dev/null`,
      process.execPath,
      BIN,
    ]).ended;
  await run("old", 1);
  await run("big", 400);
  await run("new", 1);
  const logs = join(chatty.path, ".stepline/logs");
  expect(readdirSync(logs).reduce((sum, name) => sum + statSync(join(logs, name)).size, 0)).toBeLessThanOrEqual(
    64 * 2 ** 20,
  );
  expect(await chatty.stepline("logs", "job.ts", "old")).toMatchObject({
    stdout: "",
    stderr: expect.stringMatching(/keeps up to 64 MiB/),
  });
  expect(await chatty.stepline("logs", "job.ts", "new")).toMatchObject({
    stdout: expect.stringContaining("talk: line 0"),
    stderr: "",
  });
  const ui = await serveIn(chatty, []);
  const { words } = await ui.ask("jobs/chatty/logs?run=big");
  expect(words).toMatch(/log is gone.* line \d+.*more characters.*Later lines/);
  expect(words.length).toBeLessThan(10_000);
  expect(await ui.words("jobs/chatty/logs?run=new")).not.toContain("log is gone");
});

test("reply, signal and stop print JSON", async () => {
  const waiting = folder(`export default job("waits", waitFor("paid", { timeoutMs: 600_000 }).pipe(
    callback("ask", () => console.log("asked"), { timeoutMs: 600_000 }), sleep(600_000)));`);
  const json = async (command: string, ...args: string[]) =>
    JSON.parse((await waiting.stepline(command, "job.ts", ...args, "--json")).stdout);
  expect(await json("signal", "paid", "r")).toEqual({ step: "paid", key: "r", first: true });
  await waiting.start("run", "job.ts", "--run-id", "r").says(/reply job\.ts/);
  expect(await json("reply", "r", "ask", "--input", "1")).toEqual({
    runId: "r",
    step: "ask",
    result: expect.stringMatching(/^(answered|kept)$/),
  });
  expect(await json("stop", "r")).toEqual({ runId: "r", status: "STOPPED", skipped: [] });
});
