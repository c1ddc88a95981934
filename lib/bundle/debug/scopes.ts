// Puts each part of the bundle in a `with` block that has its file's names. Only a debugger reads those: the code goes on
// using the bundle's variables, so its bindings, its order and the words of its functions stay as they were.
//
// Strict code cannot have a `with`, so a part is a function inside the block, and its variables are declared above all
// parts. It is a generator, which first hands out its functions, since an import cycle may call them before it runs.
import type { AnyNode, Identifier, Program } from "acorn";
import { ancestor, simple } from "acorn-walk";
import { MODULE_AT } from "../compile/locations.ts";
import type { Edit } from "../compile/mapped.ts";
import { contains, isCallOf } from "../slice/syntax.ts";
import { ASIDE, type FileNames, type Naming } from "./names.ts";
import type { Part } from "./parts.ts";
import type { Variable } from "./variables.ts";

/** V8 drops the variables that no function uses, unless one might `eval` them. */
const KEEP_VARIABLES = ';() => eval("");';

const PARTS = "__parts";

/** A bundle, parsed and named. */
export interface Outline extends Naming {
  readonly program: Program;
  readonly parts: readonly Part[];
  readonly variables: readonly Variable[];
}

/** A top-level function: its name in its part, and the variable through which the code calls it. */
interface Hoisted {
  readonly id: Identifier;
  readonly inner: string;
  readonly outer: string;
}

function hoistedOf({ program, variables, renamed }: Outline): Hoisted[] {
  const top = new Map(variables.filter(({ scope }) => scope === program).map((variable) => [variable.name, variable]));
  return program.body.flatMap((node) => {
    if (node.type !== "FunctionDeclaration") return [];
    const variable = top.get(node.id.name) as Variable;
    // An assignment must reach the variable that other files read.
    const inner = variable.isAssigned ? variable.name + ASIDE + ASIDE : variable.name;
    return [{ id: node.id, inner, outer: renamed.get(variable) ?? variable.name }];
  });
}

function renamings({ program, renamed }: Outline, hoisted: readonly Hoisted[]): Edit[] {
  const shorthands = new Set<number>();
  const findShorthands = ({ properties }: { properties: readonly AnyNode[] }): void => {
    for (const node of properties) if (node.type === "Property" && node.shorthand) shorthands.add(node.start);
  };
  simple(program, { ObjectExpression: findShorthands, ObjectPattern: findShorthands });
  const names = new Map([
    ...[...renamed].flatMap(([{ uses }, name]) => uses.map((use) => [use, name] as const)),
    ...hoisted.map(({ id, inner }) => [id, inner] as const),
  ]);
  return [...names]
    .filter(([use, name]) => use.name !== name)
    .map(([use, name]) => ({ ...use, text: shorthands.has(use.start) ? `${use.name}: ${name}` : name }));
}

/** Turns top-level `var`s into assignments. */
function declarationEdits(program: Program): Edit[] {
  const edits: Edit[] = [];
  ancestor(program, {
    VariableDeclaration({ kind, start }, _state, ancestors): void {
      if (kind !== "var" || ancestors.some(({ type }) => /Function|StaticBlock/.test(type))) return;
      // A statement cannot start with the brace of a pattern.
      edits.push({ start, end: start + kind.length, text: ancestors.at(-2)?.type.startsWith("For") ? "" : "0," });
    },
  });
  return edits;
}

/** A CommonJS file is a function in the bundle. Keeps its variables, and its `module`, which esbuild omits if unused. */
function commonJsEdits({ program, renamed }: Outline): Edit[] {
  const edits: Edit[] = [];
  const insert = (at: number, text: string): number => edits.push({ start: at, end: at, text });
  const modules = [...renamed].filter(([, name]) => name === "module").map(([{ scope }]) => scope);
  ancestor(program, {
    FunctionExpression(node, _state, ancestors): void {
      if (!isCallOf(ancestors.at(-4) as AnyNode, "__commonJS")) return;
      insert(node.end - 1, KEEP_VARIABLES);
      const [exports, module] = node.params;
      if (exports && !module && !modules.includes(node)) insert(exports.end, ", module");
    },
  });
  return edits;
}

function scopeObject(file: string, names: FileNames = new Map()): string {
  const location = ["dirname", "filename"].map((key) => `__${key}: ${MODULE_AT}(${JSON.stringify(file)}).${key}`);
  const accessors = [...names].map(([name, [root, ...members]]) => {
    const value = root + members.map((member) => `[${JSON.stringify(member)}]`).join("");
    return `get ${name}() { return ${value}; }, set ${name}(${name}_) { ${value} = ${name}_; }`;
  });
  return `{ __proto__: null, ${[...location, ...accessors].join(", ")} }`;
}

/** The edits that give each file its scope, with the line to put above the code and the one to put below. */
export function scopeFiles(outline: Outline, prelude: string): { above: string; edits: Edit[]; below: string } {
  const { program, parts, variables, renamed, files } = outline;
  const hoisted = hoistedOf(outline);
  const functionsOf = (part: Part): Hoisted[] => hoisted.filter(({ id }) => contains(part, id));
  const open = (part: Part): string =>
    `with (${scopeObject(part.file, files.get(part.file))}) ${PARTS}.push(function* () { ${prelude} ` +
    `yield [${functionsOf(part).map(({ inner }) => inner)}];`;
  const close = (part: Part): string =>
    `${KEEP_VARIABLES} }()); [${functionsOf(part).map(({ outer }) => outer)}] = ${PARTS}.at(-1).next().value;`;
  const declared = variables.flatMap((variable) => {
    const name = renamed.get(variable);
    if (variable.scope === program) return [name ?? variable.name];
    return name && !variable.scope ? [`${name} = ${variable.name}`] : [];
  });
  const borders = parts.slice(1).map((part, before) => ({
    start: part.start,
    end: part.start,
    text: close(parts[before] as Part) + open(part),
  }));
  return {
    above: `var ${[`${PARTS} = []`, ...declared]}; ${open(parts[0] as Part)}`,
    edits: [...renamings(outline, hoisted), ...declarationEdits(program), ...commonJsEdits(outline), ...borders],
    below: `${close(parts.at(-1) as Part)} for (const part of ${PARTS}.splice(0)) part.next();`,
  };
}
