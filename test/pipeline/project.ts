import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The repository's compiler settings, under which "stepline" is its source. */
export const TSCONFIG = JSON.stringify({ extends: join(ROOT, "tsconfig.json"), include: ["."] });

/** A temporary ES module project that holds these files and sees the repository's packages. */
export function createProject(files: Record<string, string>) {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "stepline-")));
  symlinkSync(join(ROOT, "node_modules"), join(directory, "node_modules"), "junction");
  for (const [name, text] of Object.entries({ "package.json": '{ "type": "module" }', ...files })) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
  const node = (...args: string[]) => {
    const { stdout, stderr, status } = spawnSync(process.execPath, args, { cwd: directory, encoding: "utf8" });
    return { printed: (stdout + stderr).trim(), status };
  };
  return {
    directory,
    node,
    compile: () => node(join(ROOT, "node_modules/typescript/bin/tsc"), "--pretty", "false"),
    remove: () => rmSync(directory, { recursive: true }),
  };
}
