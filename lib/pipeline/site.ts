import { isNamed, type NamedNode, type Node, walk } from "./node.ts";

interface Placement {
  /** The position in execution order. */
  readonly id: number;
  /** `name#use` for a named step, which survives changes elsewhere; otherwise the kind and an ordinal. */
  readonly key: string;
  /** What errors and logs call this step. */
  readonly label: string;
  readonly config: unknown;
  readonly parent: Site | undefined;
  readonly children: readonly Site[];
}

type Placed<N> = N extends Node ? Omit<N, "children"> & Placement : never;

/** One use of a node in one tree, with config applied: `provide` and `ifConfig` are gone, and chains are flat. */
export type Site = Placed<Exclude<Node, { kind: "provide" | "ifConfig" }>>;

/** The sites of the given kinds. */
export type SiteOf<Kind extends Site["kind"]> = Extract<Site, { kind: Kind }>;

/** A use of a stage, callback or task. */
export type NamedSite = SiteOf<NamedNode["kind"]>;

const CALLED: Partial<Record<Node["kind"], string>> = {
  choice: "if",
  fallback: "orElse",
  recover: "onFailure",
  retry: "withRetry",
};

/** The name that the user wrote to make this node. */
export function combinatorName(node: Node): string {
  if (node.kind === "fanout") return `${node.split ? "pair" : "all"}${node.parallel ? "Par" : ""}`;
  if (node.kind === "each" && node.concurrency > 1) return "eachPar";
  return CALLED[node.kind] ?? node.kind;
}

/** The start of the key of every use of a name. */
export function keyPrefix(name: string): string {
  return `${name.replace(/[%#|]/g, encodeURIComponent)}#`;
}

/** The steps of a chain, with nested chains spliced in. */
export function stepsOf(chain: Node): Node[] {
  return walk(chain, (node) => node.kind === "chain").filter((node) => node.kind !== "chain");
}

/** Applies config to a tree and gives each use of each node its identity. */
export function place(root: Node, rootConfig: unknown): Site {
  const counts = new Map<string, number>();
  let nextId = 0;
  let lastName: string | undefined;

  function visit(node: Node, config: unknown, parent: Site | undefined): Site {
    if (node.kind === "provide") return visit(node.children[0] as Node, node.config, parent);
    if (node.kind === "ifConfig") {
      return visit(node.children.at(node.tests.findIndex((test) => test(config))) as Node, config, parent);
    }
    const prefix = isNamed(node) ? keyPrefix(node.name) : `#${node.kind}`;
    const ordinal = (counts.get(prefix) ?? 0) + 1;
    counts.set(prefix, ordinal);
    const children: Site[] = [];
    const site = { ...node, id: nextId++, key: prefix + ordinal, label: "", config, parent, children };
    const nameBefore = lastName;
    if (isNamed(node)) lastName = node.name;
    const below = node.kind === "chain" ? stepsOf(node) : "children" in node ? node.children : [];
    for (const child of below) children.push(visit(child, config, site as Site));
    // These run their own code after their children.
    const anchor = node.kind === "recover" || node.kind === "poll" ? lastName : nameBefore;
    site.label = isNamed(node) ? node.name : combinatorName(node) + (anchor ? ` after ${anchor}` : "");
    return site as Site;
  }

  return visit(root, rootConfig, undefined);
}

/** The child at an index that the kind of the site guarantees. */
export function childOf(site: Site, index = 0): Site {
  return site.children[index] as Site;
}
