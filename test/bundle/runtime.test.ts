import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { bundle, call, project, textOf } from "./project.ts";

const JOB = `import { createRequire } from "node:module";
  import { basename } from "node:path";
  import { job, StageError, stage } from "stepline";
  const loaded = stage("loaded", () => Object.keys(createRequire(import.meta.url).cache).map((file) => basename(file)));
  export default job("j", loaded.pipe(stage("name", () => StageError.name)));`;

it("a cold start loads one part of the runtime, with no AWS client but DynamoDB's and no credential provider", async () => {
  const { loaded } = await bundle(project({ "job.ts": JOB }));
  const files = call(loaded, "loaded").output;
  expect(files).toEqual([
    "call.cjs",
    "index.js",
    "stepline-runtime.js",
    expect.stringMatching(/^stepline-runtime-/),
    "job.js",
  ]);
  const runtime = readFileSync(join(loaded.directory, files[3]), "utf8");
  expect(runtime).toContain("DynamoDB_20120810");
  expect(runtime).not.toMatch(/AmazonS3|AWSStepFunctions|sso_start_url|AWS_CONTAINER_CREDENTIALS/);
  // A static import of lists, relays or the check of a resume would add 10 to 70 KB to every cold start.
  expect(runtime.length).toBeLessThan(350_000);
});

it("a deployed function holds none of the embedded cloud's hooks", async () => {
  const { name } = await bundle(project({ "job.ts": JOB }));
  expect(textOf(name)).toContain("STEPLINE_TABLE");
  expect(textOf(name)).not.toMatch(/STEPLINE_(ENDPOINT|ACCESS_KEY)|BroadcastChannel|askTable|\bprobe\b|"stub"/);
});

it("the runtime's errors keep their class names", async () => {
  const { name } = await bundle(project({ "job.ts": JOB }));
  expect(call(name, "name").output).toBe("StageError");
});
