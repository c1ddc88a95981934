import type { AnyNode, Identifier, Program } from "acorn";
import { analyze, type Reference } from "eslint-scope";

/** A variable of the bundle. */
export interface Variable {
  readonly name: string;
  /** The function, block or program that has it. A global has none. */
  readonly scope?: AnyNode;
  /** Where it is first declared. */
  readonly declaration?: Identifier;
  /** Every place that names it, declarations too. */
  readonly uses: readonly Identifier[];
  readonly isAssigned: boolean;
}

// Any version since 2015 has the same scopes.
const AS_COMPILED = { ecmaVersion: 2024, sourceType: "commonjs", ignoreEval: true, optimistic: true } as const;

/** The variables of a program that was parsed with `ranges`, those of outer scopes first. */
export function variablesOf(program: Program): Variable[] {
  const { scopes, globalScope } = analyze(program as never, AS_COMPILED);
  // A class has its name in two scopes, which share the declaration. A global has only its name.
  const found = new Map<Identifier | string, { scope?: AnyNode; uses: Identifier[]; isAssigned: boolean }>();
  function add(
    key: Identifier | string,
    references: readonly Reference[],
    block?: unknown,
    declarations: Identifier[] = [],
  ): void {
    const variable = found.get(key) ?? { scope: block as AnyNode, uses: [...declarations], isAssigned: false };
    found.set(key, variable);
    for (const reference of references) {
      variable.uses.push(reference.identifier as Identifier);
      variable.isAssigned ||= reference.isWrite() && !reference.init;
    }
  }
  for (const reference of globalScope?.through ?? []) add(reference.identifier.name, [reference]);
  for (const { block, variables } of scopes) {
    for (const { identifiers, references } of variables)
      if (identifiers[0]) add(identifiers[0] as Identifier, references, block, identifiers as Identifier[]);
  }
  return [...found].map(([key, { uses, ...rest }]) => ({
    ...(typeof key === "string" ? { name: key } : { name: key.name, declaration: key }),
    uses: [...new Set(uses)],
    ...rest,
  }));
}
