import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { type BundleOptions, bundleJob, type FunctionBundle, loadJobs } from "../../lib/bundle/index.ts";
import { type Job, namedSteps } from "../../lib/pipeline/job.ts";

export function write(root: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
}

/** A user's project in a new folder, which is removed after the test. */
export function project(files: Record<string, string>) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "stepline bundle ")));
  onTestFinished(() => rmSync(root, { recursive: true }));
  write(root, { "package.json": '{ "type": "module" }', ...files });
  return root;
}

/** The files of an installed package, CommonJS unless its manifest says otherwise. */
export function installed(name: string, code: string, manifest: object = {}) {
  return {
    [`node_modules/${name}/package.json`]: JSON.stringify({ name, main: "index.js", ...manifest }),
    [`node_modules/${name}/index.js`]: code,
  };
}

export async function jobIn(root: string, file = "job.ts") {
  return (await loadJobs(join(root, file))).jobs[0] as Job;
}

/** Every function of a project's job, by stage name, and "control". */
export async function bundle(root: string, file = "job.ts", options: Partial<BundleOptions> = {}) {
  const job = await jobIn(root, file);
  const names = [...namedSteps(job.pipeline.node).keys()];
  const functions = [...names.map((name) => ({ kind: "stage" as const, name })), { kind: "control" as const }];
  const bundles = bundleJob({ job, functions, outDir: join(root, "out"), ...options });
  return Object.fromEntries([...names, "control"].map((name, index) => [name, bundles[index] as FunctionBundle]));
}

export function textOf({ directory }: FunctionBundle) {
  return readdirSync(directory)
    .map((file) => readFileSync(join(directory, file), "utf8"))
    .join("\n");
}

const CALL_STEP = `
  const [directory, name, input] = process.argv.slice(1);
  require(directory + "/index.js");
  const exported = require(directory + "/job.js");
  const job = [exported, ...Object.values(exported)].find((value) => value?.kind === "stepline.job");
  const find = (node) => (node.name === name ? node : node.children?.map(find).find(Boolean));
  (async () => find(job.pipeline.node).fn(JSON.parse(input), {}))().then(
    (output) => console.log(JSON.stringify({ output })),
    (error) => console.log(JSON.stringify({ error: error.message, stack: error.stack })),
  );`;

/** Loads a function in a new process, as Lambda does, and calls the body that it holds for a step. */
export function call({ directory, environment }: FunctionBundle, name: string, input: unknown = null, env = {}) {
  const args = ["--no-experimental-require-module", "-e", CALL_STEP, directory, name, JSON.stringify(input)];
  const printed = execFileSync(process.execPath, args, { env: { ...process.env, ...environment, ...env } });
  return JSON.parse(String(printed));
}
