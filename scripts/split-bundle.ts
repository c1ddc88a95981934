// Bundles a program into CommonJS files, so that what it takes with `import()` is parsed only when it is first used.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin, transform } from "esbuild";

const MAIN = "main";
const NAMESPACE = "part";

/**
 * esbuild makes a file of each set of modules that the same parts use, which would cut what every start needs into
 * dozens. If each part imports the main module, all that it imports is used by all, and stays together.
 */
function partsOnTopOf(contents: string, resolveDir: string): Plugin {
  return {
    name: "parts-on-top-of-main",
    setup(plugin): void {
      plugin.onResolve({ filter: new RegExp(`^${MAIN}$`) }, () => ({ path: MAIN, namespace: MAIN }));
      plugin.onLoad({ filter: /./, namespace: MAIN }, () => ({ contents, resolveDir }));
      plugin.onResolve({ filter: /./, namespace: "file" }, async ({ path, kind, resolveDir }) => {
        if (kind !== "dynamic-import") return undefined;
        const resolved = await plugin.resolve(path, { kind: "import-statement", resolveDir });
        if (resolved.external || resolved.errors.length > 0) return undefined;
        return { path: relative(plugin.initialOptions.absWorkingDir as string, resolved.path), namespace: NAMESPACE };
      });
      plugin.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path }) => ({
        contents: `import "${MAIN}"; export * from ${JSON.stringify(`./${path}`)};`,
        resolveDir,
      }));
    },
  };
}

/** The outputs that one leads to. esbuild also makes a file for each `import()` in code that it has dropped. */
function reachedFrom(entry: string, { outputs }: Metafile): Set<string> {
  const reached = new Set([entry]);
  for (const output of reached) {
    for (const { path, external } of outputs[output]?.imports ?? []) if (!external) reached.add(path);
  }
  return reached;
}

/** Writes the module with these `contents` as `outfile`, and its parts beside it. Gives the files that went into them. */
export async function splitBundle(contents: string, outfile: string, options: BuildOptions): Promise<string[]> {
  const root = options.absWorkingDir as string;
  const name = basename(outfile, ".js");
  const { outputFiles, metafile } = await build({
    ...options,
    entryPoints: { [name]: MAIN },
    chunkNames: `${name}-[name]-[hash]`,
    outdir: root,
    format: "esm",
    splitting: true,
    supported: {},
    write: false,
    metafile: true,
    plugins: [...(options.plugins ?? []), partsOnTopOf(contents, root)],
  });
  const reached = reachedFrom(basename(outfile), metafile);
  mkdirSync(dirname(outfile), { recursive: true });
  // esbuild splits only ES modules, so each file becomes CommonJS afterwards.
  const { format, target, minify, supported } = options;
  const written = outputFiles
    .filter(({ path }) => reached.has(basename(path)))
    .map(async ({ path, text }) => {
      const { code } = await transform(text, { format, target, minify, supported, banner: '"use strict";' });
      writeFileSync(join(dirname(outfile), basename(path)), code);
    });
  await Promise.all(written);
  const inputs = [...reached].flatMap((output) => Object.keys(metafile.outputs[output]?.inputs ?? {}));
  return inputs.filter((input) => !input.startsWith(`${NAMESPACE}:`));
}
