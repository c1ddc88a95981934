// Reads what format 1 stored, as format 2 would have stored it. Nothing else knows format 1.
import { has } from "../pipeline/kinds.ts";
import { keyPrefix, nameOf, type Site } from "../pipeline/site.ts";
import type { Blobs, Ref } from "./blobs.ts";
import { type Call, type Entries, type Entry, entryKey, type ItemPath, parseEntryKey } from "./entries.ts";
import { type Epoch, epochFrom, latest, type Rank, type Term } from "./epochs.ts";
import { type Layout, type StoredStep, UNKNOWN_CONFIG } from "./layout.ts";
import type { Fields } from "./table.ts";

interface OldEntry {
  readonly rank: Rank;
  readonly stamp: Epoch;
  readonly visit?: string;
  readonly tenure?: Term;
  readonly history?: readonly Call[];
  readonly length?: number;
  readonly rangeSize?: number;
}

interface OldRun {
  readonly layout: {
    /** For each name, the lists around each of its uses, innermost first and joined by commas. */
    readonly steps: readonly (readonly [name: string, uses: readonly string[]])[];
    /** Outermost first. `members` are the named steps inside, or with none, "<" the one before and ">" the one after. */
    readonly scopes: readonly { readonly id: string; readonly kind: Site["kind"]; readonly members: string[] }[];
  };
  readonly amendments?: { readonly aliases: object; readonly generations: Readonly<Record<string, number>> };
}

/** An entry. Its old fields stay, since a reply writes it back for an execution of the old code to read. */
export function entryOfFormat1(key: string, old: OldEntry): Entry {
  const { stamp, visit, tenure, history, length, rangeSize } = old;
  // A scope that a deploy had removed cannot void what was written since.
  const epoch = latest(stamp, epochFrom(history?.at(-1)?.execution ?? 1));
  if (history) {
    const item = parseEntryKey(key).path.map(Number);
    return { ...old, kind: "call", epoch, term: visit?.split(" ")[0], item } as unknown as Entry;
  }
  if (tenure) return { ...old, kind: "round", epoch, term: tenure } as unknown as Entry;
  if (!rangeSize) return { ...old, kind: "until" in old ? "sleep" : "mark", epoch } as unknown as Entry;
  const ranges = { size: rangeSize, length };
  return { kind: "list", rank: old.rank, epoch, term: "", length, partitions: 0, ranges } as Entry;
}

/** The result in an entry, if format 1 stored it. */
export function resultOfFormat1(entry: Entry): Ref | undefined {
  return entry.kind === "call" && "stamp" in entry ? entry.value : undefined;
}

/** The rank that the old code gives to the outcome of a callback that is waiting. */
export function endedRankOfFormat1({ rank }: Entry): Rank {
  return rank.replace(/ at \w+$/, " outcome") as Rank;
}

function isBetween(members: readonly string[]): boolean {
  return members.length === 2 && members[0]?.[0] === "<" && members[1]?.[0] === ">";
}

function layoutOf({ steps, scopes }: OldRun["layout"]): Layout {
  const named = steps.flatMap(([name, uses]) =>
    uses.map((lists, use): StoredStep => {
      const id = keyPrefix(name) + (use + 1);
      const around = scopes.filter((scope) =>
        scope.kind === "each" ? lists.split(",").includes(scope.id) : scope.members.includes(id),
      );
      return { id, kind: "stage", within: around.map((scope) => scope.id), config: UNKNOWN_CONFIG };
    }),
  );
  const unnamed = scopes.map(({ id, kind, members }): StoredStep => {
    // A tap or sleep knows only its neighbours, and is taken to lie in what lies around both.
    const found = members.map((member) => named.find((step) => step.id === member.replace(/^[<>]/, ""))?.within);
    const [first = [], ...others] = found.filter((within) => within !== undefined);
    const shared = first.filter((outer) => others.every((within) => within.includes(outer)));
    const within = shared.includes(id) ? shared.slice(0, shared.indexOf(id)) : shared;
    const [before, after] = members.map((member) => nameOf(member.slice(1)) || undefined);
    return { id, kind, within, ...(isBetween(members) && { between: { before, after } }) };
  });
  return [...named, ...unnamed.filter((step) => !has(step, "named"))];
}

/** The fields of a run's record that format 2 stores differently. */
export function recordOfFormat1({ layout, amendments }: OldRun): { layout: Layout; amendments?: Ref; format: 1 } {
  const generations = Object.entries(amendments?.generations ?? {}).map(([id, generation]) => [id, { generation }]);
  const value = amendments && { aliases: amendments.aliases, steps: { "": Object.fromEntries(generations) } };
  return { layout: layoutOf(layout), amendments: value && ({ value } as Ref), format: 1 };
}

/** The start of the keys of the pages of a list's journals. */
export function journalPrefixOfFormat1(list: string, path: ItemPath, rangeSize: number): string {
  return `${entryKey(list, path)}|${rangeSize}:`;
}

/** The items on some pages, which come range by range. An item's id is its index. */
export async function* itemsOfFormat1(blobs: Blobs, pages: AsyncIterable<Fields>): AsyncGenerator<[string, Entries]> {
  const items = new Map<string, Entries>();
  let range: string | undefined;
  for await (const { sk, page } of pages) {
    if (range !== String(sk).split("|")[2]) {
      yield* items;
      items.clear();
      range = String(sk).split("|")[2];
    }
    for (const [key, old] of (await blobs.load(JSON.parse(page as string))) as unknown as [string, OldEntry][]) {
      const { step, path } = parseEntryKey(key);
      const id = path.at(-1);
      if (id === undefined) continue;
      const entries = items.get(id) ?? {};
      if (old.rank > (entries[step]?.rank ?? "")) entries[step] = entryOfFormat1(key, old);
      items.set(id, entries);
    }
  }
  yield* items;
}
