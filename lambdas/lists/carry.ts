// What a list's lanes share, and what each carries from one invocation to the next.

import type { Ref } from "../../lib/store/blobs.ts";
import type { Brief } from "../../lib/store/brief.ts";
import type { Bookmark, Entries, Entry, Round } from "../../lib/store/entries.ts";
import type { Term } from "../../lib/store/epochs.ts";
import type { Failure } from "../../lib/store/failure.ts";
import type { Bound, Span } from "../../lib/store/journal.ts";
import type { Chunk } from "../../lib/store/manifest.ts";
import type { RunStore } from "../../lib/store/run-store.ts";
import type { Load } from "../../lib/synth/protocol.ts";
import type { Whereabouts } from "../shared/position.ts";

/** The entries that earlier lanes wrote for some items, by item id. */
export type EarlierEntries = readonly (readonly [id: string, entries: Entries])[];

/** What the lanes of a wave have to do. */
export interface Work {
  readonly length: number;
  readonly chunks: readonly Chunk[];
  /** The items to start. Lanes claim them in this order. */
  readonly todo: readonly Span[];
  /** References to `EarlierEntries`, by the position of the chunk whose items they are about. */
  readonly earlier: Readonly<Record<number, readonly Ref[]>>;
  /** Those that wait for a later wave. */
  readonly later?: readonly Span[];
  /** The term in which the list has finished before. The failures that it had tolerated by then stand. */
  readonly endedIn?: Term;
}

/** Where a loop is, between turns. */
export interface LoopNote extends Bookmark {
  /** Whether the round at hand may have entries. */
  replay: boolean;
  isOver?: boolean;
}

/** What an item remembers about a step that is under way, so that no map or test is evaluated twice. */
export interface Note<Value> {
  /** Its result, until the step around it has one. */
  value?: Value;
  /** The branch of a route that was taken, or 1 once a fallback has left its primary, or an undoable step has started. */
  branch?: number;
  round?: Round;
  loop?: LoopNote;
  /** Its result is stored for the stages that need it. */
  isKept?: boolean;
  /** No Lambda is at work in this saga any more. */
  isQuiet?: boolean;
  /** Its errand may find stored work: its own from before a throttle, or that of the lane. */
  isRepeated?: boolean;
  /** When a sleep, the pause before the next round, or a wait for a limit ends. */
  wakeAt?: number;
  /** The item is parked at this step. For an errand, that goes with the step's input. */
  waiting?: Pick<Whereabouts, "rounds" | "replay"> & Partial<Whereabouts>;
  input?: Value;
  /** How an errand came back, if not with a value. */
  failure?: Ref;
  paused?: Ref;
}

/** An item that has started and not finished. */
export interface SavedItem {
  readonly index: number;
  readonly id: string;
  readonly input: Ref;
  readonly entries: Entries;
  /** By site id. */
  readonly notes: Readonly<Record<number, Note<Ref>>>;
  /** Whether its lane has written all of its entries. */
  readonly adopted?: boolean;
  /** Whether its steps with states of their own may have entries. */
  readonly replay: boolean;
}

/** How an item ended: its result and how many failures that absorbed, or its input and the failure that the list tolerated. */
export type Outcome = readonly [index: number, value: Ref, failure?: Failure | null, absorbed?: number];

/** A lane's pages that no summary stands for yet: where they begin, their number, and what they say. */
export interface Tally {
  readonly from: Bound;
  readonly pages: number;
  readonly brief?: Brief;
}

/** Everything that a lane knows. */
export interface Carry {
  /** How many invocations the lane has taken. */
  turn: number;
  hand: readonly SavedItem[];
  /** The items that it has claimed and not started. */
  claimed: readonly Span[];
  /** Each refers to some `Outcome`s. */
  outcomes: readonly Ref[];
  finished: number;
  tolerated: number;
  lastFailure?: Pick<Error, "name" | "message">;
  /** How many calls it has made, or sent errands for. */
  calls: number;
  /** The errands that are out: the name of a stage, or an item and a site. */
  errands?: readonly (string | { readonly item: string; readonly site: number })[];
  /** One of them was throttled. */
  throttled?: boolean;
  load: Load;
  /** How many times in a row its Lambda has died with no call ending. */
  crashes: number;
  careful?: boolean;
  /** The most items that a Lambda has room for, if the lane has found a bound. */
  share?: number;
  /** Its Lambda died with several calls under way, so its items must run apart to show which was the cause. */
  suspect?: boolean;
  /** There is nothing left to claim. */
  exhausted?: boolean;
  tally?: Tally;
}

/** A load of nothing. */
export const NO_LOAD: Load = { calls: 0, busyMs: 0, wallMs: 0 };

/** The carry of a lane that has not begun. */
export function firstCarry(hand: readonly SavedItem[] = []): Carry {
  return { turn: 0, hand, claimed: [], outcomes: [], finished: 0, tolerated: 0, calls: 0, load: NO_LOAD, crashes: 0 };
}

/** Saves a carry for the next state. With an error's fields in it, it stays out of the history. */
export function saveCarry(store: RunStore, carry: Carry, inlineBytes: number): Promise<Ref> {
  const failureIn = (entry: Entry): Failure | undefined =>
    entry.kind === "round" ? entry.retry?.after : "failure" in entry ? entry.failure : undefined;
  const hasFields = carry.hand.some(({ entries }) => Object.values(entries).some((entry) => failureIn(entry)?.fields));
  return store.save(carry, hasFields ? 0 : inlineBytes);
}
