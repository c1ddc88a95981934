// Sets of a list's items, as runs of consecutive indices.
import type { Span } from "../../lib/store/journal.ts";

/** How many items some spans hold. */
export function countOf(spans: readonly Span[]): number {
  return spans.reduce((count, [from, to]) => count + to - from, 0);
}

/** The items from the nth of some spans on, and at most `count` of them. */
export function slice(spans: readonly Span[], nth: number, count = Infinity): Span[] {
  const found: Span[] = [];
  let passed = 0;
  for (const [from, to] of spans) {
    const span: Span = [Math.max(from, from + nth - passed), Math.min(to, from + nth + count - passed)];
    if (span[0] < span[1]) found.push(span);
    passed += to - from;
  }
  return found;
}

/** Spans in order, with those that touch or overlap joined. */
export function joined(spans: readonly Span[]): Span[] {
  const found: [number, number][] = [];
  for (const [from, to] of spans.toSorted(([a], [b]) => a - b)) {
    const last = found.at(-1);
    if (last && last[1] >= from) last[1] = Math.max(last[1], to);
    else found.push([from, to]);
  }
  return found;
}
