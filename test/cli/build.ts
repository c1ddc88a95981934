// Builds a private copy of the package, so that these tests neither need dist/ nor race with whatever rebuilds it.
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digest, publishDirectory } from "../../lib/bundle/files.ts";
import { packageRoot } from "../../lib/bundle/paths.ts";

const FOLDERS = ["bin", "lib", "lambdas", "scripts", "templates"];
const FILES = ["package.json", "package-lock.json", "tsconfig.json", "tsconfig.build.json"];
const CACHE = join(packageRoot, ".cache/cli");
const STALE_MS = 3_600_000;

function build(draft: string, sources: string[]) {
  for (const file of sources) cpSync(join(packageRoot, file), join(draft, file));
  symlinkSync(join(packageRoot, "node_modules"), join(draft, "node_modules"), "junction");
  // Type errors are for `npm run typecheck` to report.
  const config = JSON.parse(readFileSync(join(draft, "tsconfig.build.json"), "utf8"));
  config.compilerOptions.noCheck = true;
  writeFileSync(join(draft, "tsconfig.build.json"), JSON.stringify(config));
  execFileSync(process.execPath, ["--import", "tsx", "scripts/build.ts"], { cwd: draft, stdio: "pipe" });
}

/** The folder of a built package with today's sources. */
export function builtPackage() {
  const sources = FOLDERS.flatMap((folder) =>
    readdirSync(join(packageRoot, folder), { recursive: true }).map((file) => join(folder, String(file))),
  )
    .filter((file) => statSync(join(packageRoot, file)).isFile())
    .concat(FILES)
    .sort();
  const name = digest(...sources.flatMap((file) => [file, readFileSync(join(packageRoot, file))])).slice(0, 16);
  publishDirectory(join(CACHE, name), (draft) => build(draft, sources));
  for (const other of readdirSync(CACHE).filter((other) => other !== name)) {
    const written = statSync(join(CACHE, other), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - written > STALE_MS) rmSync(join(CACHE, other), { recursive: true, force: true });
  }
  return join(CACHE, name);
}
