// A bundle has no trace of what a file called its imports. So each file gets a function that lists them and is never
// called, and esbuild writes in it what each has become.
import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { type AnyNode, type ImportDeclaration, parse } from "acorn";
import { full } from "acorn-walk";
import type { Loader, Plugin, TsconfigRaw } from "esbuild";
import { getTsconfig } from "get-tsconfig";
import { esbuild } from "../load-esbuild.ts";
import { keyOf, pathOf, textOf } from "../slice/syntax.ts";

const LIST = "__imports";

async function importsOf(file: string, source: string, overrides: object): Promise<ImportDeclaration[]> {
  const compilerOptions = { ...getTsconfig(file)?.config.compilerOptions, ...overrides };
  const { code } = await esbuild().transform(source, {
    loader: extname(file).replace(/^\.[cm]?/, "") as Loader,
    // Acorn reads no decorators.
    supported: { decorators: false },
    tsconfigRaw: { compilerOptions } as TsconfigRaw,
  });
  const { body } = parse(code, { ecmaVersion: "latest", sourceType: "module" });
  return body.filter((node) => node.type === "ImportDeclaration");
}

async function listFor(file: string, source: string): Promise<string> {
  const [written, kept] = await Promise.all([
    importsOf(file, source, { verbatimModuleSyntax: true }),
    importsOf(file, source, {}),
  ]);
  const used = new Set(kept.flatMap(({ specifiers }) => specifiers.map(({ local }) => local.name)));
  // TypeScript drops an import of which nothing is used, and its module must not run now.
  const loaded = written.filter(({ specifiers }) => specifiers.some(({ local }) => used.has(local.name)));
  if (!loaded.length) return "";
  const imports = loaded.map(({ source, attributes }, index) => {
    const pairs = attributes.map((attribute) => `${JSON.stringify(nameOf(attribute.key))}: ${attribute.value.raw}`);
    return `import * as ${LIST}_${index} from ${source.raw}${pairs.length ? ` with { ${pairs} }` : ""};`;
  });
  const entries = loaded.flatMap(({ specifiers }, index) =>
    specifiers.map((specifier) => {
      const { name } = specifier.local;
      if (specifier.type === "ImportNamespaceSpecifier") return name;
      // As a member of a namespace, a name that turns out to be a type is no error.
      const member = specifier.type === "ImportSpecifier" ? nameOf(specifier.imported) : "default";
      return `${name}: ${LIST}_${index}[${JSON.stringify(member)}]`;
    }),
  );
  return `\n;${imports.join("")} function ${LIST}() { return { ${entries} }; }`;
}

function nameOf(node: AnyNode): string | undefined {
  return node.type === "Identifier" ? node.name : textOf(node);
}

/** Adds the list of its imports to the end of each file, where it moves no line. */
export const listingImports: Plugin = {
  name: "listing-imports",
  setup(build): void {
    build.onLoad({ filter: /\.([cm]?[jt]s|[jt]sx)$/, namespace: "file" }, async ({ path, with: attributes }) => {
      if (attributes.type) return undefined;
      const source = await readFile(path, "utf8");
      // Old CommonJS may not parse as a module, and the build reports a real error better.
      const list = await listFor(path, source).catch(() => "");
      return list ? { contents: source + list, loader: "default" } : undefined;
    });
  },
};

/** Whether a name in the bundle is there only for a list. */
export function isOfList(name: string): boolean {
  return name.startsWith(LIST);
}

/** If a statement of the bundle is a list, each name in it with what it became: a variable and then its members. */
export function listedImports(statement: AnyNode): [name: string, path: string[]][] {
  if (statement.type !== "FunctionDeclaration" || !isOfList(statement.id?.name ?? "")) return [];
  const entries: [string, string[]][] = [];
  full(statement, (node) => {
    if (node.type === "Property") entries.push([keyOf(node) as string, pathOf(node.value)]);
  });
  return entries.filter(([, path]) => path.length > 0);
}
