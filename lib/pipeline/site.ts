import { combinatorName, type Flag, has, isNamed, type KindThat, traitsOf } from "./kinds.ts";
import { type NamedNode, type Node, walk } from "./node.ts";

interface Placement {
  /** The position in execution order. */
  readonly id: number;
  /** `name#use` for a named step; otherwise the kind and an ordinal. */
  readonly key: string;
  /** What errors and logs call this step. */
  readonly label: string;
  readonly config: unknown;
  /** Whether `provide` gave the config, which then tells this use from others. */
  readonly provided: boolean;
  /** The node that it is a use of. */
  readonly origin: Node;
  readonly parent: Site | undefined;
  readonly children: readonly Site[];
}

type Placed<N> = N extends Node ? Omit<N, "children"> & Placement : never;

/** One use of a node in one tree, with config applied: `provide` and `ifConfig` are gone, and chains are flat. */
export type Site = Placed<Exclude<Node, { kind: "provide" | "ifConfig" }>>;

/** The sites of the given kinds. */
export type SiteOf<Kind extends Site["kind"]> = Extract<Site, { kind: Kind }>;

/** The sites that have a trait. */
export type SiteThat<Trait extends Flag> = Extract<Site, { kind: KindThat<Trait> }>;

/** A site that has children. */
export type ParentSite = Extract<Site, { kind: Extract<Node, { children: unknown }>["kind"] }>;

/** A use of a stage, callback or task. */
export type NamedSite = SiteOf<NamedNode["kind"]>;

/** The start of the key of every use of a name. */
export function keyPrefix(name: string): string {
  return `${name.replace(/[%#|]/g, encodeURIComponent)}#`;
}

/** The name in a step's key; empty for a step that has none. */
export function nameOf(key: string): string {
  return key.slice(0, Math.max(0, key.indexOf("#"))).replace(/%[0-9A-F]{2}/g, decodeURIComponent);
}

/** Which use of its name a named step's key stands for, counting from 1. */
export function useOf(key: string): number {
  return Number(key.slice(key.indexOf("#") + 1));
}

/** The steps of a chain, with nested chains spliced in. */
export function stepsOf(chain: Node): Node[] {
  return walk(chain, (node) => node.kind === "chain").filter((node) => node.kind !== "chain");
}

const UNKNOWN_CONFIG = Symbol("unknown config");

type Configured = readonly [node: Node, config: unknown, provided: boolean];

/** Looks through `provide`, and through `ifConfig` to the branch that the config chooses. */
function configure(node: Node, config: unknown, provided: boolean): Configured {
  if (node.kind === "provide") return configure(node.children[0] as Node, node.config, true);
  if (node.kind !== "ifConfig" || config === UNKNOWN_CONFIG) return [node, config, provided];
  return configure(node.children.at(node.tests.findIndex((test) => test(config))) as Node, config, provided);
}

function configuredChildren([node, config, provided]: Configured): Configured[] {
  if (node.kind !== "chain")
    return "children" in node ? node.children.map((child) => configure(child, config, provided)) : [];
  return stepsOf(node)
    .map((step) => configure(step, config, provided))
    .flatMap((step) => (step[0].kind === "chain" ? configuredChildren(step) : [step]));
}

/** Whether a step is a list, or a fan-out with more than one branch. */
export function runsSeveral(node: Node | Site): boolean {
  return node.kind === "fanout" ? node.children.length > 1 : node.kind === "each";
}

/** A failure cuts off the branches and items beside it, and a resume may drop items. Their sagas then have to be undone. */
function cutsOffSagas(node: Node): boolean {
  return runsSeveral(node) && walk(node).some(({ kind }) => kind === "saga");
}

/** Applies config to a tree and gives each use of each node its identity. */
export function place(root: Node, rootConfig: unknown): Site {
  const counts = new Map<string, number>();
  let nextId = 0;
  let lastName: string | undefined;

  function visit(configured: Configured, parent: Site | undefined): Site {
    const [given, config, provided] = configured;
    const isGuarded = parent?.kind === "saga" && parent.role === "implicit";
    const node: Node =
      !isGuarded && cutsOffSagas(given) ? { kind: "saga", role: "implicit", children: [given] } : given;
    const prefix = isNamed(node) ? keyPrefix(node.name) : `#${node.kind}`;
    const ordinal = (counts.get(prefix) ?? 0) + 1;
    counts.set(prefix, ordinal);
    const children: Site[] = [];
    const placement = {
      id: nextId++,
      key: prefix + ordinal,
      label: "",
      config,
      provided,
      origin: node,
      parent,
      children,
    };
    const site = { ...node, ...placement };
    const nameBefore = lastName;
    if (isNamed(node)) lastName = node.name;
    const branches = ["sideBySide", "oneOf"].includes(traitsOf(node).children);
    let lastInside = lastName;
    for (const child of configuredChildren([node, config, provided])) {
      // A branch follows what came before the fork, not the branch beside it.
      if (branches) lastName = nameBefore;
      children.push(visit(child, site as Site));
      if (lastName !== nameBefore && !isUndoStep(children.at(-1) as Site)) lastInside = lastName;
    }
    lastName = lastInside;
    const anchor = has(node, "concludes") ? lastName : nameBefore;
    site.label = isNamed(node) ? node.name : combinatorName(node) + (anchor ? ` after ${anchor}` : "");
    const first = has(node, "relayed") && walk<Site>(site as Site).find(isNamed);
    if (first) site.label = `${combinatorName(node)} of ${first.name}`;
    return site as Site;
  }

  return visit(configure(root, rootConfig, false), undefined);
}

/** A site, or an `ifConfig` whose config is not known yet. Its descendants may be either. */
export type Outline = Site | Placed<Extract<Node, { kind: "ifConfig" }>>;

/** Places a tree without config, keeping every branch of an `ifConfig` that no `provide` decides. */
export function outline(root: Node | Site): Outline {
  return "key" in root ? root : place(root, UNKNOWN_CONFIG);
}

/** The sites around one, innermost first. */
export function ancestors(site: Site): Site[] {
  const found: Site[] = [];
  for (let scope = site.parent; scope; scope = scope.parent) found.push(scope);
  return found;
}

/** Whether a site is what undoes a step, or releases a resource. */
export function isUndoStep(site: Site): boolean {
  const { parent } = site;
  return parent?.children[parent.kind === "undo" ? 1 : 2] === site && ["undo", "saga"].includes(parent.kind);
}

/** Whether a site keeps its entries in the table, as all do that no list interprets. */
export function isInTable(site: Site): boolean {
  return has(site, "ownStates") || ancestors(site).find((scope) => has(scope, "ownStates"))?.kind !== "each";
}

/** The lists and loops around a site, outermost first. */
export function listsAround(site: Site): Site[] {
  return ancestors(site)
    .filter((scope) => has(scope, "itemized"))
    .reverse();
}

/** The child at an index that the kind of the site guarantees. */
export function childOf(site: Site, index = 0): Site {
  return site.children[index] as Site;
}
