// Format 1 stored no config, so uses of one stage that `provide` tells apart may have changed places unseen.
import { isNamed, traitsOf } from "../pipeline/kinds.ts";
import { ancestors, listsAround, type NamedSite, type Site, type SiteOf } from "../pipeline/site.ts";
import { storedName, UNKNOWN_CONFIG } from "../store/layout.ts";
import type { LazyValue } from "../store/lazy-value.ts";
import type { StoredItem } from "../store/stored-run.ts";
import { describeStep } from "./describe.ts";
import type { Findings } from "./findings.ts";
import { PROBLEMS } from "./problems.ts";

/** What the check needs of a pass that is over. */
interface Outcome {
  readonly sites: readonly Site[];
  readonly findings: Findings;
  readonly idOf: (site: Site) => string;
  readonly matched: ReadonlyMap<string, Site>;
}

/** Collects the reused work of such uses during a pass, and what shows that they are still in their places. */
export class UnknownConfigs {
  /** For each use, one item for which it has finished. */
  readonly #reused = new Map<NamedSite, StoredItem>();
  readonly #confirmed = new Set<Site>();

  reused(site: Site, id: string, item: StoredItem): void {
    if (isNamed(site) && item.run.steps.get(id)?.config === UNKNOWN_CONFIG) this.#reused.set(site, item);
  }

  /** A step that was called with this very record shows that each key still has its own result. */
  async joined(
    site: SiteOf<"fanout">,
    parts: readonly { readonly value?: LazyValue }[],
    record: LazyValue,
    item: StoredItem,
  ): Promise<void> {
    if (!site.keys || this.#reused.size === 0 || this.#confirmed.has(site)) return;
    const digest = await record.digest().catch(() => undefined);
    if (!Object.values(item.entries).some((entry) => digest && "input" in entry && entry.input === digest)) return;
    const digests = new Set(await Promise.all(parts.map(({ value }) => value?.digest())));
    // Equal results of one item say nothing about the others.
    if (digests.size === parts.length || item.path.length === 0) this.#confirmed.add(site);
  }

  /** Objects to the work of each use that might be another's. */
  check(pass: Outcome): void {
    for (const [site, item] of this.#reused) {
      const id = pass.idOf(site);
      const name = storedName(item.run.steps.get(id) ?? { id, kind: site.kind });
      const hasLostUse = [...item.run.steps.values()].some(
        (step) => step.config === UNKNOWN_CONFIG && storedName(step) === name && !pass.matched.has(step.id),
      );
      if (hasLostUse || pass.sites.some((other) => this.#mayHaveSwapped(pass, site, other)))
        pass.findings.object(PROBLEMS.unknownConfig(site), { item, id, site });
    }
  }

  #mayHaveSwapped({ findings, idOf }: Outcome, site: NamedSite, other: Site): boolean {
    if (!isNamed(other) || other.name !== site.name) return false;
    if (describeStep(other, idOf).config === describeStep(site, idOf).config) return false;
    const fork = ancestors(site).find((scope) => ancestors(other).includes(scope)) as Site;
    if (traitsOf(fork).children === "oneOf" || this.#confirmed.has(fork)) return false;
    if (fork.kind !== "fanout" && fork.kind !== "sequence") return true;
    // A branch takes its inputs with it when it moves, so only the same input leaves a doubt.
    const ids = [site, ...listsAround(site)].map(idOf);
    return [other, ...listsAround(other)]
      .filter((rival) => !ancestors(site).includes(rival))
      .some(({ key }) => ids.some((id) => findings.votes.get(key)?.has(id)));
  }
}
