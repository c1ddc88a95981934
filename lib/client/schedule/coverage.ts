// What is left of a scheduled time's work, given the runs of earlier cron lines and zones.

import { pool } from "../../pipeline/eventually.ts";
import { isExpired, type RunRecord } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import { READS_AT_ONCE } from "../paging.ts";
import type { Calendar } from "./calendar.ts";
import { recordOf, type Slot, type SlotResult } from "./slot.ts";
import { gapsIn, overlap, type Span, spanOf, windowOf } from "./spans.ts";
import { type IndexedWindow, WindowIndex } from "./windows.ts";

const HOUR_MS = 3600_000;
// Clocks change by up to two hours.
const DAY_MS = { shortest: 22 * HOUR_MS, longest: 26 * HOUR_MS };
// Two times of one date, in any two zones, are closer than this.
const SAME_DATE_MS = 50 * HOUR_MS;

interface PastRun extends IndexedWindow {
  readonly succeeded: boolean;
}

/** The run that does a scheduled time's work, or why none is to start. */
export interface Owed {
  /** Its window leaves out what other runs have done. */
  readonly slot: Slot;
  readonly record?: RunRecord;
  /** Set if other runs have done all of the work, or parts that one run cannot leave out. */
  readonly covered?: SlotResult;
}

function withWindow(slot: Slot, span: Span): Slot {
  return { ...slot, window: windowOf(span) };
}

function coveredBy(slot: Slot, status: "SKIPPED" | "OVERLAPS", runs: readonly PastRun[]): Owed {
  return { slot, covered: { ...slot, status, coveredBy: [...new Set(runs.map(({ runId }) => runId))].sort() } };
}

/** A slot's own run, if it has one, with the window that it began with. */
export async function ownRun(target: Target, slot: Slot): Promise<Owed> {
  const record = await recordOf(target, slot);
  if (record?.windowStart === undefined) return { slot, record };
  return { slot: withWindow(slot, { start: record.windowStart, end: record.processingDate }), record };
}

/** Keeps a change of the cron line or the zone from running any work twice. */
export class Coverage {
  readonly #target: Target;
  readonly #calendar: Calendar;
  readonly #index: WindowIndex;

  constructor(target: Target, calendar: Calendar) {
    this.#target = target;
    this.#calendar = calendar;
    this.#index = new WindowIndex(target);
  }

  /** What a scheduled time still needs. */
  async owed(slot: Slot): Promise<Owed> {
    const own = await ownRun(this.#target, slot);
    if (own.record) return own;
    const whole = spanOf(slot.window);
    const runs = await this.#runsNear(whole);
    const succeeded = runs.filter((run) => run.succeeded);
    // A daily job that moves to another hour has one run for each date, though the windows differ.
    const twin = this.#twinOf(whole.end, runs);
    const restMs = twin && gapsIn(whole, [twin, ...succeeded]).reduce((sum, { start, end }) => sum + end - start, 0);
    if (twin && (whole.end - whole.start <= DAY_MS.longest || (restMs as number) < DAY_MS.shortest)) {
      if (twin.succeeded) return coveredBy(slot, "SKIPPED", [twin]);
      return ownRun(this.#target, { ...slot, runId: twin.runId });
    }
    const window = this.#meetingTwins(whole, runs);
    const inside = succeeded.filter((run) => overlap(run, window) || overlap(run, whole));
    const [gap, another] = gapsIn(window, inside);
    if (!gap) return coveredBy(slot, "SKIPPED", inside);
    // The window's end is the processing date, which stages take for the date to work on.
    if (another || this.#calendar.dateOf(gap.end) !== slot.date) return coveredBy(slot, "OVERLAPS", inside);
    return { slot: withWindow(slot, gap) };
  }

  /** The run of another line that stands for a scheduled time: each was the only one of the same date. */
  #twinOf(time: number, runs: readonly PastRun[]): PastRun | undefined {
    const date = this.#calendar.dateOf(time);
    const twins = runs.filter((run) => run.date === date && Date.parse(run.runId) !== time);
    if (twins.length === 0 || !this.#calendar.isAloneOnDate(time)) return undefined;
    return twins.find((run) => run.succeeded) ?? twins[0];
  }

  /** A window that begins and ends where the twins of its neighbours do, so that no hour falls between them. */
  #meetingTwins({ start, end }: Span, runs: readonly PastRun[]): Span {
    const calendar = this.#calendar;
    const nextStart = this.#twinOf(calendar.after(end), runs)?.start ?? end;
    return {
      start: this.#twinOf(calendar.before(end), runs)?.end ?? start,
      end: calendar.dateOf(nextStart) === calendar.dateOf(end) ? nextStart : end,
    };
  }

  /** The runs that overlap a window or may be twins, but for those that can never succeed. */
  async #runsNear(window: Span): Promise<PastRun[]> {
    const margin = this.#calendar.isAloneOnDate(window.end) ? SAME_DATE_MS : 0;
    const { indexed, older } = await this.#index.between(window.start - margin, window.end + margin);
    const near = indexed.filter((other) => overlap(other, window) || (margin > 0 && other.date !== undefined));
    const byId = new Map(near.map((other) => [other.runId, other]));
    const ids = [...new Set([...byId.keys(), ...older])];
    const records = await pool(ids.length, READS_AT_ONCE, (at) => this.#target.runs.get(ids[at] as string));
    return (records as (RunRecord | undefined)[]).flatMap((record) => {
      if (record?.windowStart === undefined) return [];
      const { runId, windowStart: start, processingDate: end } = record;
      const succeeded = record.status === "SUCCEEDED";
      if (!succeeded && isExpired(record, this.#target.now())) return [];
      // The line and the zone of a run from before the index are not known.
      const likelyDate = end - start >= DAY_MS.shortest ? this.#calendar.dateOf(end) : undefined;
      return { runId, start, end, succeeded, date: byId.has(runId) ? byId.get(runId)?.date : likelyDate };
    });
  }
}
