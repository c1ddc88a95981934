import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folder } from "./folder.ts";
import { BIN, PRELUDE } from "./harness.ts";
import { storedCheckpoints } from "./stored.ts";

const FIRST = readFileSync(new URL("../../examples/first/job.ts", import.meta.url));
const ECHO = 'export default job("echo", stage("echo", (input: unknown) => input));';

test("the first pipeline gives 25, and its checkpoints are in the table", async () => {
  const user = folder(undefined, { "job.ts": FIRST });
  const { code, stdout, stderr } = await user.stepline("run", "job.ts", "--run-id", "r", "--json");
  const count = expect.any(Number);
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toEqual({
    runId: "r",
    status: "SUCCEEDED",
    output: 25,
    error: null,
    usage: {
      transitions: 9,
      historyEvents: count,
      invocations: 6,
      lambdaGbSeconds: count,
      storeRequests: 10,
      usd: count,
      approximate: ["lambdaGbSeconds", "usd"],
    },
  });
  expect(stderr).toMatch(/^finished combine/m);
  expect(stderr).not.toContain("Warning");
  expect((await storedCheckpoints(user, "r"))?.map(({ stage, value }) => [stage, value])).toEqual([
    ["combine", 25],
    ["double", 10],
    ["extract5", 5],
    ["triple", 15],
  ]);
  const shown = JSON.parse((await user.stepline("show", "job.ts", "r", "--json")).stdout);
  expect(shown).toEqual({ ...JSON.parse(stdout), steps: expect.any(Array) });
  expect((await user.stepline("run", "job.ts", "--run-id", "r")).stderr).toContain("had already succeeded");
  expect(user.read(".stepline/.gitignore")).toBe("*\n");
});

const orders = (limit: number) => `
const list = stage("list", (_: unknown, { config }) => { called("list"); return config.numbers; });
const check = stage("check", (n: number) => {
  if (n > ${limit}) throw new RangeError(n + " is too large");
  return n;
});
const sum = stage("sum", (all: number[]) => { called("sum"); return all.reduce((a, b) => a + b); });
export default job("orders", list.pipe(eachPar(1, check), sum));`;

test("fail, fix, resume with the printed command, and then --from", async () => {
  const user = folder(orders(5));
  const runId = "-it's $HOME";
  const where = ["--state-dir", "my state"];
  const options = [...where, "--config", '{"numbers": [1, 9, 2]}'];
  const failed = await user.stepline("run", "job.ts", `--run-id=${runId}`, ...options, "--json");
  expect(failed.code).toBe(1);
  expect(JSON.parse(failed.stdout)).toMatchObject({ status: "FAILED", output: null });
  expect(JSON.parse(failed.stdout).error).toEqual({
    name: "RangeError",
    message: "9 is too large",
    stage: "check",
    item: [1],
  });
  expect(failed.stderr).toMatch(/failed in "check", item 1\.\n.*\n {2}at job\.ts:4:\d+\n +4 \| if \(n > 5\) throw/);
  const listed = await user.stepline("runs", "job.ts", ...where, "--status", "failed");
  expect(listed.stdout).toMatch(/FAILED.*check\[1\]: 9 is too large/);

  user.write("job.ts", PRELUDE + orders(10));
  expect(await user.paste(failed.stderr.trimEnd().split("\n").at(-1) as string)).toMatchObject({
    code: 0,
    stdout: "12\n",
  });
  expect(user.calls()).toEqual(["list", "sum"]);

  expect((await user.stepline("resume", ...options, "--from", "sum", "--", "job.ts", runId)).stdout).toBe("12\n");
  expect(user.calls()).toEqual(["list", "sum", "sum"]);
  await user.stepline("show", ...where, "--html", "run.html", "--", "job.ts", runId);
  expect(user.read("run.html")).toMatch(/^<!doctype html>[\s\S]*check/i);
});

test("values that JSON lacks are readable, and exact under --json", async () => {
  const user = folder(`export default job("rich", stage("rich", (_: unknown, { processingDate }) =>
    ({ day: processingDate, big: 2n ** 64n, tags: new Set(["a"]), counts: new Map([["a", 1]]) })));`);
  const { stdout } = await user.stepline("run", "job.ts", "--run-id", "r", "--date", "2026-03-31");
  expect(JSON.parse(stdout)).toEqual({
    day: "2026-03-31T00:00:00.000Z",
    big: "18446744073709551616",
    tags: ["a"],
    counts: { a: 1 },
  });
  const exact = JSON.parse((await user.stepline("show", "job.ts", "r", "--json")).stdout);
  expect(exact.output.big).toEqual({ $stepline: ["bigint", "18446744073709551616"] });
});

