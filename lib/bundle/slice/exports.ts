import type { AnyNode } from "acorn";
import { isCallOf, keyOf, pathOf } from "./syntax.ts";

/** A compiled ES module, less the statements that hand its exports to Node. */
export interface Unexported {
  readonly body: readonly AnyNode[];
  /** The expression behind each export. */
  readonly exports: ReadonlyMap<string, AnyNode>;
}

function expressionOf(statement: AnyNode): AnyNode | undefined {
  return statement.type === "ExpressionStatement" ? statement.expression : undefined;
}

/** For `module.exports = __toCommonJS(x)`, the name `x`. */
function exportedObject(statement: AnyNode): string | undefined {
  const node = expressionOf(statement);
  if (node?.type !== "AssignmentExpression" || pathOf(node.left).join(".") !== "module.exports") return undefined;
  return isCallOf(node.right, "__toCommonJS") ? pathOf(node.right.arguments[0] as AnyNode)[0] : undefined;
}

/** Whether this is the `0 && (module.exports = ...)` that esbuild adds as a hint to Node. */
function isExportHint(statement: AnyNode): boolean {
  const node = expressionOf(statement);
  return (
    node?.type === "LogicalExpression" && node.operator === "&&" && node.left.type === "Literal" && !node.left.value
  );
}

/** Takes esbuild's export statements out, so that an export other than the job keeps no code alive. */
export function withoutExports(statements: readonly AnyNode[]): Unexported {
  const object = statements.map(exportedObject).find((name) => name);
  const exports = new Map<string, AnyNode>();
  for (const statement of statements) {
    const node = expressionOf(statement);
    const [target, getters] = isCallOf(node, "__export") ? node.arguments : [];
    if (!target || pathOf(target)[0] !== object || getters?.type !== "ObjectExpression") continue;
    for (const getter of getters.properties) {
      if (getter.type !== "Property" || getter.value.type !== "ArrowFunctionExpression") continue;
      exports.set(keyOf(getter) as string, getter.value.body);
    }
  }
  return { body: statements.filter((statement) => !exportedObject(statement) && !isExportHint(statement)), exports };
}
