import { readdirSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { faults } from "../../../lib/local/cloud/index.ts";
import { deployCode, isRunning, start, temporaryFolder } from "./harness.ts";

test("a sandbox is reused, logs by line, and stays pinned to its code", async () => {
  const lines: string[] = [];
  const { cloud } = await start({ onLog: (name, line) => lines.push(`${name}: ${line}`) });
  const directory = temporaryFolder();
  const deploy = (code: string) => {
    writeFileSync(join(directory, "index.js"), code);
    return cloud.deployFunction({ name: "fn", directory, environment: { STEP: "2" } });
  };
  const first = deploy(`let total = 0;
    exports.handler = async (event, context) => {
      console.log("a\\nb"); process.stderr.write(Buffer.from("é"));
      return [event, (total += Number(process.env.STEP)), context.getRemainingTimeInMillis() > 0];
    };`);
  const second = deploy("exports.handler = async () => {};");
  expect(await cloud.invoke(first, "x")).toEqual(["x", 2, true]);
  expect(lines).toEqual(["fn: a", "fn: b", "fn: é"]);
  expect(await cloud.invoke(first, null)).toEqual([null, 4, true]);
  expect(await cloud.invoke(second, {})).toBeNull();
});

test.each([
  ["TypeError", "exports.handler = async () => null.x"],
  ["Error", "exports.handler = async () => { throw new (class Unnamed extends Error {})() }"],
  ["string", "exports.handler = async () => { throw 'text' }"],
  ["Sandbox.Timedout", "exports.handler = async () => { for (;;); }"],
  ["Sandbox.Timedout", "exports.handler = async () => require('crypto').pbkdf2Sync('a', 'b', 2e9, 64, 'sha512')"],
  ["Runtime.ExitError", "exports.handler = async () => process.exit(0)"],
  ["Runtime.ExitError", "exports.handler = () => new Promise(() => process.kill(process.pid, 'SIGKILL'))"],
  ["Runtime.UnhandledPromiseRejection", "exports.handler = () => new Promise(() => { Promise.reject(new Error()) })"],
  ["Runtime.ImportModuleError", "require('./missing.js')"],
  ["Runtime.UserCodeSyntaxError", "exports.handler = ("],
  ["Runtime.HandlerNotFound", ""],
  ["Function.ResponseSizeTooLarge", "exports.handler = async () => 'x'.repeat(7e6)"],
])("%s is reported as Lambda reports it, each time", async (name, code) => {
  const { cloud } = await start();
  const arn = deployCode(cloud, code, name === "Sandbox.Timedout" ? 100 : undefined);
  const failure = { error: name, cause: expect.stringContaining(`{"errorType":"${name}","errorMessage":`) };
  await expect(cloud.invoke(arn, {})).rejects.toMatchObject(failure);
  await expect(cloud.invoke(arn, {})).rejects.toMatchObject(failure);
});

test("a function whose process cannot start fails each invocation with the reason", async () => {
  const { cloud } = await start();
  const directory = temporaryFolder();
  writeFileSync(join(directory, "index.js"), "exports.handler = async () => {};");
  const arn = cloud.deployFunction({ name: "fn", directory, environment: { TEXT: "\0" } });
  const failure = { error: "Runtime.ExitError", cause: expect.stringMatching(/could not start.*null bytes/) };
  await Promise.all([1, 2].map(() => expect(cloud.invoke(arn, {})).rejects.toMatchObject(failure)));
});

test("a stack trace points at the source line", async () => {
  const { cloud } = await start();
  const directory = temporaryFolder();
  const source = join(directory, "source.ts");
  writeFileSync(source, "type A = 1;\n\nexport async function handler() {\n  throw new Error('no');\n}\n");
  buildSync({
    entryPoints: [source],
    outfile: join(directory, "index.js"),
    format: "cjs",
    minify: true,
    sourcemap: true,
  });
  await expect(cloud.invoke(cloud.deployFunction({ name: "fn", directory }), {})).rejects.toThrow("source.ts:4:");
});

test("100 invocations run at the same time", async () => {
  const { cloud } = await start();
  const arn = deployCode(
    cloud,
    `const fs = require("node:fs");
    exports.handler = async (file) => {
      fs.appendFileSync(file, "x");
      while (fs.statSync(file).size < 100) await new Promise((resolve) => setTimeout(resolve, 100));
      return process.pid;
    };`,
  );
  const file = join(temporaryFolder(), "arrivals");
  expect(new Set(await Promise.all(Array.from({ length: 100 }, () => cloud.invoke(arn, file)))).size).toBe(100);
});

test("invocations that block their sandboxes still run at the same time", async () => {
  const { cloud } = await start();
  const arn = deployCode(
    cloud,
    `const fs = require("node:fs");
    exports.handler = async ({ file, count }) => {
      fs.appendFileSync(file, "x");
      while (fs.statSync(file).size < count) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
      return process.pid;
    };`,
  );
  const event = { file: join(temporaryFolder(), "arrivals"), count: 2 * availableParallelism() + 1 };
  const pids = await Promise.all(Array.from({ length: event.count }, () => cloud.invoke(arn, event)));
  expect(new Set(pids).size).toBe(event.count);
});

test("dates in a sandbox follow the virtual clock", async () => {
  const { cloud } = await start({ virtualTime: true, now: new Date("2040-01-01") });
  const arn = deployCode(
    cloud,
    `exports.handler = async () => [new Date(), new Date(Date.now()), new Date(0)]
      .map((date) => structuredClone(date) instanceof Date && date.toISOString().slice(0, 10));`,
  );
  await cloud.clock.sleep(86_400_000);
  expect(await cloud.invoke(arn, {})).toEqual(["2040-01-02", "2040-01-02", "1970-01-01"]);
});

test("the invoke hook can fail a call and leave it running, which drain waits for", async () => {
  const { cloud } = await start({
    intercept: {
      async invoke(_name, _payload, proceed) {
        proceed();
        throw faults.timeout();
      },
    },
  });
  let hasFinished = false;
  const arn = cloud.deployHandler("slow", async () => {
    await cloud.clock.sleep(30);
    hasFinished = true;
  });
  await expect(cloud.invoke(arn, {})).rejects.toMatchObject({ error: "Sandbox.Timedout" });
  expect(hasFinished).toBe(false);
  await cloud.drain();
  expect(hasFinished).toBe(true);
});

test("a cached script runs as its text does, under its own file name", async () => {
  const stateDir = temporaryFolder();
  const codeCacheDir = join(stateDir, "code-cache");
  const { cloud } = await start({ stateDir });
  const callSite = async (name: string) => {
    const directory = temporaryFolder();
    writeFileSync(join(directory, "index.js"), "exports.handler = require('./large.js');");
    writeFileSync(
      join(directory, "large.js"),
      `module.exports = () => [new Error().stack, __filename];\n// ${"x".repeat(100_000)}`,
    );
    const arn = cloud.deployFunction({ name, directory });
    writeFileSync(join(directory, "large.js"), "edited after the deploy");
    const [stack, file] = await cloud.invoke(arn, {});
    expect(stack).toContain(`${file}:1:25`);
  };
  await callSite("first");
  await expect.poll(() => readdirSync(codeCacheDir)).toEqual([expect.stringMatching(/\.v8$/)]);
  await callSite("second");
});

test("an entry may be an ES module, but CommonJS cannot require one", async () => {
  const { cloud } = await start();
  const directory = temporaryFolder();
  const invoke = (type: string, code: string) => {
    writeFileSync(join(directory, "package.json"), JSON.stringify({ type }));
    writeFileSync(join(directory, "index.js"), code);
    return cloud.invoke(cloud.deployFunction({ name: "fn", directory, memoryMb: 256 }), {});
  };
  writeFileSync(join(directory, "plain.mjs"), "export const handler = (_, context) => context.memoryLimitInMB;");
  expect(await invoke("module", "export const { handler } = await import('./plain.mjs');")).toBe("256");
  await expect(invoke("commonjs", "module.exports = require('./plain.mjs');")).rejects.toThrow(
    "require() of ES Module",
  );
});

test("of many functions, only a few stay running", async () => {
  const { cloud } = await start();
  const directory = temporaryFolder();
  writeFileSync(join(directory, "index.js"), "exports.handler = async () => process.pid;");
  const arns = Array.from({ length: 21 }, (_, index) => cloud.deployFunction({ name: `fn${index}`, directory }));
  cloud.prewarm(arns);
  const pids = [];
  for (const arn of arns.slice(0, 3)) pids.push(await cloud.invoke(arn, {}));
  await expect.poll(() => Promise.all(pids.map(isRunning))).toEqual([false, false, false]);
  // One that is used again stays warm.
  expect(await cloud.invoke(arns[0], {})).toBe(await cloud.invoke(arns[0], {}));
});
