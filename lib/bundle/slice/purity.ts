import type { AnyNode, CallExpression, Class, NewExpression } from "acorn";
import { importedPath, type Scope } from "./scope.ts";
import { isCallOf, keyOf, pathOf, unwrap } from "./syntax.ts";
import { BUILDER_METHODS } from "./tree.ts";

/** What judging an expression needs to know. */
export interface Surroundings {
  readonly code: string;
  readonly scope: Scope;
  /** Every top-level name, since one may hide a global. */
  readonly declared: ReadonlySet<string>;
}

const PURE_HELPERS = new Set(["__esm", "__commonJS", "__glob", "__name"]);
const PURE_GLOBALS =
  /^(Map|Set|Date|RegExp|URL|Text(En|De)coder|Intl\.\w+|Number|String|BigInt|Symbol|parse(Int|Float)|JSON\.parse)$/;
const SCHEMA_PACKAGES = new Set(["zod", "valibot", "arktype"]);
// These change a registry or a setting, or run the user's own code.
const IMPURE_SCHEMA_METHODS = /^(register|meta|config|set|assert|validate|from)|parse|[de][en]code/i;

/** The package that made a value, following calls, properties and variables back to an import. */
function makerOf(expression: AnyNode, scope: Scope): string | undefined {
  const seen = new Set<AnyNode>();
  for (let node: AnyNode | undefined = unwrap(expression); node && !seen.has(node); ) {
    seen.add(node);
    const [maker] = importedPath(node, scope);
    if (maker) return maker;
    if (node.type === "Identifier") node = scope.get(node.name);
    else if (node.type === "MemberExpression") node = node.object;
    else if (node.type !== "CallExpression" || IMPURE_SCHEMA_METHODS.test(keyOf(unwrap(node.callee)) ?? "")) break;
    else node = unwrap(node.callee);
  }
  return undefined;
}

function onlyMakesAValue(call: CallExpression | NewExpression, { code, scope, declared }: Surroundings): boolean {
  if (code.endsWith("/* @__PURE__ */ ", call.start)) return true;
  const path = pathOf(call.callee);
  const name = path.join(".");
  if (PURE_HELPERS.has(name)) return true;
  if (path[0] && !declared.has(path[0])) {
    return name === "Object.freeze"
      ? /^(Object|Array)Expression$/.test(call.arguments[0]?.type ?? "")
      : PURE_GLOBALS.test(name);
  }
  const [from, ...members] = importedPath(call.callee, scope);
  if (from === "stepline") return true;
  if (from?.startsWith("@aws-sdk/")) {
    return call.type === "NewExpression"
      ? /^@aws-sdk\/client-/.test(from)
      : /^DynamoDBDocument\w*\.from$/.test(members.join("."));
  }
  const maker = makerOf(call, scope) ?? "";
  return maker === "stepline" ? BUILDER_METHODS.has(keyOf(call.callee) ?? "") : SCHEMA_PACKAGES.has(maker);
}

/** The parts of a class that run when it is defined. */
function evaluatedParts({ superClass, body }: Class): (AnyNode | null | undefined)[] {
  const parts = body.body.flatMap((member): (AnyNode | null | undefined)[] => {
    if (member.type === "StaticBlock") {
      return member.body.filter(
        (line) => !(line.type === "ExpressionStatement" && isCallOf(line.expression, "__name")),
      );
    }
    return [member.computed ? member.key : undefined, member.static ? member.value : undefined];
  });
  return [superClass, ...parts];
}

/** Whether leaving a declaration or expression out changes nothing but its own value. In doubt, it does. */
export function isPure(node: AnyNode | null | undefined, around: Surroundings): boolean {
  if (!node) return true;
  const all = (parts: readonly (AnyNode | null | undefined)[]): boolean => parts.every((part) => isPure(part, around));
  switch (node.type) {
    case "Literal":
    case "Identifier":
    case "FunctionDeclaration":
    case "FunctionExpression":
    case "ArrowFunctionExpression":
      return true;
    case "VariableDeclaration":
      return all(node.declarations.flatMap(({ id, init }) => [id, init]));
    case "ClassDeclaration":
    case "ClassExpression":
      return all(evaluatedParts(node));
    case "TemplateLiteral":
    case "SequenceExpression":
      return all(node.expressions);
    case "ArrayExpression":
      return all(node.elements);
    // Spreading into an object only reads. Spreading into an array may use up an iterator, so it is not listed.
    case "ObjectExpression":
    case "ObjectPattern":
      return all(
        node.properties.flatMap((part) => (part.type === "Property" ? [part.key, part.value] : part.argument)),
      );
    case "MemberExpression":
      return all([node.object, node.property]);
    case "ChainExpression":
      return isPure(node.expression, around);
    case "UnaryExpression":
      return node.operator !== "delete" && isPure(node.argument, around);
    case "AssignmentPattern":
    case "BinaryExpression":
    case "LogicalExpression":
      return all([node.left, node.right]);
    case "ConditionalExpression":
      return all([node.test, node.consequent, node.alternate]);
    case "CallExpression":
    case "NewExpression":
      return onlyMakesAValue(node, around) && all([node.callee, ...node.arguments]);
    default:
      return false;
  }
}
