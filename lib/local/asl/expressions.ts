import jsonata from "jsonata";
import type { Json } from "./definition.ts";
import { EvaluationError } from "./errors.ts";

/** What `$name` means in an expression. */
export type Bindings = Readonly<Record<string, unknown>>;

/** A node of JSONata's syntax tree, as far as the runner looks into it. */
export interface SyntaxNode {
  readonly type?: string;
  readonly value?: unknown;
  readonly steps?: readonly SyntaxNode[];
  readonly procedure?: SyntaxNode;
  readonly arguments?: readonly SyntaxNode[];
}

interface Compiled {
  readonly expression: jsonata.Expression;
  /** Set when the expression is only `$variable.a.b`. */
  readonly path: readonly string[] | undefined;
}

const MAX_CACHED = 10_000;
const cache = new Map<string, Compiled>();

/** The expression inside `{% ... %}`, or undefined for any other value. */
export function expressionIn(value: unknown): string | undefined {
  return typeof value === "string" && value.startsWith("{%") && value.endsWith("%}")
    ? value.slice(2, -2).trim()
    : undefined;
}

/** Parses an expression, once. */
export function compile(source: string): Compiled {
  let compiled = cache.get(source);
  if (!compiled) {
    const expression = jsonata(source);
    compiled = { expression, path: plainPath(expression.ast() as SyntaxNode) };
    if (cache.size >= MAX_CACHED) cache.clear();
    cache.set(source, compiled);
  }
  return compiled;
}

/** `$millis` and `$now` on the given time, where JSONata's own read the system clock. */
export function timeFunctions(time: number): Bindings {
  return {
    millis: (): number => time,
    now: (picture?: string, zone?: string): Promise<string> =>
      compile("$fromMillis($time, $picture, $zone)").expression.evaluate(undefined, { time, picture, zone }),
  };
}

/** The template with each expression in it replaced by its value. `field` names it in errors. */
export async function evaluate(template: Json, bindings: Bindings, field: string): Promise<Json> {
  if (template === null || typeof template !== "object") {
    const source = expressionIn(template);
    return source === undefined ? template : evaluateExpression(source, bindings, field);
  }
  const isArray = Array.isArray(template);
  const entries: [string, Json][] = [];
  for (const [key, part] of Object.entries(template)) {
    entries.push([key, await evaluate(part, bindings, isArray ? `${field}[${key}]` : `${field}/${key}`)]);
  }
  return isArray ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}

interface FieldTypes {
  array: Json[];
  boolean: boolean;
  number: number;
  string: string;
}

/** Like `evaluate`, for a field that takes one type. Every numeric field of ASL is a whole number from 0 up. */
export async function evaluateAs<T extends keyof FieldTypes>(
  expected: T,
  template: Json,
  bindings: Bindings,
  field: string,
): Promise<FieldTypes[T]> {
  const value = await evaluate(template, bindings, field);
  const actual = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  const source = expressionIn(template) ?? JSON.stringify(template);
  if (actual !== expected) {
    const detail = `Expected '${expected}', but was '${actual}' for value: ${JSON.stringify(value)}`;
    throw failure(source, field, `returned an unexpected result type. ${detail}`);
  }
  if (typeof value === "number" && !(Number.isInteger(value) && value >= 0 && value <= 99_999_999)) {
    throw failure(source, field, `returned ${value}, which is not a whole number from 0 to 99999999.`);
  }
  return value as FieldTypes[T];
}

async function evaluateExpression(source: string, bindings: Bindings, field: string): Promise<Json> {
  const { expression, path } = compile(source);
  const found = path && follow(path, bindings);
  if (found !== undefined) return found;

  const value: unknown = await expression.evaluate(undefined, bindings).catch((error: jsonata.JsonataError) => {
    throw failure(source, field, `threw an error during evaluation. ${error.code}: ${error.message}`);
  });
  if (value === undefined) throw failure(source, field, "returned nothing (undefined).");
  // The round trip also drops the marks that JSONata leaves on its sequences.
  const text = JSON.stringify(value, (_key, part) => {
    if (typeof part === "function" || part?._jsonata_lambda || part?._jsonata_function) {
      throw failure(source, field, "returned an unsupported result type.");
    }
    return part;
  });
  return JSON.parse(text);
}

function plainPath(root: SyntaxNode): string[] | undefined {
  // A filter, a grouping or `[]` shows as one more key on its node.
  const isBare = (node: SyntaxNode): boolean =>
    Object.keys(node).every((key) => ["type", "value", "position", "steps"].includes(key));
  const steps = root.type === "path" && root.steps ? root.steps : [root];
  const isPlain = steps.every((step, index) => isBare(step) && step.type === (index === 0 ? "variable" : "name"));
  return isPlain && isBare(root) ? steps.map((step) => String(step.value)) : undefined;
}

/** Plain property access. It gives up on arrays, the only values that JSONata's paths map over or flatten. */
function follow(path: readonly string[], bindings: Bindings): Json | undefined {
  let value: unknown = bindings;
  for (const key of path) {
    if (value === null || typeof value !== "object" || !Object.hasOwn(value, key)) return undefined;
    value = (value as Bindings)[key];
    if (Array.isArray(value) || typeof value === "function") return undefined;
  }
  return value as Json;
}

function failure(source: string, field: string, problem: string): EvaluationError {
  return new EvaluationError(field, `The JSONata expression '${source}' specified for the field '${field}' ${problem}`);
}
