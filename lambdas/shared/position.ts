import type { StageError } from "../../lib/pipeline/errors.ts";
import { ancestors, type Site } from "../../lib/pipeline/site.ts";
import type { ItemPath } from "../../lib/store/entries.ts";
import { LazyValue, type ValueStore } from "../../lib/store/lazy-value.ts";
import type { Directions, Errand, Rounds, SavedPosition } from "../../lib/synth/protocol.ts";

/** Where a run is, with the value that is on its way through the tree. Ops change it in place. */
export interface Position {
  readonly items: readonly number[];
  readonly path: ItemPath;
  value: LazyValue;
  rounds: Rounds;
  /** Values kept for later, by site id: the input of a `sequence`, a fallback or a poll, or the progress of a list. */
  held: Map<number, LazyValue>;
  replay: boolean;
  directions: Directions;
  /** The error that an `onFailure` is about to receive. */
  error?: StageError;
  errand?: Errand;
  /** The third argument of the stage that is about to be called. */
  needs?: Readonly<Record<string, unknown>>;
}

/** A position without its value: what a step takes over from the step around it. */
export type Whereabouts = Pick<Position, "items" | "path" | "rounds" | "replay">;

/** The position of a step that gets this value. */
export function positionAt({ items, path, rounds, replay }: Whereabouts, value: LazyValue): Position {
  return { items, path, value, rounds, replay, held: new Map(), directions: {} };
}

/** A position from its JSON. */
export function restorePosition(store: ValueStore, saved: Omit<SavedPosition, "run">, value: LazyValue): Position {
  const { items, path, rounds, replay, errand } = saved;
  const held = new Map(Object.entries(saved.held).map(([id, ref]) => [Number(id), LazyValue.ofRef(store, ref)]));
  return { items, path, value, rounds, held, replay, errand, directions: {} };
}

/** A position as JSON, with only what a site and the scopes around it will need. */
export async function savePosition(
  position: Position,
  site: Site,
  inlineBytes: number,
): Promise<Omit<SavedPosition, "run">> {
  const { items, path, rounds, held, replay, errand } = position;
  const needed = new Set([site, ...ancestors(site)].map(({ id }) => id));
  const refs = [...held]
    .filter(([id]) => needed.has(id))
    .map(async ([id, value]) => [id, await value.ref(inlineBytes)]);
  return {
    items,
    path,
    rounds: Object.fromEntries(Object.entries(rounds).filter(([id]) => needed.has(Number(id)))),
    held: Object.fromEntries(await Promise.all(refs)),
    replay,
    errand,
  };
}
