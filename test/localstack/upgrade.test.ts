// A stack that the first release deployed, and that today's code then deploys again. It needs the git history.
import { execFileSync } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { connect, type JobClient, type RunOutcome, type Started } from "stepline/client";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { packageRoot } from "../../lib/bundle/paths.ts";
import { folder } from "../cli/folder.ts";
import { STACK_SUFFIX, untilWaiting } from "./deployed/support.ts";
import { cdkDeploy, clientConfig } from "./harness/index.ts";
import { scratchFolder } from "./harness/scratch.ts";
import { billing, racing } from "./upgraded/job.ts";

const FIRST_RELEASE = "251608e";
const APP_FOLDER = "test/localstack/upgraded";
const stack = `Upgraded${STACK_SUFFIX}`;
const old = scratchFolder("release");
let client: JobClient;
let waiting: Started;
let failed: RunOutcome;

function checkOutFirstRelease() {
  const archive = join(old.path, "release.tar");
  execFileSync("git", ["archive", "--output", archive, FIRST_RELEASE], { cwd: packageRoot });
  execFileSync("tar", ["-xf", archive], { cwd: old.path });
  cpSync(join(packageRoot, APP_FOLDER), join(old.path, APP_FOLDER), { recursive: true });
  symlinkSync(join(packageRoot, "node_modules"), join(old.path, "node_modules"), "junction");
}

function deploy(root: string, RELEASE: string) {
  const env = { STACK: stack, RELEASE, TSX_TSCONFIG_PATH: join(root, "tsconfig.json") };
  return cdkDeploy({ app: join(root, APP_FOLDER, "app.ts"), env });
}

async function run(orders: number[]) {
  const started = await client.start(undefined);
  // The first release keeps no early reply.
  await vi.waitFor(() => client.reply(started.runId, "orders", orders), { timeout: 120_000, interval: 500 });
  return client.wait(started);
}

const formatOf = async ({ runId }: { runId: string }) => (await client.target.runs.get(runId))?.format;

beforeAll(async () => {
  checkOutFirstRelease();
  await deploy(old.path, "old");
  client = await connect(billing, { stack, ...clientConfig() });
  waiting = await client.start(undefined);
  await untilWaiting(waiting.executionArn);
  failed = await run([1, 2, 13, 4]);
  await deploy(packageRoot, "new");
}, 900_000);
afterAll(() => old.remove());

test("a run that failed on the first release resumes with its finished items and its idempotency key", async () => {
  expect([failed.error?.item, await formatOf(failed)]).toEqual([[2], 1]);
  expect((await client.resume(failed.runId)).output).toMatchObject([
    { order: 1, release: "old" },
    { order: 2, release: "old" },
    { order: 13, release: "new", idempotencyKey: failed.error?.message },
    { order: 4, release: "new" },
  ]);
});

test("a run that waits through the upgrade takes today's reply, and finishes on the first release", async () => {
  await client.reply(waiting.runId, "orders", [5]);
  expect((await client.wait(waiting)).output).toMatchObject([{ order: 5, release: "old" }]);
  expect(await formatOf(waiting)).toBe(1);
});

test("the first release refuses to touch a run of today's", async () => {
  const started = await client.start(undefined);
  const { JobClient: OldClient } = await import(join(old.path, "lib/client/index.ts"));
  const oldClient = new OldClient(billing, client.target);
  await expect(oldClient.reply(started.runId, "orders", [1])).rejects.toThrow("Upgrade stepline");
  await expect(oldClient.stop(started.runId)).rejects.toThrow("Upgrade stepline");
  await client.reply(started.runId, "orders", [6]);
  expect((await client.wait(started)).output).toMatchObject([{ order: 6, release: "new" }]);
});

test("the command line says once that a resume waits for an earlier call", async () => {
  const user = folder();
  const { runId } = await (await connect(racing, { stack, ...clientConfig() })).run(undefined);
  const file = join(packageRoot, APP_FOLDER, "job.ts");
  const { stdout, stderr } = await user.stepline("resume", file, runId, "--job", "racing", "--stack", stack);
  expect(JSON.parse(stdout)).toEqual([1, 2]);
  expect(stderr.match(/^.*may still be running.*$/gm)).toEqual([
    expect.stringMatching(/^waiting +An earlier .* "slow"/),
  ]);
});
