// The one decision behind a tick and a catch-up: which time is next, and whether to start it.
import { isDeepStrictEqual } from "node:util";
import { isExpired, type RunRecord } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import type { UpstreamWait } from "../detail.ts";
import type { Calendar } from "./calendar.ts";
import { Coverage, type Owed, ownRun } from "./coverage.ts";
import { atLatest, CURSOR, type Cursor, firstCursor, onLine, passed, withSince } from "./cursor.ts";
import { horizonOf, judge } from "./gate.ts";
import { Notes } from "./notes.ts";
import { type Slot, type SlotResult, slotAt } from "./slot.ts";
import { Upstream } from "./upstream.ts";

// A tick has a minute, and a backfill may have left years of finished runs in its way.
const MOST_MOVES = 500;
const RETRY_MINUTES = { first: 1, longest: 6 * 60 };
// Ticks are not exactly a minute apart.
const HALF_A_TICK_MS = 30_000;

/** Where a schedule stands. */
export interface ScheduleStatus extends Owed {
  /**
   * `due`: the caller is to start the slot's run. `idle`: its time has not come. `waiting`: it was started a moment
   * ago, or has failed and is not to be resumed yet. `passing`: there are more finished runs to move past.
   * `overlaps`: parts of its window have succeeded under an earlier line, and it is for the user to run it.
   * `upstream`: the jobs that it comes after have not covered its window.
   */
  readonly state: "due" | "idle" | "running" | "stopped" | "waiting" | "passing" | "overlaps" | "upstream";
  /** What it waits for, in the state `upstream`. A look that backs off may find only a part. */
  readonly waitingFor?: readonly UpstreamWait[];
  /** The oldest scheduled time that has not succeeded. */
  readonly slot: Slot;
  /** How long ago the oldest time that is owed came. */
  readonly behindMs: number;
  /** The times just passed over because their runs expired without success. */
  readonly expired: readonly Slot[];
  /** The times just passed over because they succeeded under an earlier line. */
  readonly skipped: readonly SlotResult[];
}

/** When and how a schedule is looked at. */
export interface Look {
  readonly now: number;
  /** When the tick was sent. A schedule without `since` begins at the earliest such time, or else at the first look. */
  readonly sentAt?: number;
  /** Whether a run that has failed is left alone for a while, longer after each try. */
  readonly backsOff: boolean;
}

function retryAt({ tries }: Cursor, record: RunRecord | undefined): number {
  if (!tries) return 0;
  const minutes = Math.min(RETRY_MINUTES.first * 2 ** (tries.count - 1), RETRY_MINUTES.longest);
  return Math.max(tries.at, record?.ending?.endedAt ?? 0) + minutes * 60_000 - HALF_A_TICK_MS;
}

/** The cursor moved on by one step, or why it stays. */
function move(
  calendar: Calendar,
  cursor: Cursor,
  { record, covered }: Owed,
  { now, sentAt, backsOff }: Look,
  clock: number,
  horizon: number,
): Cursor | ScheduleStatus["state"] {
  if (covered) return covered.status === "SKIPPED" ? passed(calendar, cursor) : "overlaps";
  if (record && (record.status === "SUCCEEDED" || isExpired(record, clock))) return passed(calendar, cursor);
  if (record?.status === "RUNNING") return "running";
  // An execution that has not opened its run yet is running too.
  if (backsOff && cursor.tries && clock < cursor.tries.at + HALF_A_TICK_MS) return "waiting";
  let moved = withSince(calendar, cursor, sentAt);
  // A run that has begun is finished first, whatever line it came from.
  if (moved === cursor && !record) moved = onLine(calendar, cursor, now);
  if (moved === cursor && record?.status !== "STOPPED") moved = atLatest(calendar, cursor, horizon);
  if (moved !== cursor) return moved;
  if (cursor.next > now) return "idle";
  if (record?.status === "STOPPED") return "stopped";
  return backsOff && clock < retryAt(cursor, record) ? "waiting" : "due";
}

async function walk(
  target: Target,
  calendar: Calendar,
  coverage: Coverage,
  from: Cursor,
  look: Look,
): Promise<[Cursor, ScheduleStatus]> {
  const expired: Slot[] = [];
  const skipped: SlotResult[] = [];
  const upstream = new Upstream(target);
  const horizon = calendar.latestOnly && from.next <= look.now ? await horizonOf(upstream, look.now) : look.now;
  for (let cursor = from, moves = 0; ; moves++) {
    const time = slotAt(calendar, cursor.next, cursor.last);
    let owed: Owed = cursor.next <= look.now || cursor.tries ? await ownRun(target, time) : { slot: time };
    const clock = target.now();
    let moved = moves < MOST_MOVES ? move(calendar, cursor, owed, look, clock, horizon) : "passing";
    // Only a time that would start needs a look at the runs of earlier lines.
    if (!owed.record && (moved === "due" || moved === "waiting")) {
      owed = await coverage.owed(time);
      moved = move(calendar, cursor, owed, look, clock, horizon);
    }
    const verdict = moved === "due" ? await judge(upstream, calendar, cursor, owed, look.backsOff) : undefined;
    const waitingFor = verdict?.waitingFor.length ? verdict.waitingFor : undefined;
    if (verdict && verdict.cursor.next !== cursor.next) moved = verdict.cursor;
    else if (waitingFor) moved = "upstream";
    cursor = verdict?.cursor ?? cursor;
    if (typeof moved === "string") {
      const behindMs = Math.max(0, look.now - (cursor.behindSince ?? cursor.next));
      const tries = { count: (cursor.tries?.count ?? 0) + 1, at: clock };
      const status = { ...owed, state: moved, behindMs, expired, skipped, ...(waitingFor && { waitingFor }) };
      return [moved === "due" ? { ...cursor, tries } : cursor, status];
    }
    const { slot, record, covered } = owed;
    if (record && record.status !== "SUCCEEDED" && isExpired(record, clock)) expired.push(slot);
    if (covered) skipped.push(covered);
    cursor = moved;
  }
}

/**
 * Moves the cursor past all that is finished, and says where it stands. Of several callers at once, one is told `due`.
 * The cursor only saves work: it is the run's own record that keeps a time from running twice.
 */
export async function advance(
  target: Target,
  calendar: Calendar,
  coverage: Coverage,
  look: Look,
): Promise<ScheduleStatus> {
  const notes = new Notes(target);
  for (;;) {
    const note = await notes.read<Cursor>(CURSOR);
    const from = note.value ?? firstCursor(calendar, look.sentAt ?? look.now);
    const [cursor, status] = await walk(target, calendar, coverage, from, look);
    if (isDeepStrictEqual(cursor, note.value) || (await notes.write(CURSOR, note, cursor))) return status;
  }
}

/** Where the schedule stands, as a catch-up would find it, without moving its cursor. */
export async function peek(target: Target, calendar: Calendar): Promise<ScheduleStatus> {
  const now = target.now();
  const coverage = new Coverage(target, calendar);
  let cursor = (await new Notes(target).read<Cursor>(CURSOR)).value ?? firstCursor(calendar, now);
  for (;;) {
    const [moved, status] = await walk(target, calendar, coverage, cursor, { now, backsOff: false });
    if (status.state !== "passing") return status;
    cursor = moved;
  }
}
