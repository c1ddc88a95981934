import { copyFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Job } from "../pipeline/job.ts";
import { findJobEntry, type JobEntry } from "./entry.ts";
import { buildNow } from "./esbuild.ts";
import { digest, publishDirectory } from "./files.ts";
import { projectRoot } from "./paths.ts";
import { RUNTIME_FILE, runtimeOf } from "./runtime.ts";

/** One Lambda function of a job: that of a stage or callback, the control function, or the trigger function. */
export type FunctionRequest = (
  | { readonly kind: "stage"; readonly name: string }
  | { readonly kind: "control" | "trigger" }
) & {
  /** Packages that this function finds at run time, in a layer for example, besides the job's `externals`. */
  readonly externals?: readonly string[];
};

/** What to bundle, and where to. */
export interface BundleOptions {
  readonly job: Job;
  /** The file that exports the job, or what `findJobEntry` gave. @default the file that calls `job()` */
  readonly entry?: string | JobEntry;
  readonly functions: readonly FunctionRequest[];
  /** Gets a folder per function, named after its hash, and a cache. Processes may share it, and reuse makes it fast. */
  readonly outDir: string;
  /** Packages to leave out of every function. @default none */
  readonly externals?: readonly string[];
}

/** A function's code: a CommonJS folder whose handler is "index.handler". */
export interface FunctionBundle {
  readonly directory: string;
  /** A hash of the folder's content. */
  readonly hash: string;
  /** Variables that the function must be given, for its stack traces to show the user's lines. */
  readonly environment: Readonly<Record<string, string>>;
}

/** Bundles a job's functions, and returns them in the order of `functions`. */
export function bundleJob({ job, entry, functions, outDir, externals = [] }: BundleOptions): FunctionBundle[] {
  const { file } = typeof entry === "object" ? entry : findJobEntry(job, entry);
  const external = ["stepline", ...externals, ...functions.flatMap((f) => f.externals ?? [])];
  const code = buildNow(projectRoot(file), {
    entryPoints: [file],
    external,
    define: { "import.meta.url": "__url" },
    banner: { js: 'var __url = require("node:url").pathToFileURL(__filename).href;' },
  }).outputFiles[0]?.text.replace(/require\("stepline"\)/g, `require("./${RUNTIME_FILE}").stepline`) as string;
  const index = `exports.handler = require("./${RUNTIME_FILE}").createHandler(Object.values(require("./job.js")).find((j) => j?.kind === "stepline.job" && j.name === ${JSON.stringify(job.name)}));`;
  return functions.map(({ kind }) => {
    const runtime = runtimeOf(kind === "trigger" ? "trigger" : "handler");
    const hash = digest(runtime.hash, code, index);
    const directory = resolve(outDir, hash);
    publishDirectory(directory, (draft) => {
      for (const name of runtime.files) copyFileSync(join(runtime.directory, name), join(draft, name));
      writeFileSync(join(draft, "job.js"), code);
      writeFileSync(join(draft, "index.js"), index);
      writeFileSync(join(draft, "package.json"), '{"type":"commonjs"}');
    });
    return { directory, hash, environment: {} };
  });
}
