import type { AnyNode, Identifier, Program } from "acorn";
import { fullAncestor } from "acorn-walk";

/** A variable of the bundle. */
export interface Variable {
  readonly name: string;
  /** The function, block or program that has it. A global has none. */
  readonly scope?: AnyNode;
  /** Where it is first declared. */
  readonly declaration?: Identifier;
  /** Every place that names it, declarations too. */
  readonly uses: Identifier[];
  isAssigned: boolean;
}

const HOLDS_VAR = /Function|StaticBlock|Program/;
const HOLDS_LET = /Block|^For|SwitchStatement|Program/;
const PATTERN = /Pattern|RestElement/;

/** The node whose scope a `var` goes to, given the nodes around it. */
export function scopeOfVar(ancestors: readonly AnyNode[]): AnyNode | undefined {
  return ancestors.findLast(({ type }) => HOLDS_VAR.test(type));
}

/** The scope in which the last of these nodes, an identifier, declares its name, or whether it assigns to it. */
function roleOf(ancestors: readonly AnyNode[]): AnyNode | "assigned" | undefined {
  const at = ancestors.findLastIndex(
    (node, index) => index < ancestors.length - 1 && !(PATTERN.test(node.type) && binds(node, ancestors[index + 1])),
  );
  const [owner, child] = ancestors.slice(at) as [AnyNode, AnyNode];
  const around = ancestors.slice(0, at);
  const block = around.findLast(({ type }) => HOLDS_LET.test(type));
  if (owner.type === "VariableDeclarator" && owner.id === child) {
    const declaration = around.at(-1);
    return declaration?.type === "VariableDeclaration" && declaration.kind === "var" ? scopeOfVar(around) : block;
  }
  if ("id" in owner && owner.id === child) return owner.type.endsWith("Declaration") ? block : owner;
  if ("params" in owner && owner.params.some((parameter) => parameter === child)) return owner;
  if (owner.type === "CatchClause" && owner.param === child) return owner;
  return owner.type === "AssignmentExpression" && owner.left === child ? "assigned" : undefined;
}

/** Whether a part of a pattern takes a value, unlike a default or a computed key. */
function binds(pattern: AnyNode, part: AnyNode | undefined): boolean {
  if (pattern.type === "AssignmentPattern") return pattern.left === part;
  if (pattern.type !== "ObjectPattern") return true;
  return !pattern.properties.some(
    (property) => property.type === "Property" && property.computed && property.key === part,
  );
}

/** The variables of a program, those of outer scopes first. */
export function variablesOf(program: Program): Variable[] {
  const scopes = new Map<AnyNode | undefined, Map<string, Variable>>();
  function variableIn(scope: AnyNode | undefined, name: string, declaration?: Identifier): Variable {
    const variables = scopes.get(scope) ?? new Map<string, Variable>();
    const variable = variables.get(name) ?? { name, scope, declaration, uses: [], isAssigned: false };
    scopes.set(scope, variables.set(name, variable));
    return variable;
  }
  const uses: { node: Identifier; ancestors: AnyNode[]; assigns: boolean }[] = [];
  fullAncestor(program, (node, _state, ancestors) => {
    if (node.type !== "Identifier") return;
    const role = roleOf(ancestors as AnyNode[]);
    if (typeof role === "object") variableIn(role, node.name, node);
    uses.push({ node, ancestors: [...ancestors] as AnyNode[], assigns: role === "assigned" });
  });
  for (const { node, ancestors, assigns } of uses) {
    const scope = ancestors.findLast((ancestor) => scopes.get(ancestor)?.has(node.name));
    const variable = variableIn(scope, node.name);
    variable.uses.push(node);
    variable.isAssigned ||= assigns;
  }
  const all = [...scopes.values()].flatMap((variables) => [...variables.values()]);
  return all.sort(
    (a, b) => (a.scope?.start ?? -1) - (b.scope?.start ?? -1) || (b.scope?.end ?? 0) - (a.scope?.end ?? 0),
  );
}
