// Counts the failures that finished work went on without. The count comes from entries, so doing a step again cannot add to it.
import { has, traitsOf } from "../../lib/pipeline/kinds.ts";
import type { Site } from "../../lib/pipeline/site.ts";
import { counts } from "../../lib/store/amendments.ts";
import type { Entry, Round } from "../../lib/store/entries.ts";
import type { Position } from "./position.ts";
import { entryOf, requiredFor, type Session } from "./session.ts";

const absorbers = new WeakMap<Site, boolean>();

/** Whether a site is, or holds, an `orElse`, an `onFailure` or a list with `tolerate`. */
export function mayAbsorb(site: Site): boolean {
  const may =
    absorbers.get(site) ??
    (has(site, "fallsBack") || (site.kind === "each" && site.tolerate !== undefined) || site.children.some(mayAbsorb));
  absorbers.set(site, may);
  return may;
}

async function countingEntry(session: Session, site: Site, position: Position): Promise<Entry | undefined> {
  const entry = await entryOf(session, site, position, true);
  return counts(entry, requiredFor(session, site, position)) ? entry : undefined;
}

async function absorbedInAll(session: Session, sites: readonly Site[], position: Position): Promise<number> {
  const each = await Promise.all(
    sites.filter((site) => mayAbsorb(site)).map((site) => absorbedIn(session, site, position)),
  );
  return each.reduce((sum, count) => sum + count, 0);
}

/** How many failures were absorbed in a site that has finished. Work that was given up counts once, whatever was in it. */
export async function absorbedIn(session: Session, site: Site, position: Position): Promise<number> {
  if (!mayAbsorb(site)) return 0;
  const keepsEntry = traitsOf(site).entry !== undefined && site.kind !== "undo";
  const entry = keepsEntry ? await countingEntry(session, site, position) : undefined;
  if (has(site, "itemized")) return (entry && "absorbed" in entry && entry.absorbed) || 0;
  if (has(site, "fallsBack")) {
    const [primary, alternative] = [site.children.slice(0, 1), site.children.slice(1)];
    return entry?.done
      ? 1 + (await absorbedInAll(session, alternative, position))
      : absorbedInAll(session, primary, position);
  }
  // Only the last round of a `withRetry` or `poll` gave the result.
  const rounds = entry?.kind === "round" ? { ...position.rounds, [site.id]: entry satisfies Round } : position.rounds;
  return absorbedInAll(session, site.children, { ...position, rounds });
}
