import { UsageError } from "../../pipeline/errors.ts";
import type { RunRecord } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import { advance } from "./advance.ts";
import { calendarOf } from "./calendar.ts";
import { Coverage } from "./coverage.ts";
import { endedResult, finish, type ProgressOptions, type Slot, type SlotResult } from "./slot.ts";
import { Upstream } from "./upstream.ts";

/** How to catch up. */
export interface CatchUpOptions extends ProgressOptions {
  /** Runs the times up to this one. A time that is run early does not run again. @default the present */
  readonly now?: Date;
}

/** What a catch-up did. */
export interface CatchUpSummary {
  /** How many runs it saw succeed. */
  readonly succeeded: number;
  /** The times that it passed over because their runs expired without success. */
  readonly expired: readonly SlotResult[];
  /** The times that it passed over because they succeeded under an earlier cron line or zone, if any. */
  readonly covered?: readonly SlotResult[];
  /** The time that failed, was stopped, overlaps or waits for upstream jobs, and holds later times back. */
  readonly heldBy?: SlotResult;
  /** The next time, unless the schedule is held. */
  readonly next?: Slot;
}

/** Runs the missed times oldest first, until none is left or one does not succeed. */
export async function catchUp(target: Target, options: CatchUpOptions): Promise<CatchUpSummary> {
  const { onProgress, signal } = options;
  const calendar = calendarOf(target.job);
  const now = options.now === undefined ? target.now() : Number(options.now);
  if (!(now >= 0)) throw new UsageError(`A catch-up's \`now\` must be a Date from 1970 on, but it is ${options.now}.`);
  await new Upstream(target).check();
  const expired: SlotResult[] = [];
  const skipped: SlotResult[] = [];
  const coverage = new Coverage(target, calendar);
  const passedOver = (): Pick<CatchUpSummary, "expired" | "covered"> => ({
    expired,
    ...(skipped.length > 0 && { covered: skipped }),
  });
  for (let succeeded = 0; ; ) {
    signal?.throwIfAborted();
    const { state, slot, record, covered, waitingFor, ...more } = await advance(target, calendar, coverage, {
      now,
      backsOff: false,
    });
    for (const lost of more.expired) {
      const result = { ...lost, status: "EXPIRED" } as const;
      expired.push(result);
      onProgress?.(result);
    }
    for (const result of more.skipped) {
      skipped.push(result);
      onProgress?.(result);
    }
    if (state === "idle") return { succeeded, ...passedOver(), next: slot };
    if (state === "passing") continue;
    const result =
      covered ??
      (waitingFor && ({ ...slot, status: "WAITING", waitingFor } as const)) ??
      (await (state === "stopped"
        ? endedResult(target, slot, record as RunRecord)
        : finish(target, slot, record, { signal })));
    onProgress?.(result);
    if (result.status !== "SUCCEEDED") return { succeeded, ...passedOver(), heldBy: result };
    succeeded++;
  }
}
