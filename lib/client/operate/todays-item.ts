// Which item of today's list is one that the run had. A wrong one would be called under the other's idempotency key.
import type { Identified } from "../../resume/identify.ts";
import type { Json } from "../../store/encoding.ts";
import type { KnownItem } from "../../store/manifest.ts";
import { Refusal } from "../refusal.ts";
import { withoutErrorFields } from "../show/previews.ts";

type Path = readonly string[];

/** One list, as the run has it and as today's code makes it. */
export interface ListVersions {
  readonly before: readonly KnownItem[];
  readonly today: Identified;
}

const MOST_OFFERED = 10;
const LONGEST_PREVIEW = 100;

/** Refuses to guess which of today's new items an item has become. */
export class UncertainItem extends Refusal {
  /** Where the items around it are today, outermost first. */
  readonly outer: readonly number[];

  constructor(message: string, outer: readonly number[]) {
    super("InvalidInput", message);
    this.outer = outer;
  }
}

function leavesOf(json: Json, path: Path = []): Path[] {
  if (typeof json !== "object" || json === null) return [path];
  return Object.entries(json).flatMap(([name, field]) => leavesOf(field as Json, [...path, name]));
}

function columnOf(items: readonly KnownItem[], path: Path): string[] {
  const fieldOf = (json: unknown, name: string): unknown => (json as Record<string, unknown> | undefined)?.[name];
  return items.map(([, content]) => JSON.stringify(path.reduce(fieldOf, content)));
}

/** Whether a field that only this item has, such as an id, is as it was all along the list, and none shows a move. */
function isHeldByField({ before, today }: ListVersions, index: number): boolean {
  let isHeld = false;
  for (const path of leavesOf((before[index] as KnownItem)[1])) {
    const [was, now] = [columnOf(before, path), columnOf(today.items, path)];
    const own = was[index] as string;
    if (was.indexOf(own) !== was.lastIndexOf(own)) continue;
    // A map that sorts may number the items anew, and that field would look unchanged.
    if (now[index] !== own && now.includes(own)) return false;
    isHeld ||= was.every((value, at) => value === now[at]);
  }
  return isHeld;
}

/** The indices of today's items that the run's list does not have. */
function newIndices({ before, today }: ListVersions): number[] {
  const known = new Set(before.map(([id]) => id));
  return today.items.flatMap(([id], at) => (known.has(id) ? [] : [at]));
}

function hasStayed(versions: ListVersions, index: number): boolean {
  const { before, today } = versions;
  if (before.length !== today.items.length || !today.maybeChanged.has((before[index] as KnownItem)[0])) return false;
  const isOnlyChange = before.every(([id], at) => at === index || today.items[at]?.[0] === id);
  return isOnlyChange || isHeldByField(versions, index);
}

/** The indices that an item may have today: one if `isCertain`, and none if the list has just lost it. */
function placesOf(
  versions: ListVersions,
  index: number,
): { readonly places: readonly number[]; readonly isCertain: boolean } {
  const same = versions.today.items.findIndex(([id]) => id === versions.before[index]?.[0]);
  if (same >= 0) return { places: [same], isCertain: true };
  const places = newIndices(versions);
  const isCertain = places.includes(index) && hasStayed(versions, index);
  return { places: isCertain ? [index] : places, isCertain };
}

function previewOf([, content]: KnownItem): string {
  const json = withoutErrorFields(JSON.stringify(content));
  return json.length > LONGEST_PREVIEW ? `${json.slice(0, LONGEST_PREVIEW)}…` : json;
}

/** Some of the items to choose from, a line each. */
function offer({ today }: ListVersions, places: readonly number[], index: number): string {
  const nearest = places.toSorted((a, b) => Math.abs(a - index) - Math.abs(b - index)).slice(0, MOST_OFFERED);
  const lines = nearest.sort((a, b) => a - b).map((at) => `  ${at}: ${previewOf(today.items[at] as KnownItem)}`);
  const more = places.length - nearest.length;
  return [...lines, ...(more > 0 ? [`  and ${more} more`] : [])].join("\n");
}

/** Finds the items around a step in today's lists, outermost first. */
export class ItemFinder {
  readonly #movedTo: readonly number[];
  readonly #found: number[] = [];

  constructor(movedTo: readonly number[]) {
    this.#movedTo = movedTo;
  }

  /** Today's version of an item, or why that is not known. `depth` counts the lists around this one. */
  find(versions: ListVersions, index: number, depth: number): KnownItem | Refusal {
    const { places, isCertain } = placesOf(versions, index);
    const named = this.#movedTo[depth];
    const place = named ?? (isCertain ? places[0] : undefined);
    if (place !== undefined && places.includes(place)) {
      this.#found[depth] = place;
      return versions.today.items[place] as KnownItem;
    }
    if (places.length === 0) return new Refusal("InvalidInput", `Today's list no longer has what was item ${index}.`);
    const why =
      named === undefined
        ? `Item ${index} has changed or gone, and its place in today's list is not certain.`
        : `Item ${named} of today's list cannot be what was item ${index}.`;
    const message = `${why} Say which index it has moved to, if it is one of these:\n${offer(versions, places, index)}`;
    return new UncertainItem(message, this.#found.slice(0, depth));
  }
}
