import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { esbuild } from "../../bundle/load-esbuild.ts";
import { fromSource, packageRoot } from "../../bundle/paths.ts";

/** The files that the browser loads, and their types. */
export const ASSETS = { "page.js": "text/javascript", "page.css": "text/css" } as const;

export type Asset = keyof typeof ASSETS;

/** Bundles one of the browser's files from its source. The package's build keeps the result in dist/ui. */
export async function buildAsset(name: Asset): Promise<string> {
  const { outputFiles } = await esbuild().build({
    entryPoints: [join(packageRoot, "lib/cli/ui/browser", name.replace(/js$/, "ts"))],
    bundle: true,
    format: "esm",
    minify: true,
    banner: { js: "/*! Includes Turbo, under the MIT licence. */" },
    write: false,
  });
  return outputFiles[0]?.text as string;
}

/** The text of one of the browser's files. */
export function readAsset(name: Asset): Promise<string> {
  return fromSource ? buildAsset(name) : readFile(join(packageRoot, "dist/ui", name), "utf8");
}
