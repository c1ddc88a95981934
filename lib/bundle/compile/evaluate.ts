import { createRequire } from "node:module";
import { relative } from "node:path";
import { compileFunction } from "node:vm";
import type { Metafile } from "esbuild";
import * as stepline from "../../pipeline/index.ts";
import { isJob, type Job } from "../../pipeline/job.ts";
import { preludeOf } from "../esbuild.ts";
import { WHOLE_MODULE } from "../lambda/layout.ts";
import { type Import, moduleLocator } from "../lambda/modules.ts";
import { projectRoot } from "../paths.ts";
import { toolFile } from "../runtime.ts";
import { MODULE_AT } from "./locations.ts";

/** A module's exports by name. */
export type Exports = Readonly<Record<string, unknown>>;

/** The bundled code of one of the user's modules. */
export interface Bundled {
  readonly file: string;
  readonly code: string;
  readonly metafile: Metafile;
  /** What stack traces call it. */
  readonly shownAs: string;
  /** Whether it has a prelude of its own, from which its lines count, as for a debugger. @default false */
  readonly hasPrelude?: boolean;
}

/** Node's `import()`. */
export const importModule: Import = (...args) =>
  createRequire(import.meta.url)(toolFile("import")).importModule(...args);

/** Runs bundled code in this process, on this copy of stepline. `load` stands in for Node's `require`. */
export function evaluate(
  { file, code, metafile, shownAs, hasPrelude }: Bundled,
  load: (specifier: string) => unknown,
): Exports {
  const root = projectRoot(file);
  const module = { exports: {} };
  const require = (specifier: string): unknown => (specifier === "stepline" ? stepline : load(specifier));
  const moduleAt: ReturnType<typeof moduleLocator> = moduleLocator(root, (specifier, options) =>
    importModule(moduleAt(relative(root, file)).resolve(specifier), options),
  );
  const scope = {
    module,
    exports: module.exports,
    require,
    [MODULE_AT]: moduleAt,
  };
  const body = hasPrelude ? code : `${preludeOf(code, metafile)}\n${code.replace(/^#!.*/, "")}`;
  compileFunction(body, Object.keys(scope), { filename: shownAs, lineOffset: hasPrelude ? 0 : -1 })(
    ...Object.values(scope),
  );
  return isJob(module.exports) ? { [WHOLE_MODULE]: module.exports } : { ...module.exports };
}

/** The jobs among a module's exports, each with its export's name. */
export function jobsAmong(exports: Exports): [string, Job][] {
  return Object.entries(exports).filter((entry): entry is [string, Job] => isJob(entry[1]));
}
