import { readdirSync } from "node:fs";
import getPort from "get-port";
import { expect, test } from "vitest";
import { folder } from "./folder.ts";
import { BIN } from "./harness.ts";

const ONE = 'stage("one", () => 1)';
const jobOf = (pipeline: string, options = "{}") => `\nexport default job("j", ${pipeline}, ${options});`;
const SCHEMA = '{ input: { "~standard": { validate: () => ({ issues: [{ path: ["day"], message: "Required" }] }) } } }';

async function expectRefusal(user: ReturnType<typeof folder>, args: string[], message: RegExp) {
  const before = readdirSync(user.path);
  const { code, stdout, stderr } = await user.stepline(...args);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect({ code, stdout, files: readdirSync(user.path) }).toEqual({ code: 2, stdout: "", files: before });
}

test.for<[string, string, RegExp]>([
  ["no job", "export const n = 1;", /job\.ts exports no job/],
  ["a syntax error", "\nconst = 1;", /job\.ts:2:7: Expected identifier/],
  ["duplicate names", jobOf(`${ONE}.pipe(\n${ONE})`), /named "one": at .*job\.ts:2:.* and at .*job\.ts:3:/],
  ["eachPar(0)", jobOf(`eachPar(0, ${ONE})`), /job\.ts:2:\d+: .*eachPar.*at least 1/],
  ["maxAttempts: 0", jobOf(`${ONE}.withRetry({ maxAttempts: 0 })`), /maxAttempts.*at least 1/],
  ["an error while loading", '\nthrow new TypeError("no key");', /job\.ts:2:7: TypeError: no key/],
  ["a rejection while loading", `${jobOf(ONE)} Promise.reject(new Error("late"));`, /job\.ts:2:\d+: Error: late/],
  ["an unfilled task", jobOf('task("glue")'), /Task "glue" is not filled/],
  ["input that fails the schema", jobOf(ONE, SCHEMA), /\$\.day: Required/],
  ["several jobs", `${jobOf(ONE)} export const k = job("k", ${ONE});`, /several jobs.*--job/],
])("a file with %s is refused", ([, source, message]) => expectRefusal(folder(source), ["run", "job.ts"], message));

test.for<[string, RegExp]>([
  ["run job.ts --input {a:1}", /--input is not valid JSON at line 1, column 2/],
  ["run job.ts --input [9007199254740993]", /column 2: 9007199254740993 would be rounded/],
  ['run job.ts --config {"a":1,"a":2}', /"a" comes twice/],
  ["run job.ts --input @latin1.json", /not UTF-8 text, at line 2/],
  ["run job.ts --input @missing.json", /no such file/],
  ["run job.ts --input latin1.json", /--input @latin1\.json/],
  ["run job.ts --date 2026-02-30", /Give a real date/],
  ["run job.ts --date 2026-02-03T10:00", /with its offset/],
  ["run job.ts --run-id=", /A run id is/],
  ["run job.ts --state-dir job.ts", /Cannot keep runs in job\.ts/],
  ["run job.ts --stack Prod --skip-waits", /cannot be used with/],
  ["run job.ts --jsno", /Did you mean --json/],
  ["run missing.ts", /There is no file missing\.ts/],
  ["rnu job.ts", /Did you mean run/],
  ["resume job.ts r --from onr", /Did you mean "one"/],
  ["resume job.ts r", /There is no run "r"/],
  ["show job.ts r", /There is no run "r"/],
  ["logs job.ts r --round -1", /Give the round's number/],
  ["stop job.ts r", /There is no run "r"/],
  ["plan job.ts --state-dir nope", /There is no folder nope/],
  ["plan job.ts --state-dir job.ts", /There is no folder job\.ts/],
  ["runs job.ts --state-dir nope", /There is no folder nope/],
  ["status --state-dir nope", /There is no folder nope/],
  ["show job.ts r --state-dir nope", /There is no folder nope/],
  ["resume job.ts --status failed --state-dir nope", /There is no folder nope/],
  ["repair job.ts --status succeeded --dry-run --state-dir nope", /There is no folder nope/],
  ["reply job.ts r one --input 1", /has no callback "one"/],
  ["runs job.ts --status done", /one of QUEUED, RUNNING/],
  ["init --from stepline", /There is no .*stepline to install/],
])("stepline %s is refused", ([line, message]) => {
  const user = folder(jobOf(ONE), { "latin1.json": Buffer.from('[\n"Zoë"]', "latin1") });
  return expectRefusal(user, line.split(" "), message);
});

test("an endpoint where nothing answers gets one sentence with the remedy", async () => {
  const url = `http://127.0.0.1:${await getPort()}`;
  const user = folder(jobOf(ONE));
  for (const command of ["run", "runs"]) {
    const words = ["env", `AWS_ENDPOINT_URL=${url}`, process.execPath, BIN, command, "job.ts", "--stack", "Prod"];
    const { code, stderr } = await user.spawn(words).ended;
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^error: Nothing answers at [^\n]*\n$/)]);
  }
  expect(user.has(".stepline")).toBe(false);
});

test("the help has an example for each command", async () => {
  const { code, stdout } = await folder().stepline("--help");
  const commands = [...stdout.matchAll(/^ {2}([a-z][\w-]*) /gm)]
    .map(([, name]) => name)
    .filter((name) => name !== "help");
  expect(code).toBe(0);
  expect(commands).toContain("resume");
  for (const name of commands) expect(stdout).toContain(`$ stepline ${name} `);
});
