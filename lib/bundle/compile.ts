import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { decode, type SourceMapMappings } from "@jridgewell/sourcemap-codec";
import type { BuildOptions } from "esbuild";
import {
  type Built,
  buildNow,
  DEPLOY_TIME_PACKAGES,
  dropsBareImport,
  outputOf,
  preludeOf,
  refuseDeployTimeImports,
} from "./esbuild.ts";
import { installedIn, moduleFolders, packageOf } from "./packages.ts";
import { packageRoot, projectRoot } from "./paths.ts";

/** The user's own modules as one CommonJS text, which `require`s every installed package by its resolved path. */
export interface Compiled {
  readonly root: string;
  readonly code: string;
  readonly prelude: string;
  /** The source files, relative to `root`. */
  readonly sources: readonly string[];
  readonly mappings: SourceMapMappings;
  /** Whether the job's file is an ES module, whose exports are known without running it. */
  readonly isModule: boolean;
  /** The specifiers that the user's code passes to `require` itself. */
  readonly required: ReadonlySet<string>;
}

/** The user's source from the start of the statement at a line of the compiled code (from 1), if it can be read. */
export function sourceFrom({ root, sources, mappings }: Compiled, compiledLine: number): string | undefined {
  const [, source, line, column] = mappings[compiledLine - 1]?.[0] ?? [];
  const file = source === undefined ? undefined : resolve(root, sources[source] as string);
  if (!file || !existsSync(file)) return undefined;
  return readFileSync(file, "utf8").split("\n").slice(line).join("\n").slice(column);
}

/** Where packages are looked for after the user's own folders, so that the AWS clients we depend on are found. */
export function fallbackFolders(): string[] {
  return moduleFolders(packageRoot);
}

function buildOwnCode(file: string, root: string, externals: readonly string[], folders: ReadonlySet<string>): Built {
  const packages = [...folders].flatMap(installedIn).map((directory) => join(directory, "*"));
  const options: BuildOptions = {
    entryPoints: [file],
    outfile: join(root, "job.js"),
    external: ["stepline", ...DEPLOY_TIME_PACKAGES, ...externals, ...packages],
    nodePaths: fallbackFolders(),
    sourcemap: "external",
    sourcesContent: false,
    legalComments: "none",
  };
  let built = buildNow(root, options);
  if (dropsBareImport(built)) built = buildNow(root, { ...options, ignoreAnnotations: true });
  const inputs = Object.keys(built.metafile.inputs).map((input) => resolve(root, input));
  if (!inputs.some(packageOf)) return built;
  // A workspace package has installed packages of its own.
  const more = new Set([...folders, ...inputs.filter((input) => !packageOf(input)).flatMap(moduleFolders)]);
  return more.size > folders.size ? buildOwnCode(file, root, externals, more) : built;
}

/** Compiles the user's own code once for all of a job's functions. Installed packages are resolved but not read. */
export function compile(file: string, externals: readonly string[]): Compiled {
  const root = projectRoot(file);
  const built = buildOwnCode(file, root, externals, new Set([...moduleFolders(dirname(file)), ...fallbackFolders()]));
  const { inputs, outputs } = built.metafile;
  refuseDeployTimeImports(built.metafile, root);
  const { map, code } = outputOf(built);
  const { sources, mappings } = JSON.parse(map);
  const imports = Object.values(inputs).flatMap((input) => input.imports);
  return {
    root,
    code,
    prelude: preludeOf(code, built.metafile),
    sources: sources.map(decodeURIComponent),
    mappings: decode(mappings),
    isModule: inputs[outputs["job.js"]?.entryPoint ?? ""]?.format !== "cjs",
    required: new Set(imports.filter(({ kind }) => kind === "require-call").map(({ path }) => path)),
  };
}
