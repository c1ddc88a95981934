import type { TimeWindow } from "../../pipeline/context.ts";

/** A stretch of time, in milliseconds since the epoch. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export const spanOf = ({ start, end }: TimeWindow): Span => ({ start: start.getTime(), end: end.getTime() });

export const windowOf = ({ start, end }: Span): TimeWindow => ({ start: new Date(start), end: new Date(end) });

/** A scheduled time as the id of its run spells it: 2026-03-31T06:00Z. */
export const runIdAt = (time: number): string => new Date(time).toISOString().replace(":00.000Z", "Z");

export const overlap = (a: Span, b: Span): boolean => a.start < b.end && b.start < a.end;

/** The parts of a window that none of the others holds. */
export function gapsIn({ start, end }: Span, others: readonly Span[]): Span[] {
  const gaps: Span[] = [];
  let reached = start;
  for (const other of [...others.toSorted((a, b) => a.start - b.start), { start: end, end }]) {
    if (reached < Math.min(other.start, end)) gaps.push({ start: reached, end: Math.min(other.start, end) });
    reached = Math.max(reached, other.end);
  }
  return gaps;
}
