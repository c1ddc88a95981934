import {
  type CallExpression,
  getTouchingToken,
  isArrowFunction,
  isCallExpression,
  isPropertyAccessExpression,
  isReturnStatement,
  type Node,
  type SourceFile,
} from "typescript/ast";
import type { SourceLocation } from "../pipeline/source.ts";

const KEEPS_TYPES = new Set(["withRetry", "tap", "provide"]);

/** The call that a stack frame points at: V8 names a position in the callee, or the opening parenthesis. */
export function callAt(file: SourceFile, { line, column }: SourceLocation): CallExpression | undefined {
  const position = (file.getLineStarts()[line - 1] ?? Number.NaN) + column - 1;
  if (!(position < file.end)) return undefined;
  for (let node: Node | undefined = getTouchingToken(file, position); node; node = node.parent) {
    // A position among the arguments belongs to some other code: the file is not the one that ran.
    if (isCallExpression(node)) return position < node.arguments.pos ? node : undefined;
  }
  return undefined;
}

/** Whether the enclosing function returns this call's pipeline with its input and output types unchanged. */
export function isReturned(call: Node): boolean {
  const { parent } = call;
  if (isPropertyAccessExpression(parent)) return KEEPS_TYPES.has(parent.name.text) && isReturned(parent.parent);
  return isReturnStatement(parent) || (isArrowFunction(parent) && parent.body === call);
}

/** Whether a node is inside a function or class that has type parameters. */
export function isInGenericCode(node: Node | undefined): boolean {
  if (!node) return false;
  return Boolean((node as { typeParameters?: readonly Node[] }).typeParameters?.length) || isInGenericCode(node.parent);
}
