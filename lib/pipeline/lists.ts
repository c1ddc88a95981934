// What the options of a list mean. The in-process interpreter and the Lambda runtime both call these.
import { FatalError, kindOf, namedError, StageError } from "./errors.ts";
import type { SiteOf } from "./site.ts";

type ListSite = SiteOf<"each">;

/** An item that a list with `tolerate` went on without. */
export interface ItemFailure<In> {
  readonly index: number;
  readonly input: In;
  /** Without the error's own fields, in which HTTP clients keep credentials. */
  readonly error: StageError;
}

/** What a list with `tolerate` gives. Both arrays are in input order. */
export interface ListOutcome<In, Out> {
  readonly succeeded: Out[];
  readonly failed: ItemFailure<In>[];
}

/** The longest list that `each` and `eachPar` take. */
const MAX_LIST_ITEMS = 1_000_000;

/** The items that a list works through. */
export function itemsOf(site: ListSite, value: unknown): readonly unknown[] {
  if (!Array.isArray(value)) throw new TypeError(`${site.label} needs an array, but got ${kindOf(value)}.`);
  if (value.length <= MAX_LIST_ITEMS) return value;
  throw new FatalError(
    "ListTooLong",
    `${site.label} got ${value.length} items, and the limit is ${MAX_LIST_ITEMS}. Group them into fewer, larger items.`,
  );
}

/** A key as text, so that 7 and "7" are one key. Undefined for anything that cannot be a key. */
export function keyText(key: unknown): string | undefined {
  return typeof key === "string" || typeof key === "bigint" || Number.isFinite(key) ? String(key) : undefined;
}

/** The key of each item, refusing two that are the same. */
export function keysOf({ label }: ListSite, keyOf: (item: unknown) => unknown, items: readonly unknown[]): string[] {
  const indices = new Map<string, number>();
  return Array.from(items, (item, index) => {
    const given = keyOf(item);
    const key = keyText(given);
    if (key === undefined) {
      const got = typeof given === "number" ? given : kindOf(given);
      throw new FatalError("InvalidKey", `${label}: the key of item ${index} is ${got}. Give a string or a number.`);
    }
    if (indices.has(key)) {
      throw new FatalError(
        "DuplicateKey",
        `${label}: items ${indices.get(key)} and ${index} both have the key ${JSON.stringify(key.slice(0, 200))}. ` +
          "Remove one of them, or choose a key that tells them apart.",
      );
    }
    indices.set(key, index);
    return key;
  });
}

/** Makes ids from names. Equal names are told apart by their order among themselves, and no id in `taken` is given. */
export function idMaker(taken: { has(id: string): boolean } = new Set()): (name: string) => string {
  const counts = new Map<string, number>();
  return (name) => {
    for (let count = (counts.get(name) ?? 0) + 1; ; count++) {
      const id = count === 1 ? name : `${name}~${count}`;
      if (taken.has(id)) continue;
      counts.set(name, count);
      return id;
    }
  };
}

/** How many of a list's items may fail. */
export function failuresAllowed({ tolerate }: ListSite, length: number): number {
  if (!tolerate) return 0;
  // Rounding first keeps 29% of 100 from being 28.999….
  return tolerate.count ?? Math.floor(Number(((tolerate.percent * length) / 100).toFixed(6)));
}

/** The error of a list in which more items failed than it tolerates. */
export function tooManyFailures(site: ListSite, length: number, last: Pick<Error, "name" | "message">): Error {
  return namedError(
    "TooManyFailures",
    `More than ${failuresAllowed(site, length)} of ${length} items failed, one with ${last.name}: ${last.message}`,
  );
}

/** An item's failure as its list reports it. */
export function itemFailure(index: number, input: unknown, error: StageError): ItemFailure<unknown> {
  return { index, input, error: new StageError({ ...StageError.dataOf(error), fields: {} }) };
}
