import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { getTsconfig, type TsConfigJsonResolved } from "get-tsconfig";
import type { API, Program } from "typescript/async";

// Resolves whatever a bundler would run, whichever TypeScript the project's own settings were written for.
const PERMISSIVE = {
  target: "esnext",
  module: "preserve",
  moduleResolution: "bundler",
  allowJs: true,
  allowImportingTsExtensions: true,
  resolveJsonModule: true,
  noEmit: true,
  // Otherwise `string | undefined` would print as `string`.
  strictNullChecks: true,
};

// The CLI also runs files of a project that has not installed stepline.
const THIS_COPY = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../pipeline/index" : "./types/lib/pipeline/index", import.meta.url),
);

/** TypeScript 7 has no `baseUrl`, so it is folded into `paths`. */
function aliases({ compilerOptions }: TsConfigJsonResolved, directory: string): Record<string, string[]> | undefined {
  if (!compilerOptions?.baseUrl) return undefined;
  const base = resolve(directory, compilerOptions.baseUrl);
  const entries = Object.entries({ "*": ["*"], ...compilerOptions.paths });
  return Object.fromEntries(entries.map(([alias, targets]) => [alias, targets.map((to) => resolve(base, to))]));
}

/** The tsconfig.json that governs a file, if there is one. */
export function configPathOf(file: string): string | undefined {
  return getTsconfig(dirname(file))?.path;
}

/** A program of just these files, what they import and the project's ambient declarations. */
export async function openProgram(api: API, files: readonly string[], configPath?: string): Promise<Program> {
  const directory = dirname(configPath ?? (files[0] as string));
  const own = configPath ? getTsconfig(configPath)?.config : undefined;
  const paths = own && aliases(own, directory);
  // Before TypeScript 6, every installed @types package was visible unless `types` said otherwise.
  const compilerOptions = { ...PERMISSIVE, types: own?.compilerOptions?.types ?? ["*"], ...(paths && { paths }) };
  const { options, fileNames } = await api.parseJsonConfigFileContent(
    configPath ? { extends: configPath, compilerOptions } : { files, compilerOptions },
    { configFileName: resolve(directory, "tsconfig.stepline.json") },
  );
  const ambient = fileNames.filter((name) => /\.d\.[cm]?ts$/.test(name));
  return await api.createProgram([...files, ...ambient], {
    ...options,
    paths: { stepline: [THIS_COPY], ...options.paths },
  });
}
