// Bundles the code that runs in every Lambda into the folder given as the argument: one subfolder per kind of function.
// Beside them go the bootstrap, which runs functions on the embedded cloud, and the programs that bundling starts.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { RUNTIME_FILE } from "../lib/bundle/lambda/layout.ts";
import { packageOf } from "../lib/bundle/packages.ts";
import { packageRoot } from "../lib/bundle/paths.ts";
import type { RuntimeKind } from "../lib/bundle/runtime.ts";
import { splitBundle } from "./split-bundle.ts";

const FACTORIES: Record<RuntimeKind, string> = { handler: "createHandler", trigger: "createTriggerHandler" };

const options: BuildOptions = {
  absWorkingDir: packageRoot,
  bundle: true,
  platform: "node",
  target: "node20",
  format: "cjs",
  mainFields: ["module", "main"],
  alias: { "@aws-sdk/credential-provider-node": "./lib/store/no-credential-chain.ts" },
  minify: true,
  supported: { "dynamic-import": false },
  logLevel: "warning",
};

/**
 * Leaves each module of lib/store/sdk/ to a bundle of its own. If they shared the SDK's core with DynamoDB's client, the
 * 50 KB of it that only they use would be in every cold start.
 */
function separateClients(found: Map<string, string>): Plugin {
  return {
    name: "separate-clients",
    setup(plugin): void {
      plugin.onResolve({ filter: /\/sdk\/[\w-]+\.ts$/ }, ({ path, resolveDir }) => {
        const name = `aws-${basename(path, ".ts")}`;
        found.set(name, join(resolveDir, path));
        return { path: `./${name}.js`, external: true, sideEffects: false };
      });
    },
  };
}

async function buildRuntime(kind: string, factory: string, directory: string): Promise<string[]> {
  const clients = new Map<string, string>();
  const contents = `
    export * as stepline from "./lib/pipeline/index.ts";
    export * from "./lib/store/embedding.ts";
    export { traceUserCode } from "./lib/bundle/lambda/trace.ts";
    export { moduleLocator } from "./lib/bundle/lambda/modules.ts";
    export { ${factory} as createHandler } from "./lambdas/${kind}.ts";`;
  const plugins = [separateClients(clients)];
  const inputs = await splitBundle(contents, join(directory, RUNTIME_FILE), { ...options, plugins });
  const { metafile } = await build({
    ...options,
    entryPoints: Object.fromEntries(clients),
    outdir: directory,
    metafile: true,
  });
  return [...inputs, ...Object.keys(metafile.inputs)];
}

/** The licences of the packages that some files come from, each text once. */
function licencesOf(inputs: readonly string[]): string {
  const packagesByText = new Map<string, string[]>();
  for (const directory of new Set(inputs.flatMap((file) => packageOf(join(packageRoot, file))?.directory ?? []))) {
    const { name, license } = JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
    const file = readdirSync(directory).find((entry) => /^licen[cs]e/i.test(entry));
    const text = file ? readFileSync(join(directory, file), "utf8") : `Licensed under ${license}.`;
    packagesByText.set(text, [...(packagesByText.get(text) ?? []), name]);
  }
  return [...packagesByText].map(([text, names]) => `## ${names.sort().join(", ")}\n\n${text}\n`).join("\n");
}

const outDir = process.argv[2] as string;
const inputs = await Promise.all(
  Object.entries(FACTORIES).map(([kind, factory]) => buildRuntime(kind, factory, join(outDir, kind))),
);
await build({
  ...options,
  entryPoints: { bootstrap: "lib/local/bootstrap/main.ts" },
  outdir: outDir,
  outExtension: { ".js": ".cjs" },
  minify: false,
  supported: {},
});
await build({
  ...options,
  entryPoints: ["lib/bundle/tools/*.ts"],
  outdir: join(outDir, "tools"),
  outExtension: { ".js": ".cjs" },
  packages: "external",
  minify: false,
  supported: {},
  banner: { js: 'var __fileUrl = require("node:url").pathToFileURL(__filename).href;' },
  define: { "import.meta.url": "__fileUrl" },
});
writeFileSync(join(outDir, "LICENSES.md"), `# Packages bundled in these files\n\n${licencesOf(inputs.flat())}`);
