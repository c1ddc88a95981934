import { createRequire } from "node:module";
import type * as Esbuild from "esbuild";

let buildsInChildProcesses = false;

/** For a few builds, a child process each is quicker than starting esbuild's worker thread. */
export function buildInChildProcesses(): void {
  buildsInChildProcesses = process.env.ESBUILD_WORKER_THREADS === undefined;
  // A child's output must fit.
  process.env.ESBUILD_MAX_BUFFER ??= String(2 ** 30);
}

/** Loads esbuild on first use. Importing it as a module would also scan its source for exports, which is slow. */
export function esbuild(): typeof Esbuild {
  // Set only while it loads: a copy that was loaded before, as by tsx, waits for ever for a worker that sees this.
  if (buildsInChildProcesses) process.env.ESBUILD_WORKER_THREADS = "0";
  try {
    return createRequire(import.meta.url)("esbuild");
  } finally {
    if (buildsInChildProcesses) delete process.env.ESBUILD_WORKER_THREADS;
  }
}
