import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { beforeAll, describe, expect, test } from "vitest";
import { packageRoot } from "../../lib/bundle/paths.ts";
import manifest from "../../package.json" with { type: "json" };
import { npx, pack, run, SCRATCH } from "./project.ts";

const { tarball, files } = await pack();
const entryPoints = Object.keys(manifest.exports)
  .filter((path) => path !== "./package.json")
  .map((path) => path.replace(".", "stepline"));

const read = (...path: string[]) => readFileSync(join(...path), "utf8");

describe("the tarball", () => {
  test("passes publint", async () => {
    expect(await npx(packageRoot, "publint", "run", tarball, "--strict")).toContain("All good");
  });

  test("passes arethetypeswrong", async () => {
    expect(await npx(packageRoot, "attw", tarball, "--no-definitely-typed")).toContain("No problems found");
  });

  test("holds built code, declarations and templates, and no sources, tests or maps", () => {
    const wanted = [
      /^(package\.json|README\.md|LICENSE)$/,
      /^templates\/init\//,
      /^dist\/[\w-]+\.(cjs|mjs|d\.cts|d\.mts)$/,
      /^dist\/runtime\/(.*\.c?js|LICENSES\.md)$/,
      /^dist\/ui\/page\.(css|js)$/,
      /^dist\/types\/(package\.json|.*\.d\.ts)$/,
    ];
    expect(files.filter((file) => !wanted.some((pattern) => pattern.test(file)))).toEqual([]);
    expect(files).toContain("LICENSE");
  });

  test("declares exactly the packages that its code and types import", async () => {
    const { metafile } = await build({
      absWorkingDir: packageRoot,
      entryPoints: files.filter((file) => /^dist\/(runtime\/tools\/)?[^/]+js$/.test(file)),
      bundle: true,
      external: ["*"],
      platform: "node",
      format: "esm",
      outdir: SCRATCH,
      entryNames: "[name]-[hash]",
      logLevel: "error",
      write: false,
      metafile: true,
    });
    const ofCode = Object.values(metafile.inputs).flatMap(({ imports }) => imports.map(({ path }) => path));
    const ofTypes = files
      .filter((file) => file.endsWith(".d.ts"))
      .flatMap((file) => [...read(packageRoot, file).matchAll(/^(?:import|export) .* from "(.+)";$/gm)])
      .map(([, path]) => path as string);
    const imported = [...ofCode, ...ofTypes]
      .filter((path) => !/^\.|^<runtime>$/.test(path) && !isBuiltin(path))
      .map((path) => path.split("/", path.startsWith("@") ? 2 : 1).join("/"));
    const declared = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
    expect([...new Set(imported)].sort()).toEqual(declared.sort());
  });
});

test.each(["package-lock.json", "bench/package-lock.json", "test/real-packages/package-lock.json"])(
  "%s names no registry",
  (file) => {
    expect(read(packageRoot, file)).not.toMatch(/"resolved": "http/);
  },
);

async function init(folder: string, ...options: string[]) {
  await run(packageRoot, process.execPath, manifest.bin.stepline, "init", folder, ...options);
  await run(folder, "npm", "install");
}

async function commonJsApp(folder: string) {
  cpSync(join(import.meta.dirname, "commonjs-app"), folder, { recursive: true });
  const commit = (await run(packageRoot, "git", "rev-parse", "HEAD")).trim();
  const tools = (["@types/node", "aws-cdk", "aws-cdk-lib", "constructs"] as const).map(
    (name) => `${name}@${manifest.devDependencies[name]}`,
  );
  await run(folder, "npm", "install", `git+${pathToFileURL(packageRoot)}#${commit}`, ...tools);
}

const INIT = { typescript: "7.", job: "job.ts", output: "3 orders, $24.96\n", passed: /1 passed/ };
const projects = [
  { name: "an ES module project from the tarball", create: (dir: string) => init(dir, "--from", tarball), ...INIT },
  { name: "an ES module project from the checkout", create: (dir: string) => init(dir), ...INIT },
  {
    name: "a CommonJS app with path aliases from a git URL",
    create: commonJsApp,
    typescript: "5.9.",
    job: "lib/jobs/orders.ts",
    output: "$16.50\n",
    passed: /pass 1/,
  },
];

describe.each(projects)("$name", ({ name, create, typescript, job, output, passed }) => {
  const folder = join(SCRATCH, name);
  beforeAll(() => create(folder), 600_000);

  test(`type checks with TypeScript ${typescript}x`, async () => {
    expect(await npx(folder, "tsc", "--version")).toContain(`Version ${typescript}`);
    // Projects skip the checking of libraries, which would hide a declaration of ours that this version cannot read.
    const imports = entryPoints.map((entry) => `import "${entry}";\n`).join("");
    writeFileSync(join(folder, "entry-points.ts"), imports);
    expect(await npx(folder, "tsc", "--noEmit", "--skipLibCheck", "false")).toBe("");
  });

  test("runs its job, and reads its stages' types", async () => {
    expect(await npx(folder, "stepline", "run", job)).toBe(output);
    expect(await npx(folder, "stepline", "stages", job)).toMatch(/price +stage +Order +number/);
  });

  test("passes its own test", async () => {
    expect(await run(folder, "npm", "test")).toMatch(passed);
  });

  test("synthesizes a state machine", async () => {
    await npx(folder, "cdk", "synth", "--no-notices", "--quiet");
    expect(read(folder, "cdk.out/Orders.template.json")).toContain("AWS::StepFunctions::StateMachine");
  });

  test("loads no other package with stepline, and one copy for import and require", async () => {
    const script = `import("stepline").then(({ stage }) =>
      console.log(JSON.stringify({ loaded: Object.keys(require.cache), same: stage === require("stepline").stage })))`;
    const { loaded, same } = JSON.parse(await run(folder, process.execPath, "--eval", script));
    const own = join(folder, "node_modules/stepline/dist");
    expect(loaded).toContain(join(own, "index.cjs"));
    expect(loaded.filter((file: string) => !file.startsWith(own))).toEqual([]);
    expect(same).toBe(true);
  });
});
