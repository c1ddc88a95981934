// What a run's record remembers of the code, so that its entries can be read and matched without that code.
import { nameOf, type Site } from "../pipeline/site.ts";

/** A step that keeps entries. */
export interface StoredStep {
  /** What its entries are stored under: the key that it had in the code when the run first met it, if that was free. */
  readonly id: string;
  readonly kind: Site["kind"];
  /** Its name, if that is no longer the one in its id. */
  readonly name?: string;
  /** For a loop or saga, the combinator that made it. An implicit saga has none. */
  readonly role?: string;
  /** The ids of the steps around it, outermost first. */
  readonly within?: readonly string[];
  /** Those of them in whose alternative it lies. */
  readonly alternativeOf?: readonly string[];
  /** The fingerprint of the config that `provide` gave it; "unknown" if format 1 stored it. */
  readonly config?: string;
  /** The keys of the records of branches that it lies in. */
  readonly keys?: string;
  /** The place of the innermost branch that it lies in: the index of each child on the way there, each with a dot. */
  readonly branch?: string;
  /** For a tap, short hashes of the words of its function. */
  readonly words?: string;
  /** The names of the named steps on either side, if that is all that format 1 knew of its place. */
  readonly between?: { readonly before?: string; readonly after?: string };
  /** The code that last ran does not have it. It is kept in case that deploy is rolled back. */
  readonly gone?: true;
}

/** The steps of the code that last ran, in execution order, and then those that are gone. */
export type Layout = readonly StoredStep[];

/** The config of a step that was stored before configs were. It matches any. */
export const UNKNOWN_CONFIG = "unknown";

/** The name of a stored step; empty if it has none. */
export function storedName({ id, name }: StoredStep): string {
  return name ?? nameOf(id);
}

/** Whether a step is an `undo` or a `withResource`. */
export const hasUndoStep = ({ kind, role }: StoredStep): boolean => kind === "undo" || role === "withResource";

/** For each step in an `undo` or a `withResource`, which child it lies in: where their branches first part. */
export function childrenOf(layout: Layout, scope: StoredStep): Map<string, number> {
  const inside = layout.filter(({ within, gone }) => within?.includes(scope.id) && gone === scope.gone);
  const places = inside.map(({ branch = "" }) => branch.split(".").slice(0, -1));
  const [first = []] = places;
  const depth = first.findIndex((child, at) => places.some((place) => place[at] !== child));
  return new Map(inside.map(({ id }, at) => [id, Number(places[at]?.at(depth))]));
}

/** The steps with which an `undo` or a `withResource` undoes or releases. */
export function undoingSteps(layout: Layout, scope: StoredStep): StoredStep[] {
  const children = childrenOf(layout, scope);
  return layout.filter(({ id }) => children.get(id) === (scope.kind === "undo" ? 1 : 2));
}
