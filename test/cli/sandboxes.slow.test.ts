import { existsSync } from "node:fs";
import { join } from "node:path";
import { stage } from "stepline";
import { expect, onTestFinished, test, vi } from "vitest";
import { overruns } from "../../lib/cli/output/overruns.ts";
import { isRunning } from "../local/cloud/harness.ts";
import { folder } from "./folder.ts";
import { BIN, PACKAGE } from "./harness.ts";

test("a stage reads local paths and variables, in UTC, and cannot import what was not bundled", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("TZ", "Asia/Tokyo").stubEnv("MINE", "yes");
  const user = folder(
    `export default job("j", stage("look", async (name: string) =>
      [existsSync("job.ts"), process.env.MINE, new Date(0).getHours(), await import(name).catch((error) => error.code)]));`,
    { "node_modules/here/index.js": "module.exports = 1;" },
  );
  const { stdout } = await user.stepline("run", "job.ts", "--input", '"here"');
  expect(JSON.parse(stdout)).toEqual([true, "yes", 0, expect.stringContaining("MODULE_NOT_FOUND")]);
});

test("a stage that uses more than the default memory runs, with a warning", async () => {
  const user = folder('export default job("j", stage("big", () => Buffer.alloc(2 ** 30, 1).length));');
  const { code, stderr } = await user.stepline("run", "job.ts");
  expect(code).toBe(0);
  expect(stderr).toMatch(/"big" used 1\d{3} MB of memory, and deployed it gets 1024 MB\. Raise its memoryMb/);
});

test("the warning about time starts above the stage's deployed timeout", () => {
  const warnings = (longestCallMs: number, options = {}) => [
    ...overruns(stage("slow", String, options).node, { peakMb: 50, longestCallMs }).values(),
  ];
  expect(warnings(301_000)).toEqual([expect.stringMatching(/"slow" took 5 min 1 s, .* gets 5 min 0 s.*timeoutMs/)]);
  expect([...warnings(299_000), ...warnings(301_000, { timeoutMs: 302_000 })]).toEqual([]);
});

test("a command that ends leaves no function's folder", async () => {
  const user = folder('export default job("j", stage("where", () => process.env.LAMBDA_TASK_ROOT));');
  const [root] = /\/.*task/.exec((await user.stepline("run", "job.ts")).stdout);
  await expect.poll(() => existsSync(root), { timeout: 20_000 }).toBe(false);
});

test("kill -9 ends a stage that is in an endless loop, and removes its folder", async () => {
  const user = folder(
    'export default job("j", stage("spin", () => { console.log("in", process.pid, process.env.LAMBDA_TASK_ROOT); for (;;); }));',
  );
  const child = user.start("run", "job.ts");
  const [, pid, root] = await child.says(/in (\d+) (.*)\n/);
  expect([await isRunning(Number(pid)), existsSync(root)]).toEqual([true, true]);
  child.process.kill("SIGKILL");
  await expect
    .poll(async () => [await isRunning(Number(pid)), existsSync(root)], { timeout: 20_000 })
    .toEqual([false, false]);
});

test("a job runs though a loader has brought esbuild in first, as tsx does", async () => {
  const user = folder('export default job("j", stage("one", () => 1));');
  const loader = ["--require", join(PACKAGE, "node_modules/esbuild")];
  const ended = await user.spawn([process.execPath, ...loader, BIN, "run", "job.ts"]).ended;
  expect(ended).toMatchObject({ code: 0, stdout: "1\n" });
});
