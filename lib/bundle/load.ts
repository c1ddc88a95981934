import { randomUUID } from "node:crypto";
import { readFileSync, realpathSync, statSync } from "node:fs";
import { createRequire, SourceMap } from "node:module";
import { dirname, extname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { compileFunction, constants } from "node:vm";
import type { Loader, Plugin } from "esbuild";
import { UsageError } from "../pipeline/errors.ts";
import * as stepline from "../pipeline/index.ts";
import { isJob, type Job } from "../pipeline/job.ts";
import { COMMON_OPTIONS, esbuild, explainFailure } from "./esbuild.ts";
import { rewriteFrames } from "./lambda/stack-traces.ts";

/** A user's module, loaded in this process. */
export interface LoadedModule {
  readonly exports: Readonly<Record<string, unknown>>;
  /** The jobs among the exports, each once. */
  readonly jobs: readonly Job[];
  /** The absolute paths of the user's files that went into it, to watch for changes. */
  readonly inputs: readonly string[];
}

export async function loadJobs(file: string): Promise<LoadedModule> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new UsageError(`There is no file ${file}.`);
  const path = realpathSync(file);
  const root = dirname(path);
  const outfile = `${path}.loaded`;
  const result = await esbuild()
    .build({
      ...COMMON_OPTIONS,
      absWorkingDir: root,
      entryPoints: [path],
      outfile,
      external: ["stepline"],
      packages: "external",
      sourcemap: "external",
      define: { "import.meta.url": JSON.stringify(pathToFileURL(path).href) },
    })
    .catch((e) => {
      throw explainFailure(e, root);
    });
  const map = new SourceMap(JSON.parse(result.outputFiles[0]!.text));
  const name = `${path}.${randomUUID()}`;
  rewriteFrames(name, (line, column) => {
    const e = map.findEntry(line - 1, column - 1) as any;
    return e.originalSource && `${resolve(root, e.originalSource)}:${e.originalLine + 1}:${e.originalColumn + 1}`;
  });
  const module = { exports: {} };
  const require = createRequire(path);
  compileFunction(result.outputFiles[1]!.text, ["module", "exports", "require", "__dirname"], { filename: name })(
    module,
    module.exports,
    (id: string) => (id === "stepline" ? stepline : require(id)),
    root,
  );
  return {
    exports: module.exports,
    jobs: [...new Set(Object.values(module.exports).filter(isJob))],
    inputs: Object.keys(result.metafile.inputs).map((i) => resolve(root, i)),
  };
}
