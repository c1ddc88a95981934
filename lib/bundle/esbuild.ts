import { resolve } from "node:path";
import type * as Esbuild from "esbuild";
import { UsageError } from "../pipeline/errors.ts";
import { LOCATION_DEFINES } from "./compile/locations.ts";
import { esbuild } from "./load-esbuild.ts";
import { matchesPackage } from "./packages.ts";
import { shownPath } from "./paths.ts";

/** What every build of a user's code has in common. */
export const COMMON_OPTIONS = {
  bundle: true,
  write: false,
  metafile: true,
  platform: "node",
  target: "node20",
  format: "cjs",
  keepNames: true,
  // Unlike `import()`, `require` finds the packages of a Lambda layer.
  supported: { "dynamic-import": false },
  logLevel: "silent",
} as const satisfies Esbuild.BuildOptions;

/** What every build of the user's own modules has in common. `outfile` must be in the project's folder. */
export const OWN_CODE_OPTIONS = {
  define: LOCATION_DEFINES,
  sourcemap: "external",
  sourcesContent: false,
} as const satisfies Esbuild.BuildOptions;

/** What to put before the user's bundled code. Modules are strict, but older CommonJS may rely on not being so. */
export function preludeOf(code: string, { inputs }: Esbuild.Metafile): string {
  const strict = code.startsWith('"use strict"') || Object.values(inputs).every(({ format }) => format !== "cjs");
  return strict ? '"use strict";' : "";
}

/** What describes or tests a deployment, and so does not belong in one. */
export const DEPLOY_TIME_PACKAGES: readonly string[] = [
  "aws-cdk-lib",
  "stepline/cdk",
  "stepline/testing",
  "stepline/inspect",
];

/** Refuses a build in `root` that imports one of `DEPLOY_TIME_PACKAGES`, which it must have left external. */
export function refuseDeployTimeImports({ inputs }: Esbuild.Metafile, root: string): void {
  for (const [file, { imports }] of Object.entries(inputs)) {
    const found = imports.find(({ path, external }) => external && matchesPackage(path, DEPLOY_TIME_PACKAGES));
    if (!found) continue;
    throw new UsageError(
      `${shownPath(resolve(root, file))} imports "${found.path}", but a job's modules are loaded inside its Lambdas. ` +
        "Export the job from a module of its own, and import that from the CDK app or the test. " +
        "Pass names and ARNs to the job as config, and use `import type` for types.",
    );
  }
}

const REMEDIES: readonly (readonly [RegExp, string])[] = [
  [/^Top-level await.*/, "A job's modules cannot use top-level await. Move the await into a stage."],
  [/^Could not resolve .*/, "$&. Check the path, or install the package."],
  [
    /^No loader is configured for ".node" files.*/,
    "An addon of your own cannot be imported. Load it with `createRequire(import.meta.url)`.",
  ],
];

function describeMessage({ text, location }: Esbuild.Message, root: string): string {
  const explained = REMEDIES.reduce((message, [pattern, remedy]) => message.replace(pattern, remedy), text);
  if (!location) return explained;
  return `${shownPath(resolve(root, location.file))}:${location.line}:${location.column + 1}: ${explained}`;
}

/** Code that esbuild could not build. */
export class BuildFailure extends UsageError {
  /** The files at fault. */
  readonly files: readonly string[];

  constructor(message: string, files: readonly string[] = []) {
    super(message);
    this.files = files;
  }
}

/** Turns the failure of a build in `root` into a `BuildFailure` that names each file and line. */
export function explainFailure(failure: unknown, root: string): unknown {
  const { errors } = failure as Partial<Esbuild.BuildFailure>;
  if (!errors) return failure;
  const files = errors.flatMap(({ location }) => (location ? [resolve(root, location.file)] : []));
  return new BuildFailure(errors.map((message) => describeMessage(message, root)).join("\n"), files);
}

/** The files of a build, in memory, and what went into them. */
export type Built = Esbuild.BuildResult<{ write: false; metafile: true }>;

/** Whether a build left out an `import "./x"` because a package.json says `"sideEffects": false`. Node would run it. */
export function dropsBareImport({ warnings }: Built): boolean {
  return warnings.some(({ id }) => id === "ignored-bare-import");
}

/** Builds in memory, synchronously. */
export function buildNow(root: string, options: Esbuild.BuildOptions): Built {
  try {
    return esbuild().buildSync({ ...COMMON_OPTIONS, ...options, absWorkingDir: root, write: false, metafile: true });
  } catch (failure) {
    throw explainFailure(failure, root);
  }
}
