import { writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { BuildOptions } from "esbuild";
import { type Cache, decidingPaths } from "../cache.ts";
import { fallbackFolders } from "../compile/compile.ts";
import { type Built, buildNow, DEPLOY_TIME_PACKAGES, refuseDeployTimeImports } from "../esbuild.ts";
import { inScratchFolder } from "../files.ts";
import { RUNTIME, RUNTIME_FILE } from "../lambda/layout.ts";
import { esbuild } from "../load-esbuild.ts";
import { manifestOf, moduleFolders, packageOf } from "../packages.ts";
import { clientEntry } from "../paths.ts";

/** One import of an installed package by the user's code. */
export interface Dependency {
  /** An absolute path, or a package that only some other function has as an external. */
  readonly target: string;
  /** A `require`, or an import that finds `default` as Node does or by the `__esModule` flag. */
  readonly form: "require" | "node" | "flag";
  /** The exports that are used, if they are known. */
  readonly names?: readonly string[];
  /** Exports that hold those same `names` again. */
  readonly aliases?: readonly string[];
  /** Whether it may load as soon as any dependency is asked for. */
  readonly eager: boolean;
}

/** Where a function's packages come from, and where what is made of them is kept. */
export interface PackageContext {
  readonly root: string;
  readonly externals: readonly string[];
  readonly cache: Cache;
}

/** A build of some dependencies. */
export interface DependencyBuild extends Built {
  /** The path of each of the metafile's inputs that is not a module of ours. */
  readonly files: ReadonlyMap<string, string>;
}

type Sources = Readonly<Record<string, string>>;

const AWS_PACKAGE = /^@(aws|aws-sdk|aws-crypto|smithy)\/|^(tslib|bowser)$/;
const ENTRY = "entry.js";
// A package's data file is imported `with { type: "text" }`, which the compiled `require` of it no longer says.
const TEXT_FILES = [".csv", ".tsv", ".sql", ".md", ".html", ".xml", ".yaml", ".yml"];

/** One line that gives the bundle the `import.meta` of its own file, for packages of TypeScript, which cannot ship. */
const IMPORT_META =
  "var __importMeta = { dirname: __dirname, filename: __filename, " +
  'get url() { return require("node:url").pathToFileURL(__filename).href; } };';

/** An expression for what is used of the namespace `all`, which lets esbuild drop the rest. */
function usedPartOf({ names, aliases = [] }: Pick<Dependency, "names" | "aliases">): string {
  if (!names) return "all";
  const getter = (name: string, value: string): string => `get ${JSON.stringify(name)}() { return ${value}; }`;
  const getters = names.map((name) => getter(name, `all[${JSON.stringify(name)}]`));
  return `{ ${[...getters, ...aliases.map((alias) => getter(alias, "this"))].join(", ")} }`;
}

function deniesSideEffects(file: string): boolean {
  const installed = packageOf(file);
  return installed !== undefined && manifestOf(installed.directory).sideEffects === false;
}

/** The modules to bundle for a set: an entry, and for each import a facade that names only what is used. */
function sourcesOf(dependencies: readonly Dependency[]): Sources {
  const sources: Record<string, string> = {
    "package.json": "{}",
    "stepline.js": `module.exports = ${RUNTIME}.stepline;`,
  };
  const imports: string[] = [];
  const loaders = dependencies.map(({ target, form, eager, ...used }, index) => {
    // Naming an AWS client's folder, not its CommonJS file, leaves the choice of build to `mainFields`.
    const path = JSON.stringify(target.replace(/([\\/]@aws-sdk[\\/][^\\/]+)[\\/]dist-cjs[\\/]index\.js$/, "$1"));
    if (form === "require") return `() => require(${path})`;
    const facade = `./${index}.${form === "node" ? "mjs" : "js"}`;
    // esbuild drops a bare import of a package that claims to have no side effects, but never a `require`.
    const load =
      used.names?.length === 0 && deniesSideEffects(target) ? `require(${path})` : `import * as all from ${path}`;
    sources[facade] = `${load}; export default ${usedPartOf(used)};`;
    if (!eager) return `() => require("${facade}").default`;
    imports.push(`import dependency${index} from "${facade}";`);
    return `() => dependency${index}`;
  });
  return { ...sources, [ENTRY]: `${imports.join("\n")}\nexport const load = [${loaders.join(", ")}];` };
}

/** Whether a file's package has a "module" build that Node would not load, and that may behave differently. */
function hasOtherBuild(directory: string): boolean {
  const { module, exports } = manifestOf(directory);
  return Boolean(module && !exports && !AWS_PACKAGE.test(packageOf(directory)?.name ?? ""));
}

/** The folders of the packages that some files belong to. */
export function packagesOf(files: Iterable<string>): string[] {
  return [...new Set([...files].flatMap((file) => packageOf(file)?.directory ?? []))];
}

function buildIn(scratch: string, { root, externals }: PackageContext, changes: BuildOptions): DependencyBuild {
  const built = buildNow(scratch, {
    entryPoints: [ENTRY],
    alias: { stepline: "./stepline.js", "stepline/client": clientEntry },
    nodePaths: [...moduleFolders(root), ...fallbackFolders()],
    tsconfigRaw: {},
    define: { "import.meta": "__importMeta" },
    banner: { js: IMPORT_META },
    ...changes,
    external: [`./${RUNTIME_FILE}`, ...DEPLOY_TIME_PACKAGES, ...externals, ...(changes.external ?? [])],
    loader: { ...Object.fromEntries(TEXT_FILES.map((extension) => [extension, "text"])), ...changes.loader },
  });
  refuseDeployTimeImports(built.metafile, scratch);
  const inputs = Object.keys(built.metafile.inputs).filter((input) => input !== basename(input));
  return { ...built, files: new Map(inputs.map((input) => [input, resolve(scratch, input)])) };
}

/** Builds some dependencies together, so that they share whatever they have in common. */
export function buildDependencies(
  dependencies: readonly Dependency[],
  context: PackageContext,
  options: BuildOptions,
): DependencyBuild {
  return inScratchFolder(join(context.cache.directory, "draft-"), (scratch) => {
    for (const [name, text] of Object.entries(sourcesOf(dependencies))) writeFileSync(join(scratch, name), text);
    // The AWS clients shrink several times over as ES modules, but other packages must get the build that Node loads.
    const small = buildIn(scratch, context, { mainFields: ["module", "main"], ...options });
    if (options.mainFields || !packagesOf(small.files.values()).some(hasOtherBuild)) return small;
    return buildIn(scratch, context, { mainFields: ["main", "module"], ...options });
  });
}

/** The code of a bundle whose `load[i]()` gives the i-th dependency. It is cached until one of its files changes. */
export function bundleDependencies(dependencies: readonly Dependency[], context: PackageContext): string {
  const { root, externals, cache } = context;
  return cache.get([sourcesOf(dependencies), externals, root, esbuild().version], () => {
    const { outputFiles, files } = buildDependencies(dependencies, context, { minify: true });
    const paths = [...files.values()];
    return { value: outputFiles[0]?.text as string, inputs: [...paths, ...decidingPaths(paths)] };
  });
}
