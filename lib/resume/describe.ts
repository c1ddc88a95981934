// Describes the steps of the code as a run's record remembers them.

import { fingerprint } from "../pipeline/fingerprint.ts";
import { combinatorName, has, isNamed, traitsOf } from "../pipeline/kinds.ts";
import { ancestors, nameOf, type Site } from "../pipeline/site.ts";
import type { StoredStep } from "../store/layout.ts";

const MOST_WORDS = 24;
const SYNTAX = new Set(["async", "await", "const", "function", "return", "void"]);

/** Whether a site keeps entries, and so has a place in a layout. */
export function keepsEntries(site: Site): boolean {
  return traitsOf(site).entry !== undefined;
}

/** A word without the number that a bundler may have given it. */
export function unnumbered(word: string): string {
  return word.replace(/(?<=\D)\d+$/, "");
}

/**
 * All that tells one tap or handler from another is its function. Its words survive a bundler, which changes spaces and
 * quotes and numbers names; hashing them keeps secrets out of the record.
 */
function wordsOf(fn: (...args: never[]) => unknown): string {
  const words = `${fn.name} ${fn}`.match(/[\p{L}\d_$]+/gu) ?? [];
  const telling = words.map(unnumbered).filter((word) => !SYNTAX.has(word));
  const hashes = new Set(telling.map((word) => fingerprint(word).slice(0, 3)));
  return [...hashes].sort().slice(0, MOST_WORDS).join(" ");
}

/** The function by which a step with no name is known. */
function namelessFunctionOf(site: Site): ((...args: never[]) => unknown) | undefined {
  if (has(site, "passesError")) return site.handler;
  return "fn" in site && !isNamed(site) ? site.fn : undefined;
}

/** The sites around one, outermost first, each with the index of the child that leads to it. */
function wayTo(site: Site): (readonly [scope: Site, child: number])[] {
  return [site, ...ancestors(site)]
    .flatMap((child) => (child.parent ? [[child.parent, child.parent.children.indexOf(child)] as const] : []))
    .reverse();
}

const unlessEmpty = <List extends { length: number }>(list: List): List | undefined => (list.length ? list : undefined);

/** A site as a record remembers it. */
export function describeStep(site: Site, idOf: (site: Site) => string): StoredStep {
  const id = idOf(site);
  const way = wayTo(site);
  const alternatives = way.filter(([scope, child]) => has(scope, "alternative") && child === 1);
  const fork = way.findLastIndex(([scope]) => scope.kind !== "chain" && scope.children.length > 1);
  const fn = namelessFunctionOf(site);
  return {
    id,
    kind: site.kind,
    name: isNamed(site) && site.name !== nameOf(id) ? site.name : undefined,
    role: has(site, "relayed") && !("role" in site && site.role === "implicit") ? combinatorName(site) : undefined,
    within: unlessEmpty(way.filter(([scope]) => keepsEntries(scope)).map(([scope]) => idOf(scope))),
    alternativeOf: unlessEmpty(alternatives.map(([scope]) => idOf(scope))),
    config: isNamed(site) && site.provided ? fingerprint(site.config) : undefined,
    keys: unlessEmpty(
      way.flatMap(([scope, child]) => (scope.kind === "fanout" && scope.keys?.[child]) || []).join("."),
    ),
    branch: unlessEmpty(way.slice(0, fork + 1).reduce((place, [, child]) => `${place}${child}.`, "")),
    words: fn && wordsOf(fn),
  };
}

/** The steps of some code that keep entries, in execution order. Without `idOf`, each is stored under its key. */
export function layoutOf(sites: readonly Site[], idOf: (site: Site) => string = ({ key }) => key): StoredStep[] {
  return sites.filter(keepsEntries).map((site) => describeStep(site, idOf));
}
