// The one decision behind a tick and a catch-up: which time is next, and whether to start it.
import { isExpired, type RunRecord } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import type { Calendar } from "./calendar.ts";
import { atLatest, type Cursor, firstCursor, onLine, passed, withSince } from "./cursor.ts";
import { Notes } from "./notes.ts";
import { recordOf, type Slot, slotAt } from "./slot.ts";

const CURSOR = "cursor";
// A tick has a minute, and a backfill may have left years of finished runs in its way.
const MOST_MOVES = 500;
const RETRY_MINUTES = { first: 1, longest: 6 * 60 };
// Ticks are not exactly a minute apart.
const HALF_A_TICK_MS = 30_000;

/** Where a schedule stands. */
export interface Standing {
  /**
   * `due`: the caller is to start the slot's run. `idle`: its time has not come. `waiting`: it was started a moment
   * ago, or has failed and is not to be resumed yet. `passing`: there are more finished runs to move past.
   */
  readonly state: "due" | "idle" | "running" | "stopped" | "waiting" | "passing";
  /** The oldest scheduled time that has not succeeded. */
  readonly slot: Slot;
  readonly record?: RunRecord;
  /** How long ago the oldest time that is owed came. */
  readonly behindMs: number;
  /** The times just passed over because their runs expired without success. */
  readonly expired: readonly Slot[];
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
  record: RunRecord | undefined,
  { now, sentAt, backsOff }: Look,
  clock: number,
): Cursor | Standing["state"] {
  if (record && (record.status === "SUCCEEDED" || isExpired(record, clock))) return passed(calendar, cursor);
  if (record?.status === "RUNNING") return "running";
  // An execution that has not opened its run yet is running too.
  if (backsOff && cursor.tries && clock < cursor.tries.at + HALF_A_TICK_MS) return "waiting";
  let moved = withSince(calendar, cursor, sentAt);
  // A run that has begun is finished first, whatever line it came from.
  if (moved === cursor && !record) moved = onLine(calendar, cursor, now);
  if (moved === cursor && record?.status !== "STOPPED") moved = atLatest(calendar, cursor, now);
  if (moved !== cursor) return moved;
  if (cursor.next > now) return "idle";
  if (record?.status === "STOPPED") return "stopped";
  return backsOff && clock < retryAt(cursor, record) ? "waiting" : "due";
}

async function walk(target: Target, calendar: Calendar, from: Cursor, look: Look): Promise<[Cursor, Standing]> {
  const expired: Slot[] = [];
  for (let cursor = from, moves = 0; ; moves++) {
    const slot = slotAt(calendar, cursor.next, cursor.last);
    const record = cursor.next <= look.now || cursor.tries ? await recordOf(target, slot) : undefined;
    const clock = target.now();
    const moved = moves < MOST_MOVES ? move(calendar, cursor, record, look, clock) : "passing";
    if (typeof moved === "string") {
      const behindMs = Math.max(0, look.now - (cursor.behindSince ?? cursor.next));
      const tries = { count: (cursor.tries?.count ?? 0) + 1, at: clock };
      return [moved === "due" ? { ...cursor, tries } : cursor, { state: moved, slot, record, behindMs, expired }];
    }
    if (record && record.status !== "SUCCEEDED" && isExpired(record, clock)) expired.push(slot);
    cursor = moved;
  }
}

/**
 * Moves the cursor past all that is finished, and says where it stands. Of several callers at once, one is told `due`.
 * The cursor only saves work: it is the run's own record that keeps a time from running twice.
 */
export async function advance(target: Target, calendar: Calendar, look: Look): Promise<Standing> {
  const notes = new Notes(target);
  for (;;) {
    const note = await notes.read<Cursor>(CURSOR);
    const from = note.value ?? firstCursor(calendar, look.sentAt ?? look.now);
    const [cursor, standing] = await walk(target, calendar, from, look);
    if (cursor === note.value || (await notes.write(CURSOR, note, cursor))) return standing;
  }
}
