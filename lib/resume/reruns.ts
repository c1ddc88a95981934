// Which work has to be done again when some is.
import { has, traitsOf } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import { ancestors, type Site } from "../pipeline/site.ts";
import { keepsEntries } from "./describe.ts";

/** A round outlasts generations, or the steps before `--from` in the same group would lose their work. */
export function hasGenerations(site: Site): boolean {
  return keepsEntries(site) && !has(site, "repeats");
}

/** A site, and everything whose input or whose running depends on it. The rounds of a loop start again, unless they are kept. */
export function downstreamOf(site: Site, rounds?: "keepRounds"): Site[] {
  const found = [site];
  let child = site;
  for (const scope of ancestors(site)) {
    const decides = has(scope, "fallsBack") ? child === scope.children[0] : scope.kind === "each" && scope.tolerate;
    // A saga is left out: its steps take their epoch from it, so those before this one would lose their work.
    if (decides || scope.kind === "loop" || scope.kind === "undo") found.push(scope);
    // A resource that has been released has to be acquired again.
    const startsAgain = scope.kind === "loop" ? !rounds : scope.kind === "saga" && scope.role === "resource";
    if (startsAgain) found.push(...walk<Site>(scope));
    const later = traitsOf(scope).children === "inOrder" ? scope.children.slice(scope.children.indexOf(child) + 1) : [];
    found.push(...later.flatMap((next) => walk(next)));
    child = scope;
  }
  return [...new Set(found)].filter(hasGenerations);
}
