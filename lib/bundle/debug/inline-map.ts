import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { encode } from "@jridgewell/sourcemap-codec";
import type { Mapped } from "../compile/mapped.ts";

/** Code with its source map inside it, so that a debugger stops in the user's own files. */
export function withInlineMap({ code, sources, mappings }: Mapped, root: string, inputs: readonly string[]): Mapped {
  const files = sources.map((source) => resolve(root, source));
  const map = {
    version: 3,
    sources: files.map((file) => pathToFileURL(file).href),
    // Chrome reads no files.
    sourcesContent: files.map((file) => (inputs.includes(file) ? readFileSync(file, "utf8") : null)),
    names: [],
    mappings: encode(mappings.map((segments) => segments.map((segment) => segment.slice(0, 4) as typeof segment))),
  };
  const url = `data:application/json;base64,${Buffer.from(JSON.stringify(map)).toString("base64")}`;
  return { code: `${code}\n//# sourceMappingURL=${url}`, sources, mappings };
}
