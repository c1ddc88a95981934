// What an interrupted resume or repair says to do finishes all of its work, however the runs were picked.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shortId } from "../../lib/client/operate/kinds.ts";
import { folder } from "./folder.ts";
import type { Folder } from "./harness.ts";
import { serveIn } from "./ui/harness.ts";

const RUNS = ["a", "b", "c"];
const source = (options: string) => `
const list = stage("list", () => [1]);
const load = stage("load", async (_: unknown, { runId }) => {
  if (!existsSync("fixed")) throw new Error("Broken");
  console.log("loading", runId);
  if (runId === "b") await until("gate");
  called(runId);
});
export default job("daily", list.pipe(eachPar(1, load, ${options})));`;

async function withRuns(options = "{}") {
  const user = folder(source(options));
  for (const runId of RUNS) await user.stepline("run", "job.ts", "--run-id", runId);
  user.write("fixed", "");
  return user;
}

/** Interrupts a command once "a" is done and "b" is under way, and gives what it said. */
async function interrupt(user: Folder, command: string, ...picking: string[]) {
  const child = user.start(command, "job.ts", ...picking, "--concurrency", "1");
  await child.says(/loading b/);
  child.process.kill("SIGINT");
  const { stderr } = await child.ended;
  user.write("gate", "");
  return stderr;
}

async function follow(user: Folder, advice: string) {
  for (const line of advice.match(/^ +.* (resume|repair) job\.ts .*/gm) ?? [])
    expect(await user.paste(line)).toMatchObject({ code: 0 });
  const runs: { status: string }[] = JSON.parse((await user.stepline("runs", "job.ts", "--json")).stdout);
  expect(runs.map(({ status }) => status)).toEqual(RUNS.map(() => "SUCCEEDED"));
  expect(user.calls().sort()).toEqual(RUNS);
}

test("a repair of the runs that succeeded", async () => {
  const user = await withRuns("{ tolerate: { count: 1 } }");
  await follow(user, await interrupt(user, "repair", "--status", "succeeded"));
});

test("a repair that is given again all the same names the run that it leaves out", async () => {
  const user = await withRuns("{ tolerate: { count: 1 } }");
  await interrupt(user, "repair", "--status", "succeeded");
  const { stderr } = await user.stepline("repair", "job.ts", "--status", "succeeded");
  expect(stderr).toContain("leave out 1 run whose resume or repair was interrupted");
  await follow(user, stderr);
});

test("a resume of the runs that are refused in one way", async () => {
  const user = await withRuns();
  user.write("job.ts", user.read("job.ts").replace("list.pipe(", 'stage("first", () => {}).pipe(list, '));
  const { stdout } = await user.stepline("plan", "job.ts", "--json");
  const [{ reason, step, from }] = JSON.parse(stdout).runs[0].problems;
  const refusal = shortId([[reason, step, from]]);
  await follow(user, await interrupt(user, "resume", "--refusal", refusal, "--accept", step));
});

test("a resume of the runs of a stretch of time that moves", async () => {
  const user = await withRuns();
  await follow(user, await interrupt(user, "resume", "--stage", "load", "--since", "6h"));
});

test("a page that is ended while it runs many again from a stage", async () => {
  const user = await withRuns();
  user.write("gate", "");
  await user.stepline("resume", "job.ts", ...RUNS);
  for (const file of ["gate", "calls.log"]) rmSync(join(user.path, file));
  const ui = await serveIn(user, ["job.ts"]);
  await ui.post("jobs/daily/resume-many", [...RUNS.map((run) => ["runs", run]), ["from", "load"]]);
  await expect.poll(() => ui.words("jobs/daily/activity?number=1")).toContain("2 of 3 succeeded");
  await expect.poll(() => ui.words("jobs/daily/run?run=b")).toMatch(/b \S+ running/);
  ui.child.process.kill("SIGINT");
  const { stderr } = await ui.child.ended;
  user.write("gate", "");
  await follow(user, stderr);
});
