import { readFileSync } from "node:fs";
import { connect } from "stepline/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Folder } from "../cli/harness.ts";
import { eventually, STACK_SUFFIX } from "./deployed/support.ts";
import { cdkDeploy, clientConfig } from "./harness/index.ts";
import job from "./operated/job.ts";

const stack = `Operated${STACK_SUFFIX}`;
const SOURCE = readFileSync("test/localstack/operated/job.ts", "utf8");
// An id that a filter pattern cannot spell.
const ODD = 'a "b" \\ *';
// LocalStack's image ignores a function's log group. The host plugin puts that right.
const hasLogs = process.env.LOCALSTACK_MODE === "host";
let user: Folder;

const stepline = (command: string, ...args: string[]) => user.stepline(command, "job.ts", ...args, "--stack", stack);

beforeAll(async () => {
  user = new Folder({
    "job.ts": SOURCE,
    "edited.ts": SOURCE.replace("read.pipe(", 'stage("first", (n: unknown[]) => n).pipe(read, '),
  });
  await cdkDeploy({ app: "test/localstack/operated/app.ts", env: { STACK_SUFFIX } });
  const client = await connect(job, { stack, ...clientConfig() });
  await client.run([1, "XAU"], { runId: "a" });
  await client.run(["XAG"], { runId: ODD });
});
afterAll(() => user.remove());

test("status finds the stack's job, and the kind of its failures", async () => {
  const { stdout } = await user.stepline("status", "--stack", stack, "--json");
  expect(JSON.parse(stdout)).toMatchObject([
    { job: "operated", failed: 2, failures: [{ pattern: "Unknown currency *", runIds: [ODD, "a"] }] },
  ]);
});

test("get gives the whole input, and invoke has the stack's config", async () => {
  expect(JSON.parse((await stepline("get", "a", "parse", "--input")).stdout)).toEqual({
    note: "x".repeat(300),
    amount: "XAU",
  });
  expect(await stepline("invoke", "a", "parse", "--item", "0")).toMatchObject({ code: 0, stdout: "2\n" });
});

test.runIf(hasLogs)("logs come from CloudWatch Logs, and each run has only its own", async () => {
  const printed = async (runId: string) => (await stepline("logs", runId, "parse")).stdout.match(/parsing \w+/g);
  await eventually(async () => expect(await printed("a")).toEqual(["parsing 1", "parsing XAU"]));
  await eventually(async () => expect(await printed(ODD)).toEqual(["parsing XAG"]));
});

test("plan refuses an edit, and passes the code that is deployed", async () => {
  expect((await user.stepline("plan", "edited.ts", "--stack", stack)).code).toBe(1);
  expect(await stepline("plan")).toMatchObject({ code: 0, stdout: expect.stringContaining("2 runs would go on") });
});

test("resume takes every failed run, and a cursor then gives only the new lines", async () => {
  const client = await connect(job, { stack, ...clientConfig() });
  const { next } = await client.logLines("a");
  expect(await stepline("resume", "--status", "failed")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("2 succeeded"),
  });
  if (!hasLogs) return;
  await eventually(async () => {
    const { lines } = await client.logLines("a", { step: "parse", after: next });
    expect(lines.map(({ message, attempt }) => [message, attempt])).toEqual([["parsing XAU", 2]]);
  });
});
