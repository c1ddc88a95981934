// Where a schedule stands, and how that moves. Pure: times in, times out.
import type { Calendar } from "./calendar.ts";
import type { Span } from "./spans.ts";

/** The key of the note that holds the cursor. */
export const CURSOR = "cursor";

const MINUTE_MS = 60_000;

/** A point in a schedule. */
interface CalendarPoint {
  /** The calendar's line when `next` was worked out. */
  readonly line: string;
  /** The oldest time that has not been dealt with. */
  readonly next: number;
  /** The time dealt with just before it, unless some were left out. */
  readonly last?: number;
}

/** The one item that a tick reads, however old the job is. */
export interface Cursor extends CalendarPoint {
  /** Times before this moment have never been owed. */
  readonly origin: number;
  /** How often the schedule has started `next`, and when it last did. */
  readonly tries?: { readonly count: number; readonly at: number };
  /** A part of the window of `next` that an upstream job had not covered at the last look. */
  readonly awaits?: Span & { readonly job: string };
  /** With `catchUp: "latest"`, the oldest time that was left out since the last success. */
  readonly behindSince?: number;
  /** While the times before a former origin are run, that origin and the place to go back to. */
  readonly detour?: { readonly until: number; readonly back: CalendarPoint };
}

function minuteOf(time: number): number {
  return Math.floor(time / MINUTE_MS) * MINUTE_MS;
}

function startingAt(calendar: Calendar, origin: number): Cursor {
  return { line: calendar.line, origin, next: calendar.from(origin) };
}

/** The cursor of a schedule that is first looked at. Ticks come each minute, so none has passed since the deploy. */
export function firstCursor(calendar: Calendar, now: number): Cursor {
  return startingAt(calendar, calendar.since ?? minuteOf(now));
}

/** The cursor once its next time has been dealt with. */
export function passed(calendar: Calendar, { line, next, origin, detour }: Cursor): Cursor {
  // A line that has been replaced stays in the cursor, for `onLine` to find.
  return withSince(calendar, { line, origin, detour, last: next, next: calendar.after(next) });
}

/**
 * Follows a `since` that has moved: earlier times become owed, and those before a later one no longer are.
 * Without a `since`, a tick that was sent before the origin shows that the schedule was deployed by then.
 */
export function withSince(calendar: Calendar, cursor: Cursor, sentAt = Infinity): Cursor {
  const { line, next, last, origin, detour } = cursor;
  const since = calendar.since ?? (sentAt < origin ? minuteOf(sentAt) : undefined);
  if (detour && next >= detour.until) return withSince(calendar, { ...detour.back, origin });
  if (since === undefined) return cursor;
  if (since > next) return withSince(calendar, { ...startingAt(calendar, since), detour });
  // Once a time has been dealt with, older ones are not the latest.
  if (since >= origin || (calendar.latestOnly && last !== undefined)) return cursor;
  const back = detour ?? { until: origin, back: { line, next, last } };
  return withSince(calendar, { ...startingAt(calendar, since), detour: back });
}

/** Follows a cron line or zone that has changed. Times that only the new line has in the past were never missed. */
export function onLine(calendar: Calendar, cursor: Cursor, now: number): Cursor {
  if (cursor.line === calendar.line) return cursor;
  const { origin, last, detour } = cursor;
  const earliest = last === undefined ? calendar.from(origin) : calendar.after(last);
  const next = Math.max(earliest, calendar.upTo(Math.min(now, cursor.next)));
  // A daily job that moves to a later hour has had its run for that date.
  const repeatsDate =
    last !== undefined && calendar.dateOf(next) === calendar.dateOf(last) && calendar.isAloneOnDate(next);
  return { line: calendar.line, origin, last, detour, next: repeatsDate ? calendar.after(next) : next };
}

/** With `catchUp: "latest"`, leaves out all but the newest time that has come. */
export function atLatest(calendar: Calendar, cursor: Cursor, now: number): Cursor {
  const next = calendar.latestOnly ? calendar.upTo(now) : cursor.next;
  if (next <= cursor.next) return cursor;
  return { line: calendar.line, origin: cursor.origin, next, behindSince: cursor.behindSince ?? cursor.next };
}
