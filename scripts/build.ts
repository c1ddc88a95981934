// Builds dist/. The code is CommonJS, which every loader can take, and each ES module entry only re-exports it, so a
// process that uses both kinds still has one copy of everything.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { build, type OutputFile, transform } from "esbuild";
import { packageRoot } from "../lib/bundle/paths.ts";
import { packageSources } from "../lib/bundle/sources.ts";
import { ASSETS, type Asset, buildAsset } from "../lib/cli/ui/assets.ts";
import tsconfig from "../tsconfig.json" with { type: "json" };

/** The file in dist/ that holds the hash of the sources it was built from. */
const STAMP = ".sources";

const { hash } = packageSources();
const dist = join(packageRoot, "dist");
const scratch = join(packageRoot, ".cache", `build-${randomUUID()}`);
/** Takes the place of dist/ once it is whole, so a build that fails or is killed leaves the last one usable. */
const draft = join(scratch, "dist");

/** The source of each entry point, by its name in dist/. */
const entries: Record<string, string> = Object.fromEntries(
  Object.entries(tsconfig.compilerOptions.paths).map(([name, [source]]) => [
    name.split("/")[1] ?? "index",
    source as string,
  ]),
);

function write(name: string, text: string, mode?: number): void {
  writeFileSync(join(draft, name), text, { mode });
}

async function runNode(...args: string[]): Promise<void> {
  await promisify(execFile)(process.execPath, args, { cwd: packageRoot });
}

/** esbuild splits only ES modules into shared and lazy chunks, so each chunk becomes CommonJS afterwards. */
async function writeChunk({ path, text }: OutputFile): Promise<void> {
  const { code } = await transform(text, {
    format: "cjs",
    platform: "node",
    // Jest cannot serve `import()`.
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__fileUrl" },
  });
  // Its first line must stay the first.
  if (basename(path) === "stepline.cjs") return write("stepline.cjs", code, 0o755);
  const url = code.includes("__fileUrl") ? ' var __fileUrl = require("node:url").pathToFileURL(__filename).href;' : "";
  write(basename(path), `"use strict";${url}\n${code}`);
}

function writeEntry(name: string, source: string, exported: readonly string[]): void {
  const types = `export * from "./types/${source.replace(/^\.\/(.*)\.ts$/, "$1.js")}";\n`;
  write(`${name}.mjs`, `import commonjs from "./${name}.cjs";\nexport const { ${exported.join(", ")} } = commonjs;\n`);
  write(`${name}.d.mts`, types);
  write(`${name}.d.cts`, types);
}

async function buildCode(): Promise<void> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: packageRoot,
    entryPoints: { ...entries, stepline: "bin/stepline.ts" },
    outdir: dist,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    splitting: true,
    packages: "external",
    platform: "node",
    target: "node20",
    format: "esm",
    write: false,
    metafile: true,
    logLevel: "warning",
  });
  await Promise.all(outputFiles.map(writeChunk));
  for (const [name, source] of Object.entries(entries)) {
    writeEntry(name, source, metafile.outputs[`dist/${name}.cjs`]?.exports ?? []);
  }
}

async function buildPage(): Promise<void> {
  mkdirSync(join(draft, "ui"));
  for (const name of Object.keys(ASSETS)) write(`ui/${name}`, await buildAsset(name as Asset));
}

async function buildDraft(): Promise<void> {
  mkdirSync(join(draft, "types"), { recursive: true });
  // Both kinds of module can import declarations that are CommonJS.
  write("types/package.json", '{ "type": "commonjs" }\n');
  write(STAMP, hash);
  await Promise.all([
    buildCode(),
    buildPage(),
    runNode("--import", "tsx", "scripts/build-runtime.ts", join(draft, "runtime")),
    runNode("node_modules/typescript/bin/tsc", "--project", "tsconfig.build.json", "--outDir", join(draft, "types")),
  ]);
}

// npm runs this script for every `npm pack`, and for every `npx stepline` in a checkout.
if (!existsSync(join(dist, STAMP)) || readFileSync(join(dist, STAMP), "utf8") !== hash) {
  try {
    await buildDraft();
    if (existsSync(dist)) renameSync(dist, join(scratch, "old"));
    renameSync(draft, dist);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
