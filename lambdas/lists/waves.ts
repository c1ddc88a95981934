// Decides how many lanes the rest of a list gets, and in which kind of Map. Pure.

import { has } from "../../lib/pipeline/kinds.ts";
import type { ListEntry } from "../../lib/store/entries.ts";
import { CHILD_EVENTS, UNLIMITED_EVENTS } from "../../lib/synth/history-budget.ts";
import { INLINE_MAP_WIDTH, MOST_LANES } from "../../lib/synth/limits.ts";
import type { ListBody } from "../../lib/synth/list-body.ts";
import type { Load, Wave } from "../../lib/synth/protocol.ts";
import type { Carry } from "./carry.ts";
import { lanesWorth } from "./load.ts";
import type { Stall } from "./stall.ts";

/** What a list has done and learnt so far. It is kept between its waves. */
export interface ListProgress extends Pick<Carry, "outcomes" | "tolerated" | "lastFailure" | "share" | "careful"> {
  entry: ListEntry;
  /** The wave that is under way, and when it was planned. */
  wave?: Wave;
  plannedAt: number;
  isInline?: boolean;
  load: Load;
  /** The history events that lanes may still use in this execution, and how many an item took in the last wave. */
  events: number;
  eventsPerItem?: number;
  /** The most lanes that Lambda has lately had room for, and the waves in a row for which it has had none. */
  ceiling?: number;
  stall?: Stall;
  /** How many waves have had a time limit. */
  timed: number;
  /** How many have come back without the report of a lane. */
  lostWaves?: number;
}

/** What is left of a list, and where it runs. */
export interface Demand {
  readonly count: number;
  /** The items in hand are suspects of a crash, and are all that this wave takes. */
  readonly isolates: boolean;
  readonly reserved: number | undefined;
  readonly express: boolean;
  readonly inMapRun: boolean;
  readonly now: number;
}

/** A wave without what the store has to give it. */
export type WavePlan = Omit<Wave, "id" | "work" | "tolerance"> & { readonly isInline: boolean };

// A lane's first and last states.
const LANE_EVENTS = 30;
// Relief lanes keep the number of waves, and with it the run's own history, small when lanes are few.
const MOST_WITH_RELIEF = 16;
const MOST_AHEAD = 10_000;
// Of a state's 256 KiB, for the carries of a wave's lanes together, and for one of them.
const CARRY_BYTES = { wave: 80 * 1024, lane: 32 * 1024 };
// A lane that is throttled ends. So that its place does not stay empty, a wave ends too; each later one lasts longer.
const WAVE_MS = { first: 900_000, throttled: 60_000 };

/** A lane's part of something that the lanes of a wave share. */
export function partOf(whole: number, { lanes }: Wave, lane: number): number {
  return Math.max(1, Math.floor(whole / lanes) + (lane < whole % lanes ? 1 : 0));
}

function endOf(body: ListBody, { ceiling, timed }: ListProgress, lanes: number, now: number): number | undefined {
  if (ceiling !== undefined && lanes >= ceiling) return now + WAVE_MS.throttled * 2 ** (timed / 2);
  // The other lanes would stand idle until the last reply had come.
  const awaitsReplies = body.errands.some((errand) => typeof errand !== "string" && has(errand, "awaitsReply"));
  return lanes > 1 && !awaitsReplies ? now + WAVE_MS.first * 2 ** timed : undefined;
}

/** Plans the next wave. */
export function planWave(body: ListBody, progress: ListProgress, demand: Demand): WavePlan {
  const { site, callsOut, passEvents, turnEvents } = body;
  const { count, isolates, reserved, express, inMapRun, now } = demand;
  const bound = Math.min(site.concurrency, MOST_LANES, count);
  const canDistribute = !express && !inMapRun;
  const mostLanes = Math.min(
    bound,
    canDistribute && !isolates ? MOST_LANES : INLINE_MAP_WIDTH,
    reserved ?? Infinity,
    progress.ceiling ?? Infinity,
  );
  const share = isolates ? 1 : Math.min(site.perLambda ?? (reserved ? 1 : Infinity), progress.share ?? Infinity);
  const worth = lanesWorth(body, progress.load, count, progress.wave?.lanes ?? 1);
  const leastLanes = Math.max(1, Math.ceil(bound / (callsOut ? 1 : share)));
  const leastEvents = 3 * turnEvents;
  // With no other history to go on in, the lanes are as many as this one has room for.
  const affordable = express || canDistribute ? Infinity : Math.max(1, Math.floor(progress.events / leastEvents));
  const lanes = Math.min(Math.max(leastLanes, worth), mostLanes, affordable);
  const atOnce = Math.min(bound, lanes * share);
  const width = passEvents === 0 ? atOnce : Math.min(bound + Math.min(body.ahead, MOST_AHEAD), count);

  const likely = Math.max(
    lanes * (LANE_EVENTS + Math.ceil(count / width) * passEvents),
    count * (progress.eventsPerItem ?? 0),
  );
  const fits = lanes <= INLINE_MAP_WIDTH && Math.max(1.25 * likely, lanes * leastEvents) <= progress.events;
  const isInline = fits || !canDistribute;
  const total =
    isInline || isolates ? lanes : Math.max(lanes, Math.min(MOST_WITH_RELIEF, Math.floor(likely / CHILD_EVENTS)));
  return {
    isInline,
    lanes,
    total,
    mostLanes: Math.min(mostLanes, affordable),
    leastLanes,
    width,
    atOnce,
    events: express
      ? UNLIMITED_EVENTS
      : Math.max(leastEvents, isInline ? Math.floor(progress.events / lanes) : CHILD_EVENTS),
    inlineBytes: Math.min(CARRY_BYTES.lane, Math.floor(CARRY_BYTES.wave / total)),
    until: total > lanes ? undefined : endOf(body, progress, lanes, now),
    careful: progress.careful,
    inMapRun: inMapRun || !isInline,
  };
}