test("logs go to stderr with control characters spelled out, and stdout holds only the result", async () => {
  const user = folder(`
console.log("loading");
export const tasks = { shout: (text: string) => { console.log("in the task"); return text.toUpperCase(); } };
const speak = stage("speak", (_: unknown, { log }) => {
  log.warn("\\x1b[2Jgone", { event: "finished" });
  console.log("plain\\rover");
  return "two\\nlines";
});
export default job("logs", speak.pipe(task<string, string>("shout")));`);
  const { stdout, stderr } = await user.stepline("run", "job.ts");
  expect(stdout).toBe("TWO\nLINES\n");
  expect(stderr).toContain('speak: warn \\u001b[2Jgone event="finished"');
  expect(stderr).toContain("speak: plain\\u000dover");
  expect(stderr).toContain("in the task");
  expect(stderr).not.toMatch(/(?!\n)\p{Cc}/u);
});

test("a live log line has the stage's fields, and not the ids of its step and item", async () => {
  const user = folder(`const say = stage("say", (n: number, { log }) => (log("said", { n }), n));
export default job("ids", eachPar(1, say.pipe(say)));`);
  const { stderr } = await user.stepline("run", "job.ts", "--input", "[7]");
  expect(stderr.match(/said.*/g)).toEqual(["said n=7", "said n=7"]);
});

test("--tasks fills a task from another file, and --job picks a job", async () => {
  const user = folder(`export const a = job("a", task("glue")); export const b = job("b", stage("b", () => "b"));`, {
    "fakes.ts": "export const tasks = { glue: (n: number) => n + 1 };",
  });
  expect((await user.stepline("run", "job.ts", "--job", "a", "--tasks", "fakes.ts", "--input", "1")).stdout).toBe(
    "2\n",
  );
});

test("--externals leaves a package where it is installed", async () => {
  const user = folder('import folder from "here"; export default job("j", stage("where", () => folder));', {
    "node_modules/here/index.js": "module.exports = __dirname;",
    "node_modules/here/package.json": '{ "name": "here" }',
  });
  const { stdout } = await user.stepline("run", "job.ts", "--externals", "here");
  expect(stdout.trim()).toBe(join(user.path, "node_modules/here"));
});

test("a stage that outlasts --stage-timeout fails, and its definition is named", async () => {
  const user = folder('\nexport default job("slow", stage("slow", () => until("never")));');
  const { code, stderr } = await user.stepline("run", "job.ts", "--stage-timeout", "1");
  expect(code).toBe(1);
  expect(stderr).toMatch(/failed in "slow"[\s\S]*defined at job\.ts:2:/);
});

test("input reads the same from UTF-16 with CRLF, and from standard input with a BOM", async () => {
  const text = '\ufeff{\r\n  "name": "Zoë"\r\n}\r\n';
  const user = folder(ECHO, { "in.json": Buffer.from(text, "utf16le") });
  const fromFile = await user.stepline("run", "job.ts", "--input", "@in.json");
  const fromPipe = await user.spawn([process.execPath, BIN, "run", "job.ts", "--input", "-"], text).ended;
  expect([JSON.parse(fromFile.stdout), JSON.parse(fromPipe.stdout)]).toEqual([{ name: "Zoë" }, { name: "Zoë" }]);
});

test("old bundles do not pile up", async () => {
  const chain = (count: number) =>
    `export default job("long", stage("first", () => 0).if(() => false).do(stage("s", () => 0).pipe(stage("t", () => 0))${Array.from(
      { length: count },
      (_, index) => `.pipe(stage("s${index}", () => ${index}))`,
    ).join("")}).else(stage("last", () => 1)));`;
  const user = folder(chain(40));
  const bundles = () => readdirSync(join(user.path, ".stepline/bundles")).length;
  expect((await user.stepline("run", "job.ts")).stdout).toBe("1\n");
  expect(bundles()).toBeGreaterThan(40);
  user.write("job.ts", PRELUDE + ECHO);
  expect((await user.stepline("run", "job.ts", "--input", "2")).stdout).toBe("2\n");
  expect(bundles()).toBeLessThanOrEqual(34);
});

test("asl, stages and graph describe a job and store nothing", async () => {
  const user = folder(undefined, { "job.ts": FIRST });
  const print = async (...args: string[]) => (await user.stepline(...args, "job.ts")).stdout;
  expect(JSON.parse(await print("asl"))).toMatchObject({
    QueryLanguage: "JSONata",
    States: { combine: { Type: "Task" } },
  });
  expect(await print("stages")).toMatch(/^combine +stage +\[number, number\] +number$/m);
  expect(await print("graph", "--no-types")).toMatch(/^flowchart LR/m);
  expect(await print("graph", "--no-types", "--format", "dot")).toMatch(/^digraph/);
  expect(await print("graph", "--format", "svg")).toMatch(/<svg[\s\S]*combine[\s\S]*<\/svg>/);
  expect(await print("runs", "--json")).toBe("[]\n");
  expect(readdirSync(user.path)).toEqual(["job.ts"]);
});
