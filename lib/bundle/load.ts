import { randomUUID } from "node:crypto";
import { url as debuggerUrl } from "node:inspector";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import type { Job } from "../pipeline/job.ts";
import { fallbackFolders } from "./compile/compile.ts";
import { refuseDecoratorMetadata } from "./compile/decorators.ts";
import { type Bundled, type Exports, evaluate, importModule, jobsAmong } from "./compile/evaluate.ts";
import { withLocations } from "./compile/locations.ts";
import { type Mapped, outputOf } from "./compile/mapped.ts";
import {
  COMMON_OPTIONS,
  DEPLOY_TIME_PACKAGES,
  explainFailure,
  OWN_CODE_OPTIONS,
  refuseDeployTimeImports,
} from "./esbuild.ts";
import { type FindOrigin, rewriteFrames } from "./lambda/stack-traces.ts";
import { esbuild } from "./load-esbuild.ts";
import { isEsModule, packageOf } from "./packages.ts";
import { clientEntry, existingFile, projectRoot } from "./paths.ts";

/** A user's module, loaded in this process. */
export interface LoadedModule {
  readonly exports: Exports;
  /** The jobs among the exports, each once. */
  readonly jobs: readonly Job[];
  /** The absolute paths of the user's files that went into it, to watch for changes. */
  readonly inputs: readonly string[];
}

const FACADE = "facade";

/** The file that `require` would load, which is preferred because Jest cannot require an ES module. */
function requirable({ path, importer }: OnResolveArgs, imported: string): string {
  try {
    return createRequire(importer).resolve(path);
  } catch {
    return imported;
  }
}

async function resolvePackage(build: PluginBuild, request: OnResolveArgs): Promise<OnResolveResult | undefined> {
  if (request.namespace === FACADE) return { path: request.path, external: true };
  if (request.pluginData || request.kind === "entry-point") return undefined;
  const { path, kind, importer, resolveDir } = request;
  const found =
    path === "stepline/client"
      ? clientEntry
      : (await build.resolve(path, { kind, importer, resolveDir, pluginData: true })).path;
  if (!packageOf(found)) return found === clientEntry ? { path: found } : undefined;
  return isEsModule(found) ? { path: requirable(request, found), namespace: FACADE } : { path: found, external: true };
}

/** Leaves installed packages to Node, which loads each once however often the job is reloaded, native addons too. */
const installedPackages: Plugin = {
  name: "installed-packages",
  setup(build): void {
    build.onResolve({ filter: /^[^.]/ }, (request) => resolvePackage(build, request));
    // Without a facade, esbuild would take a required ES module for CommonJS, and the whole of it for its default.
    build.onLoad({ filter: /./, namespace: FACADE }, ({ path }) => ({
      contents: `export * from ${JSON.stringify(path)}; export { default } from ${JSON.stringify(path)};`,
    }));
  },
};

function originsIn({ sources, mappings }: Mapped, root: string): FindOrigin {
  return (generatedLine, generatedColumn) => {
    const [, source, line = 0, column = 0] =
      mappings[generatedLine - 1]?.findLast(([at]) => at < generatedColumn) ?? [];
    return source === undefined ? undefined : `${resolve(root, sources[source] as string)}:${line + 1}:${column + 1}`;
  };
}

/** Runs bundled code. `require` cannot wait for a package's top-level await, so that is imported and the code run again. */
async function evaluateWaiting(bundled: Bundled, imported = new Map<string, unknown>()): Promise<Exports> {
  const require = createRequire(bundled.file);
  let lastRequired = "";
  try {
    return evaluate(bundled, (file) => {
      lastRequired = file;
      return imported.get(file) ?? require(file);
    });
  } catch (error) {
    if ((error as NodeJS.ErrnoException)?.code !== "ERR_REQUIRE_ASYNC_MODULE" || imported.has(lastRequired))
      throw error;
    const namespace = await importModule(pathToFileURL(lastRequired).href);
    return evaluateWaiting(bundled, imported.set(lastRequired, { ...(namespace as object), __esModule: true }));
  }
}

/**
 * Loads a TypeScript or JavaScript module in this process, afresh on each call and on this process's copy of stepline.
 * A missing file, a syntax error or an unresolved import is a `UsageError`; what the module itself throws is passed on.
 */
export async function loadJobs(file: string): Promise<LoadedModule> {
  const path = existingFile(file);
  const root = projectRoot(path);
  const debug = debuggerUrl() === undefined ? undefined : await import("./debug/index.ts");
  const built = await esbuild()
    .build({
      ...COMMON_OPTIONS,
      ...OWN_CODE_OPTIONS,
      absWorkingDir: root,
      entryPoints: [path],
      outfile: join(root, "job.js"),
      external: ["stepline", ...DEPLOY_TIME_PACKAGES],
      nodePaths: fallbackFolders(),
      // Without this, esbuild picks builds that are meant for bundlers, and that Node cannot load.
      conditions: [],
      // Node runs every import, whatever a package.json says of side effects.
      ignoreAnnotations: true,
      // A debugger may ask for a name that nothing uses.
      treeShaking: !debug,
      plugins: debug ? [installedPackages, debug.listingImports] : [installedPackages],
    })
    .catch((failure: unknown) => Promise.reject(explainFailure(failure, root)));
  refuseDeployTimeImports(built.metafile, root);
  const located = withLocations(outputOf(built));
  refuseDecoratorMetadata(located, root);
  const inputs = Object.keys(built.metafile.inputs)
    .filter((input) => !input.startsWith(`${FACADE}:`))
    .map((input) => resolve(root, input));
  const mapped = debug ? debug.withInlineMap(debug.withOwnNames(located, built), root, inputs) : located;
  // Jobs from an earlier load may still be about, and their lines are those of the earlier text.
  const shownAs = `${path}.${randomUUID()}`;
  rewriteFrames(shownAs, originsIn(mapped, root));
  const exports = await evaluateWaiting({
    file: path,
    code: mapped.code,
    metafile: built.metafile,
    shownAs,
    hasPrelude: debug !== undefined,
  });
  return {
    exports,
    jobs: [...new Set(jobsAmong(exports).map(([, job]) => job))],
    inputs,
  };
}
