// How the results that later stages need are stored.
import { isNamed } from "../pipeline/kinds.ts";
import { wiringOf } from "../pipeline/needs.ts";
import type { Site } from "../pipeline/site.ts";
import { hashText } from "./digest.ts";
import type { LazyValue } from "./lazy-value.ts";

/** The id of the entry that has a site's result. A map has no id that lasts through edits, so its label stands in. */
export function keptIdOf(site: Site, id: string): string {
  if (isNamed(site)) return `!kept ${id}`;
  const twins = [...wiringOf(site).needed].filter((other) => typeof other !== "string" && other.label === site.label);
  return `!kept ${hashText(site.label)} ${twins.indexOf(site)}`;
}

/** One digest for all that a call needed. */
export async function digestOfNeeds(needs: readonly (readonly [name: string, value: LazyValue])[]): Promise<string> {
  const digests = await Promise.all(needs.map(async ([name, value]) => `${name} ${await value.digest()}`));
  return hashText(digests.sort().join());
}
