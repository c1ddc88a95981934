import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** A folder and all folders above it, nearest first. */
export function ancestors(directory: string): string[] {
  const parent = dirname(directory);
  return parent === directory ? [directory] : [directory, ...ancestors(parent)];
}

/** The folder that a file's stack traces are relative to: the nearest one with a package.json, else the file's own. */
export function projectRoot(file: string): string {
  const directory = dirname(file);
  return ancestors(directory).find((candidate) => existsSync(join(candidate, "package.json"))) ?? directory;
}

const thisFile = fileURLToPath(import.meta.url);

/** Whether stepline is running from its TypeScript sources, and not from dist/. */
export const fromSource: boolean = thisFile.endsWith(".ts");

/** The folder of stepline's own package.json. */
export const packageRoot: string = projectRoot(thisFile);

/** The file that `stepline/client` stands for. */
export const clientEntry: string = join(packageRoot, fromSource ? "lib/client/index.ts" : "dist/client.js");
