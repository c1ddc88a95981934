// esbuild numbers a name that the bundle has already, even that of a parameter. Here each gets its meaning back.
import type { Program } from "acorn";
import { contains } from "../slice/syntax.ts";
import { isOfList, listedImports } from "./imports.ts";
import type { Part } from "./parts.ts";
import type { Variable } from "./variables.ts";

/** Ends the name of a variable that makes way for another. It is no part of a word, so a resume still knows a tap. */
export const ASIDE = "\u00b7";

/** A file's top-level names, each with what it is in the bundle: a variable and then its members. */
export type FileNames = ReadonlyMap<string, readonly string[]>;

/** What to call the bundle's variables, so that no name means another thing than in the user's file. */
export interface Naming {
  /** The new names, of the variables that get one. */
  readonly renamed: ReadonlyMap<Variable, string>;
  /** For each file, the top-level names that still differ from those in the bundle. */
  readonly files: ReadonlyMap<string, FileNames>;
}

/** The name that the user gave a variable. */
type WrittenName = (variable: Variable) => string;

function topLevelNames(parts: readonly Part[], top: readonly Variable[], written: WrittenName): Map<string, FileNames> {
  const files = new Map<string, FileNames>();
  for (const part of parts) {
    const own = top
      .filter(({ name, declaration }) => declaration && contains(part, declaration) && !isOfList(name))
      .map((variable) => [written(variable), [variable.name]] as const);
    const imported = part.statements.flatMap(listedImports);
    files.set(part.file, new Map([...(files.get(part.file) ?? []), ...imported, ...own]));
  }
  return files;
}

/** Names the variables of a bundle, which are given with those of outer scopes first. */
export function nameVariables(
  program: Program,
  parts: readonly Part[],
  variables: readonly Variable[],
  written: WrittenName,
): Naming {
  const isOuter = ({ scope }: Variable): boolean => !scope || scope === program;
  const renamed = new Map<Variable, string>();
  const top = variables.filter(({ scope }) => scope === program);
  const files = topLevelNames(parts, top, written);

  const holders = new Map<string, Variable[]>(variables.map(({ name }) => [name, []]));
  for (const variable of variables) holders.get(variable.name)?.push(variable);
  for (const variable of variables) {
    const { scope } = variable;
    const name = scope && !isOuter(variable) ? written(variable) : variable.name;
    if (!scope || name === variable.name) continue;
    const hidden = (holders.get(name) ?? []).filter(
      (other) =>
        other.uses.some((use) => contains(scope, use)) && (isOuter(other) || contains(other.scope ?? program, scope)),
    );
    // Only code that esbuild made up uses two local variables of one name in one place.
    if (!hidden.every(isOuter)) continue;
    for (const other of hidden) renamed.set(other, name + ASIDE);
    renamed.set(variable, name);
    holders.set(name, [...(holders.get(name) ?? []), variable]);
  }

  for (const variable of variables.filter(isOuter)) {
    const { name, scope, uses } = variable;
    const isHidden = parts.some((part) => {
      const path = files.get(part.file)?.get(name);
      return path && !isPlain(name, path) && uses.some((use) => contains(part, use));
    });
    if (isHidden || (scope && name in globalThis)) renamed.set(variable, name + ASIDE);
  }

  const aside = new Map([...renamed].filter(([variable]) => isOuter(variable)).map(([{ name }, to]) => [name, to]));
  const differing = (names: FileNames): FileNames =>
    new Map(
      [...names]
        .map(([name, [root = "", ...members]]) => [name, [aside.get(root) ?? root, ...members]] as const)
        .filter(([name, path]) => !isPlain(name, path)),
    );
  return { renamed, files: new Map([...files].map(([file, names]) => [file, differing(names)])) };
}

function isPlain(name: string, path: readonly string[]): boolean {
  return path.length === 1 && path[0] === name;
}
