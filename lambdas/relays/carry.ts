// What a relay carries from one turn to the next, and from one leg to the next.
import type { Site } from "../../lib/pipeline/site.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import type { HandoffEntry, ItemPath } from "../../lib/store/entries.ts";
import { DAWN, rankFrom, sortable } from "../../lib/store/epochs.ts";
import type { Failure } from "../../lib/store/failure.ts";
import type { SavedNotes } from "../lists/notebook.ts";
import type { Stall } from "../lists/stall.ts";
import { type Session, termOf } from "../shared/session.ts";
import type { LogProgress } from "./interpreter.ts";

/** All that a relay knows beyond what the table says. */
export interface RelayCarry {
  notes: SavedNotes;
  unwound: Record<string, LogProgress>;
  /** When it began, and how many legs have ended since. */
  readonly since: number;
  legs: number;
  /** The sites of the errands that are out, and the board on which one that fails tells why it ends the others. */
  errands?: readonly number[];
  board?: string;
  /** Whether a Lambda may have outlived its state, so that undoing has to look for one. */
  restless?: boolean;
  /** How many times in a row a Lambda has died with no call under way. */
  crashes?: number;
  /** How often an undo has found work still running, and how long errands have been throttled. */
  waits?: number;
  stall?: Stall;
}

/** What one leg leaves for the next: the carry, or how the relay has ended. */
export interface Baton {
  readonly carry: RelayCarry;
  readonly value?: Ref;
  readonly failure?: Failure;
}

const idFor = (site: Site): string => `!baton${site.id}`;

// Beside the other fields of an item.
const INLINE_BATON_BYTES = 32 * 1024;

/** Leaves the baton in the table, since a child execution cannot hand anything to the next. */
export async function passBaton(session: Session, site: Site, path: ItemPath, baton: Baton): Promise<void> {
  const { since, legs } = baton.carry;
  const rank = rankFrom(termOf(session), sortable(since, 9), sortable(legs));
  const position = await session.store.save(baton, INLINE_BATON_BYTES);
  await session.store.put(idFor(site), path, { kind: "handoff", rank, epoch: DAWN, position });
}

/** The latest baton. */
export async function takeBaton({ store }: Session, site: Site, path: ItemPath): Promise<Baton> {
  return store.load(((await store.get(idFor(site), path)) as HandoffEntry).position as Ref);
}
