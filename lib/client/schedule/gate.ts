// How a schedule's cursor moves when its times wait for upstream jobs.
import type { UpstreamWait } from "../detail.ts";
import type { Calendar } from "./calendar.ts";
import type { Owed } from "./coverage.ts";
import type { Cursor } from "./cursor.ts";
import { spanOf } from "./spans.ts";
import type { Upstream } from "./upstream.ts";

/** What upstream jobs make of a time that is due. */
export interface Verdict {
  /** The cursor has moved on if the time is left out. */
  readonly cursor: Cursor;
  /** Empty if the time may start, or is left out. */
  readonly waitingFor: readonly UpstreamWait[];
}

/**
 * The moment up to which `catchUp: "latest"` takes the newest time. Behind an upstream job that lags, the newest time of
 * all would always give way to the next before it could start.
 */
export async function horizonOf(upstream: Upstream, now: number): Promise<number> {
  const reached = await Promise.all(upstream.names.map((name) => upstream.reachedBy(name)));
  return Math.min(now, ...reached.map((time) => time ?? now));
}

/** Whether an upstream schedule has gone past a part of the window without a run, as when it began later. */
async function isPassedBy(upstream: Upstream, { job, missing: [first], runIds }: UpstreamWait): Promise<boolean> {
  return runIds.length === 0 && Number(first?.end) <= ((await upstream.reachedBy(job)) ?? -Infinity);
}

/** Decides on the cursor's next time. If `isBrief`, it is enough to find one thing that the time waits for. */
export async function judge(
  upstream: Upstream,
  calendar: Calendar,
  { awaits, ...cursor }: Cursor,
  { slot, record }: Owed,
  isBrief: boolean,
): Promise<Verdict> {
  // Without `since`, nobody has asked for a window that reaches back to before its upstream jobs began.
  const isBeginning = calendar.since === undefined && cursor.last === undefined && !record;
  // A window may hold thousands of upstream runs, which a tick must not read again each minute.
  const isKnown = isBrief && !isBeginning && awaits !== undefined && upstream.names.includes(awaits.job);
  let waitingFor = isKnown ? await upstream.waitsFor(awaits, [awaits.job]) : [];
  if (waitingFor.length === 0) waitingFor = await upstream.waitsFor(spanOf(slot.window));
  for (const wait of isBeginning ? waitingFor : []) {
    if (await isPassedBy(upstream, wait))
      return { cursor: { ...cursor, next: calendar.after(cursor.next) }, waitingFor: [] };
  }
  const [first] = waitingFor;
  const latest = first?.missing.at(-1);
  return {
    cursor: first && latest ? { ...cursor, awaits: { job: first.job, ...spanOf(latest) } } : cursor,
    waitingFor,
  };
}
