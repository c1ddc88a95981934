import { createRequire } from "node:module";
import { relative, resolve } from "node:path";
import type * as Esbuild from "esbuild";
import { UsageError } from "../pipeline/errors.ts";

/** Loads esbuild on first use. Importing it as a module would also scan its source for exports, which is slow. */
export function esbuild(): typeof Esbuild {
  return createRequire(import.meta.url)("esbuild");
}

/** What every build of a user's code has in common. */
export const COMMON_OPTIONS = {
  bundle: true,
  write: false,
  metafile: true,
  platform: "node",
  target: "node20",
  format: "cjs",
  keepNames: true,
  logLevel: "silent",
} as const satisfies Esbuild.BuildOptions;

const REMEDIES: readonly (readonly [RegExp, string])[] = [
  [/^Top-level await.*/, "A job's modules cannot use top-level await. Move the await into a stage."],
  [/^Could not resolve .*/, "$&. Check the path, or install the package."],
  [
    /^No loader is configured for ".node" files.*/,
    "A native addon cannot be bundled. List its package in `externals`.",
  ],
];

function describeMessage({ text, location }: Esbuild.Message, root: string): string {
  const explained = REMEDIES.reduce((message, [pattern, remedy]) => message.replace(pattern, remedy), text);
  if (!location) return explained;
  return `${relative(".", resolve(root, location.file))}:${location.line}:${location.column + 1}: ${explained}`;
}

/** Turns the failure of a build in `root` into a UsageError that names each file and line. */
export function explainFailure(failure: unknown, root: string): unknown {
  const { errors } = failure as Partial<Esbuild.BuildFailure>;
  return errors ? new UsageError(errors.map((message) => describeMessage(message, root)).join("\n")) : failure;
}

/** Builds in memory, synchronously. */
export function buildNow(
  root: string,
  options: Esbuild.BuildOptions,
): Esbuild.BuildResult<{ write: false; metafile: true }> {
  try {
    return esbuild().buildSync({ ...COMMON_OPTIONS, ...options, absWorkingDir: root, write: false, metafile: true });
  } catch (failure) {
    throw explainFailure(failure, root);
  }
}
