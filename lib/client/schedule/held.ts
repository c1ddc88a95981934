// A time that waits for upstream jobs has no execution, and mostly no record. `runs` and `show` tell of it all the same.
import type { Target } from "../deployment.ts";
import type { RunSummary, Wait } from "../detail.ts";
import { peek } from "./advance.ts";
import { calendarOf } from "./calendar.ts";
import { recordOf, type Slot, slotAt } from "./slot.ts";
import { runIdAt, spanOf } from "./spans.ts";
import { Upstream } from "./upstream.ts";

/** A scheduled time that is held back by upstream jobs. */
export interface HeldTime {
  readonly runId: string;
  readonly waitingFor: readonly Wait[];
  /** What stands for its run, if that has not begun. */
  readonly queued?: RunSummary;
}

function heldAt({ runId, window }: Slot, hasRun: boolean, waitingFor: readonly Wait[] = []): HeldTime | undefined {
  if (waitingFor.length === 0) return undefined;
  const dates = { startedAt: window.end, processingDate: window.end };
  const queued: RunSummary = { runId, status: "QUEUED", waitingFor, expired: false, ...dates, executionCount: 0 };
  return { runId, waitingFor, ...(!hasRun && { queued }) };
}

/** The time with this run id, or else the oldest that is owed, if it waits for upstream jobs. */
export async function heldTime(target: Target, runId?: string): Promise<HeldTime | undefined> {
  const upstream = new Upstream(target);
  // The job's file may name an upstream job that has not been deployed yet.
  const isInForce = upstream.names.length > 0 && upstream.names.every((name) => target.upstream?.[name]);
  const time = runId === undefined ? undefined : Date.parse(runId);
  if (!isInForce || (time !== undefined && !(time <= target.now() && runIdAt(time) === runId))) return undefined;
  const calendar = calendarOf(target.job);
  const { slot, record, waitingFor } = await peek(target, calendar);
  if (time === undefined || runId === slot.runId) return heldAt(slot, record !== undefined, waitingFor);
  if (time < Date.parse(slot.runId) || calendar.from(time) !== time) return undefined;
  const later = slotAt(calendar, time);
  return (await recordOf(target, later))
    ? undefined
    : heldAt(later, false, await upstream.waitsFor(spanOf(later.window)));
}
