import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { encode } from "@jridgewell/sourcemap-codec";
import type { BuildOptions } from "esbuild";
import type { Mapped } from "./mapped.ts";

/**
 * Keeps every top-level name for a debugger to evaluate. esbuild drops those that nothing uses, and V8 those that no
 * function uses, unless one might `eval` them.
 */
export const KEEPING_NAMES = { treeShaking: false, footer: { js: '() => eval("");' } } as const satisfies BuildOptions;

/**
 * Code with its source map inside it, so that a debugger stops in the user's own files. The map is for the code as
 * `evaluate` runs it, below one line of prelude.
 */
export function withInlineMap({ code, sources, mappings }: Mapped, root: string, inputs: readonly string[]): Mapped {
  const files = sources.map((source) => resolve(root, source));
  const lowered = [[], ...mappings];
  const map = {
    version: 3,
    sources: files.map((file) => pathToFileURL(file).href),
    // Chrome reads no files.
    sourcesContent: files.map((file) => (inputs.includes(file) ? readFileSync(file, "utf8") : null)),
    names: [],
    mappings: encode(lowered.map((segments) => segments.map((segment) => segment.slice(0, 4) as typeof segment))),
  };
  const url = `data:application/json;base64,${Buffer.from(JSON.stringify(map)).toString("base64")}`;
  return { code: `${code}\n//# sourceMappingURL=${url}`, sources, mappings: lowered };
}
