// Gives the items of a list their ids, which are those that the run knew them by before.
import { has, traitsOf } from "../pipeline/kinds.ts";
import { idMaker, itemsOf, keysOf, keyText } from "../pipeline/lists.ts";
import { childOf, type Site, type SiteOf } from "../pipeline/site.ts";
import { digestOf, hashText } from "../store/digest.ts";
import { decode, encode, type Json } from "../store/encoding.ts";
import type { CallEntry, ListEntry } from "../store/entries.ts";
import type { LazyValue } from "../store/lazy-value.ts";
import { type KnownItem, loadItems, type Manifest } from "../store/manifest.ts";
import type { RunStore } from "../store/run-store.ts";
import type { StoredItem } from "../store/stored-run.ts";
import { recoverItems } from "./format1-items.ts";

type ListSite = SiteOf<"each">;

/** The items of a list, and how they differ from those that the run has met. */
export interface Identified {
  readonly items: readonly KnownItem[];
  /** The items that the run has met and the list no longer has. */
  readonly dropped: readonly KnownItem[];
  /** The ids of those that a new item might be, with other content. Empty unless there are new items. */
  readonly maybeChanged: ReadonlySet<string>;
  /** Whether the list has changed around items of which only the index is known, so that they may have moved. */
  readonly mayHaveMoved: boolean;
}

/** The step that gets each item as it is, if one does. */
function leadingStep(site: Site): Site | undefined {
  if (has(site, "named")) return site;
  const passesOn = !has(site, "ownStates") && ["inOrder", "inside"].includes(traitsOf(site).children);
  return passesOn ? leadingStep(childOf(site)) : undefined;
}

/** The items that a run has met in a list. `holder` has the list's entry. */
export async function knownItems(
  holder: StoredItem,
  site: ListSite,
  idOf: (site: Site) => string,
): Promise<readonly KnownItem[]> {
  const { store } = holder.run;
  const entry = holder.entries[idOf(site)] as ListEntry | undefined;
  if (!entry) return [];
  if (entry.manifest) {
    const { chunks, dropped } = await store.load<Manifest>(entry.manifest);
    return loadItems(store, dropped ? [...chunks, [0, dropped]] : chunks);
  }
  // With no manifest, an item's id is its index, and its content is known only as the input of its first stage.
  const leading = leadingStep(childOf(site));
  const digests = new Map(Array.from({ length: entry.length }, (_, index) => [String(index), ""]));
  for await (const { path, entries } of holder.items(idOf(site))) {
    digests.set(path.at(-1) as string, (leading && (entries[idOf(leading)] as CallEntry | undefined)?.input) || "");
  }
  return [...digests].map(([id, digest]) => [id, null, digest]);
}

/** Pairs the items that have no id yet with the known ones of the same name, in order. */
function pairByName(
  ids: (string | undefined)[],
  unpaired: Map<string, KnownItem>,
  nameAt: (index: number) => string,
  knownName: (item: KnownItem) => string | undefined,
): void {
  const byName = new Map<string | undefined, string[]>();
  for (const item of [...unpaired.values()].reverse()) {
    const name = knownName(item);
    byName
      .set(name, byName.get(name) ?? [])
      .get(name)
      ?.push(item[0]);
  }
  for (let index = 0; index < ids.length && unpaired.size > 0; index++) {
    ids[index] ??= byName.get(nameAt(index))?.pop();
    unpaired.delete(ids[index] ?? "");
  }
}

async function contentsOf(store: RunStore, site: ListSite, list: LazyValue): Promise<readonly Json[]> {
  const json = await list.json();
  if (Array.isArray(json)) return itemsOf(site, json) as Json[];
  return encode([...itemsOf(site, await list.value())], store.codecs) as Json[];
}

/** Identifies the items of a list: by key if it has one, and otherwise by content. */
export async function identify(
  store: RunStore,
  site: ListSite,
  list: LazyValue,
  known: readonly KnownItem[],
): Promise<Identified> {
  const { keyOf } = site;
  const contents = await contentsOf(store, site, list);
  const keys = keyOf && keysOf(site, (json) => keyOf(decode(json as Json, store.codecs)), contents).map(hashText);
  const digestAt = (index: number): string => digestOf(contents[index] as Json);
  const ids = new Array<string | undefined>(contents.length);
  const unpaired = new Map(known.map((item) => [item[0], item]));
  const keyed = new Set<string>();

  // Today's key is asked about yesterday's items too, so that one can be added or changed between a failure and its resume.
  const knownKey = ([id, content, digest]: KnownItem): string => {
    try {
      const key = digest === undefined ? keyText(keyOf?.(decode(content, store.codecs))) : undefined;
      if (key !== undefined) keyed.add(id);
      return key === undefined ? id : hashText(key);
    } catch {
      return id;
    }
  };
  // Format 1 left gaps between the items whose content is known, and pairing equal items in order would close them.
  for (const [id, , digest] of known.every((item) => item[2] !== undefined) ? known : []) {
    const index = Number(id);
    if (index < ids.length && digest === digestAt(index) && unpaired.delete(id)) ids[index] = id;
  }
  if (keys) pairByName(ids, unpaired, (index) => keys[index] as string, knownKey);
  pairByName(ids, unpaired, digestAt, ([, content, digest]) => digest ?? digestOf(content));

  // An item of which only the index is known keeps it, unless there is a sign that the items have moved.
  const isInPlace = known.length <= ids.length && ids.every((id, index) => !id || id === String(index));
  const newId = idMaker(new Set(known.map(([id]) => id)));
  let hasNew = false;
  const items = contents.map((content, index): KnownItem => {
    const own = String(index);
    if (!ids[index] && isInPlace && unpaired.get(own)?.[2] === "" && unpaired.delete(own)) return [own, content];
    hasNew ||= !ids[index];
    return [ids[index] ?? newId(keys?.[index] ?? digestAt(index)), content];
  });
  const maybeChanged = new Set(hasNew ? [...unpaired.keys()].filter((id) => !keyed.has(id)) : []);
  const hasChanged = !isInPlace || known.length !== ids.length;
  const mayHaveMoved = hasChanged && known.some(([, , digest]) => digest === "");
  return { items, dropped: [...unpaired.values()], maybeChanged, mayHaveMoved };
}

/** Identifies the items of a list that the run may have met. `holder` has the list's entry. */
export async function identifyIn(
  holder: StoredItem,
  site: ListSite,
  list: LazyValue,
  idOf: (site: Site) => string,
): Promise<Identified> {
  const { store } = holder.run;
  const known = await knownItems(holder, site, idOf);
  const identified = await identify(store, site, list, known);
  if (!identified.mayHaveMoved) return identified;
  // The first resume to reach the list has dealt with that.
  if ((holder.entries[idOf(site)] as ListEntry).manifest) return { ...identified, mayHaveMoved: false };
  const recovered = await recoverItems(holder, known);
  return recovered ? identify(store, site, list, recovered) : identified;
}
