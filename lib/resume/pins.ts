// Tells the uses of one stage apart by the inputs that they get.
import { has, isNamed } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import type { Site } from "../pipeline/site.ts";
import { type Layout, storedName, UNKNOWN_CONFIG } from "../store/layout.ts";
import type { Plan } from "../synth/plan.ts";
import { describeStep } from "./describe.ts";
import type { RehearsalPass } from "./pass.ts";

/** The stored steps that each site might be, where its name and config leave a doubt. */
export function rivalsIn(plan: Plan, layout: Layout): Map<Site, string[]> {
  const namesIn = (site: Site): string[] =>
    walk(site).flatMap((step) => (isNamed(step) ? [step.name, ...step.formerNames] : []));
  const rivalsOf = (site: Site): string[] => {
    const [names, { config }] = [namesIn(site), describeStep(site, ({ key }) => key)];
    const uses = layout.filter((step) => names.includes(storedName(step)));
    if (isNamed(site)) return uses.filter((step) => [config, UNKNOWN_CONFIG].includes(step.config)).map(({ id }) => id);
    return layout
      .filter((step) => has(step, "itemized") && uses.some(({ within }) => within?.includes(step.id)))
      .map(({ id }) => id);
  };
  const all = plan.sites
    .filter((site) => isNamed(site) || site.kind === "each")
    .map((site) => [site, rivalsOf(site)] as const);
  const claims = new Map<string, number>();
  for (const id of all.flatMap(([, ids]) => ids)) claims.set(id, (claims.get(id) ?? 0) + 1);
  return new Map(all.filter(([, ids]) => ids.length > 1 || ids.some((id) => (claims.get(id) ?? 0) > 1)));
}

/** The stored steps to which sites are held, whatever their neighbours suggest. */
export class Pins {
  /** By the site's key. */
  readonly ids = new Map<string, string>();
  readonly #tried = new Set<string>();

  /**
   * Pins each site to the stored step whose entries fit it better than its own, and better than they fit their owner.
   * A vote may rest on the result of a step that was itself mistaken, so a later pass can move a pin, though never back.
   */
  revise({ findings: { votes }, matched, sites, idOf }: RehearsalPass): boolean {
    const support = (site: Site | undefined, id: string): number => (site && votes.get(site.key)?.get(id)) ?? 0;
    const claimed = new Set<string>();
    for (const site of sites) {
      const [best] = [...(votes.get(site.key) ?? [])]
        .filter(([id, count]) => count > support(site, idOf(site)) && count > support(matched.get(id), id))
        .filter(([id]) => !claimed.has(id) && !this.#tried.has(`${site.key} ${id}`))
        .sort(([, a], [, b]) => b - a);
      if (!best) continue;
      const [id] = best;
      for (const [key, pinned] of this.ids) if (pinned === id) this.ids.delete(key);
      this.ids.set(site.key, id);
      this.#tried.add(`${site.key} ${id}`);
      claimed.add(id);
    }
    return claimed.size > 0;
  }
}
