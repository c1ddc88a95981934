// Finds the step whose result each of a stage's `needs` is.
import { kindOf, UsageError } from "./errors.ts";
import { has, isNamed, traitsOf } from "./kinds.ts";
import { type Node, walk } from "./node.ts";
import { ancestors, isUndoStep, type Site, type SiteOf, stepsOf } from "./site.ts";
import { type AnyStep, nodesOf } from "./step.ts";

/** Where a need comes from: a step of the tree, or the run itself. */
export type Source = Site | "runInput" | "previous";

/** The needs of a tree. */
interface Wiring {
  readonly sources: ReadonlyMap<Site, readonly (readonly [name: string, source: Source])[]>;
  readonly needed: ReadonlySet<Source>;
}

const wirings = new WeakMap<Site, Wiring>();

/** Checks a stage's option, and gives the fields of its node. */
export function needsOption(stage: string, { needs }: { readonly needs?: unknown }): { needs?: Record<string, Node> } {
  if (needs === undefined) return {};
  if (kindOf(needs) !== "object" || (needs as AnyStep).node?.kind) {
    throw new UsageError(`The needs of "${stage}" must be a record of steps, such as { rates: loadRates }.`);
  }
  const entries = Object.entries(needs as Record<string, AnyStep>);
  const nodes = entries.map(([name, step]) => [name, nodesOf(`The need "${name}" of "${stage}"`, [step])[0]]);
  return { needs: Object.freeze(Object.fromEntries(nodes)) };
}

/** The nodes that may give a pipeline's result, and are still there once it is placed. */
function resultNodes(node: Node): Node[] {
  if (node.kind === "chain") return resultNodes(stepsOf(node).at(-1) as Node);
  if (node.kind === "provide") return resultNodes(node.children[0] as Node);
  return node.kind === "ifConfig" ? [node, ...node.children.flatMap(resultNodes)] : [node];
}

/** Whether all that a scope has finished includes one run of this child. */
function alwaysRuns(scope: Site, child: Site): boolean {
  const isOptional = traitsOf(scope).children === "oneOf" || has(scope, "fallsBack") || isUndoStep(child);
  return !isOptional && !has(scope, "itemized");
}

function hasFinishedBefore(source: Site, stage: Site): boolean {
  const way = [stage, ...ancestors(stage)];
  let child = source;
  for (; child.parent && !way.includes(child.parent); child = child.parent) {
    if (!alwaysRuns(child.parent, child)) return false;
  }
  const scope = child.parent;
  if (!scope || way.includes(child) || traitsOf(scope).children !== "inOrder" || has(scope, "fallsBack")) return false;
  const later = way[way.indexOf(scope) - 1] as Site;
  // A release follows only what was acquired for certain, and an undo follows a step that may have failed.
  if (isUndoStep(later)) return scope.kind === "saga" && child === scope.children[0];
  return child.id < later.id;
}

function sourceOf(sites: readonly Site[], stage: SiteOf<"stage">, name: string, need: Node): Source {
  const nodes = resultNodes(need);
  if (nodes[0]?.kind === "runInput" || nodes[0]?.kind === "previous") return nodes[0].kind;
  const isUse = (site: Site): boolean =>
    nodes.some((node) => (isNamed(node) ? isNamed(site) && site.name === node.name : site.origin === node));
  const uses = sites.filter(isUse);
  const [source, ...others] = uses.filter((use) => hasFinishedBefore(use, stage));
  if (source && others.length === 0) return source;
  const subject = `"${stage.name}" needs ${name}`;
  if (uses.length === 0) {
    throw new UsageError(
      `${subject}, but that step is not in the pipeline. Put the same value before "${stage.name}".`,
    );
  }
  throw new UsageError(
    source
      ? `${subject}, but "${source.label}" runs ${others.length + 1} times before it. Give the one that is meant a name of its own.`
      : `${subject}, but "${uses[0]?.label}" is not certain to have finished, once, when it starts. Put that step before ` +
          `"${stage.name}", outside any if, handler, list or loop that "${stage.name}" is not in too.`,
  );
}

/** Resolves the needs of a tree, refusing any that could not be met. */
export function wiringOf(site: Site): Wiring {
  const known = wirings.get(site);
  if (known) return known;
  const sites = walk(ancestors(site).at(-1) ?? site);
  const stages = sites.filter((step) => step.kind === "stage").filter(({ needs }) => needs);
  const sources = new Map(
    stages.map((stage) => [
      stage as Site,
      Object.entries(stage.needs ?? {}).map(([name, need]) => [name, sourceOf(sites, stage, name, need)] as const),
    ]),
  );
  const wiring = { sources, needed: new Set([...sources.values()].flat().map(([, source]) => source)) };
  for (const step of sites) wirings.set(step, wiring);
  return wiring;
}

/** A stage's needs by name. */
export function needsOf(stage: Site): readonly (readonly [name: string, source: Source])[] {
  return wiringOf(stage).sources.get(stage) ?? [];
}

/** Whether a later stage needs this site's result. */
export function isNeeded(site: Site): boolean {
  return wiringOf(site).needed.has(site);
}

/** Whether a tree asks for the job's previous output, as a step or as a need. */
export function usesPrevious(root: Site): boolean {
  return wiringOf(root).needed.has("previous") || walk(root).some(({ kind }) => kind === "previous");
}
