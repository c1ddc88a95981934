import type { AnyNode, CallExpression } from "acorn";
import type * as Stepline from "../../pipeline/index.ts";
import { importedPath, type Scope } from "./scope.ts";
import { keyOf, textOf } from "./syntax.ts";

/** A `stage(...)` or `callback(...)` whose name is written out, and whose result only builds pipelines. */
export interface StepCall {
  readonly name: string;
  /** What only the step's own function needs: its body, and a stage's `input` and `output` options. */
  readonly privateParts: readonly AnyNode[];
}

/** The parts of an expression whose values go into a pipeline and nowhere else. */
export interface Tree {
  readonly steps: StepCall[];
  readonly variables: Set<AnyNode>;
}

type Builder =
  | Stepline.Pipeline<never, unknown>
  | Stepline.IfTest<never, never, never, never, never>
  | Stepline.IfBranches<never, never, never, never>
  | Stepline.IfConfigBranches<never, never, never, never>;
type KeysOfAny<T> = T extends unknown ? keyof T : never;

/** Whether a function of ours puts the steps that it is given into a pipeline, and does nothing else with them. */
const COMPOSES: Readonly<Record<keyof typeof Stepline, boolean>> = {
  all: true,
  allPar: true,
  pair: true,
  pairPar: true,
  sequence: true,
  each: true,
  eachPar: true,
  either: true,
  poll: true,
  loop: true,
  paginate: true,
  saga: true,
  withResource: true,
  job: true,
  stage: false,
  callback: false,
  waitFor: false,
  task: false,
  limit: false,
  constant: false,
  pass: false,
  sleep: false,
  sleepUntil: false,
  runInput: false,
  previous: false,
  ifConfig: false,
  left: false,
  right: false,
  effects: false,
  StageError: false,
};

/** What a member of a pipeline does: builds another from more steps, builds one from other things, or may run it. */
const MEMBERS: Readonly<Record<Exclude<KeysOfAny<Builder>, "~types">, "composes" | "builds" | "uses">> = {
  pipe: "composes",
  orElse: "composes",
  undo: "composes",
  do: "composes",
  else: "composes",
  map: "builds",
  tap: "builds",
  if: "builds",
  elseIf: "builds",
  elseIfConfig: "builds",
  onFailure: "builds",
  withRetry: "builds",
  provide: "builds",
  node: "uses",
  run: "uses",
  compile: "uses",
  stages: "uses",
  toDot: "uses",
  toMermaid: "uses",
};

function namesWith<Value>(table: Readonly<Record<string, Value>>, ...values: Value[]): ReadonlySet<string> {
  return new Set(Object.keys(table).filter((name) => values.includes(table[name] as Value)));
}

const COMBINATORS = namesWith(COMPOSES, true);
const METHODS_ON_STEPS = namesWith(MEMBERS, "composes");

/** The methods that make a pipeline from a pipeline, and run nothing. */
export const BUILDER_METHODS: ReadonlySet<string> = namesWith(MEMBERS, "composes", "builds");

/** The name of the function of ours that a node calls, such as "job", or "stage" for `stage.load`. */
export function steplineCallee(node: AnyNode | undefined, scope: Scope): string | undefined {
  const [from, name, ...members] = node?.type === "CallExpression" ? importedPath(node.callee, scope) : [];
  return from === "stepline" && members.every((role) => /^(extract|transform|load)$/.test(role)) ? name : undefined;
}

function stepCall(kind: string, { arguments: [first, body, options] }: CallExpression): StepCall[] {
  const name = textOf(first);
  if (name === undefined || !body) return [];
  const given = kind === "stage" && options?.type === "ObjectExpression" ? options.properties : [];
  return [{ name, privateParts: [body, ...given.filter((option) => /^(in|out)put$/.test(keyOf(option) ?? ""))] }];
}

/** The values of an object that is written out. */
function valuesOf(node: AnyNode | undefined, wanted: (property: AnyNode) => boolean = () => true): AnyNode[] {
  const properties = node?.type === "ObjectExpression" ? node.properties.filter(wanted) : [];
  return properties.map((property) => (property.type === "Property" ? property.value : property));
}

/**
 * Finds the steps and variables that an expression only composes. Any other use of a step, such as `.run()`, `.node`,
 * or handing it to the user's own function, may call its body. `ownMethods` are the method names that the user defines.
 */
export function treeOf(expression: AnyNode, scope: Scope, ownMethods: ReadonlySet<string>): Tree {
  const tree: Tree = { steps: [], variables: new Set() };
  const pending = [expression];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (node.type === "Identifier") tree.variables.add(node);
    if (node.type === "ConditionalExpression") pending.push(node.consequent, node.alternate);
    if (node.type !== "CallExpression") continue;
    const ours = steplineCallee(node, scope) ?? "";
    const method = keyOf(node.callee) ?? "";
    if (ours === "stage" || ours === "callback") {
      tree.steps.push(...stepCall(ours, node));
      const needs = valuesOf(node.arguments[2], (option) => keyOf(option) === "needs");
      pending.push(...needs.flatMap((record) => valuesOf(record)));
    } else if (COMBINATORS.has(ours)) {
      const parts = node.arguments.flatMap((part) => (part.type === "ObjectExpression" ? valuesOf(part) : [part]));
      pending.push(...parts);
    } else if (node.callee.type === "MemberExpression" && BUILDER_METHODS.has(method)) {
      pending.push(node.callee.object);
      if (METHODS_ON_STEPS.has(method) && !ownMethods.has(method)) pending.push(...node.arguments);
    }
  }
  return tree;
}
