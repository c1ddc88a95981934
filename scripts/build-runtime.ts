// Bundles the code that runs in every Lambda into the folder given as the argument: one subfolder per kind of function.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { RUNTIME_FILE } from "../lib/bundle/lambda/layout.ts";
import { packageRoot } from "../lib/bundle/paths.ts";
import type { RuntimeKind } from "../lib/bundle/runtime.ts";

const FACTORIES: Record<RuntimeKind, string> = { handler: "createHandler", trigger: "createTriggerHandler" };

const options: BuildOptions = {
  absWorkingDir: packageRoot,
  bundle: true,
  platform: "node",
  target: "node20",
  format: "cjs",
  mainFields: ["module", "main"],
  conditions: ["module"],
  minify: true,
  keepNames: true,
  supported: { "dynamic-import": false },
  logLevel: "warning",
};

/** Leaves every client but DynamoDB's to a file of its own, which is parsed only when it is first used. */
function separateClients(found: Set<string>): Plugin {
  return {
    name: "separate-clients",
    setup(plugin): void {
      plugin.onResolve({ filter: /^@aws-sdk\/client-/ }, ({ path }) => {
        const client = path.slice("@aws-sdk/".length);
        if (client === "client-dynamodb") return undefined;
        found.add(client);
        return { path: `./${client}.js`, external: true, sideEffects: false };
      });
    },
  };
}

async function buildRuntime(kind: string, factory: string, directory: string): Promise<void> {
  const clients = new Set<string>();
  const contents = `
    export * as stepline from "./lib/pipeline/index.ts";
    export { traceUserCode } from "./lib/bundle/lambda/trace.ts";
    export { ${factory} as createHandler } from "./lambdas/${kind}.ts";`;
  await build({
    ...options,
    stdin: { contents, resolveDir: packageRoot },
    outfile: join(directory, RUNTIME_FILE),
    plugins: [separateClients(clients)],
  });
  const entryPoints = [...clients].map((client) => ({ in: `@aws-sdk/${client}`, out: client }));
  await build({ ...options, entryPoints, outdir: directory });
}

await Promise.all(
  Object.entries(FACTORIES)
    .filter(([kind]) => existsSync(join(packageRoot, `lambdas/${kind}.ts`)))
    .map(([kind, factory]) => buildRuntime(kind, factory, join(process.argv[2] as string, kind))),
);
