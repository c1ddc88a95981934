import { createRequire } from "node:module";
import { dirname } from "node:path";
import { compileFunction } from "node:vm";
import type { Metafile } from "esbuild";
import * as stepline from "../pipeline/index.ts";
import { isJob, type Job } from "../pipeline/job.ts";
import { preludeOf } from "./esbuild.ts";

/** The export name of a job that is a CommonJS module's whole `module.exports`. */
export const WHOLE_MODULE = "module.exports";

/** A module's exports by name. */
export type Exports = Readonly<Record<string, unknown>>;

/** Runs the bundled code of `file` in this process, on this copy of stepline. Stack traces call it `shownAs`. */
export function evaluate(code: string, metafile: Metafile, file: string, shownAs: string): Exports {
  const module = { exports: {} };
  const nodeRequire = createRequire(file);
  const require = Object.assign((id: string) => (id === "stepline" ? stepline : nodeRequire(id)), nodeRequire);
  const scope = { module, exports: module.exports, require, __filename: file, __dirname: dirname(file) };
  const body = `${preludeOf(code, metafile)}\n${code.replace(/^#!.*/, "")}`;
  compileFunction(body, Object.keys(scope), { filename: shownAs, lineOffset: -1 })(...Object.values(scope));
  return isJob(module.exports) ? { [WHOLE_MODULE]: module.exports } : { ...module.exports };
}

/** The jobs among a module's exports, each with its export's name. */
export function jobsAmong(exports: Exports): [string, Job][] {
  return Object.entries(exports).filter((entry): entry is [string, Job] => isJob(entry[1]));
}
