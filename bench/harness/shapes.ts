// The small and large jobs that every command and client call is timed on.
import { adders, jobSource, piped, range } from "./jobs.ts";

/** A job and its input. */
export interface Shape {
  readonly name: string;
  readonly stages: Readonly<Record<string, string>>;
  readonly pipeline: string;
  readonly input: () => unknown;
}

/** The schedule of every shape, with one time for a catch-up and another for a backfill. */
export const SCHEDULE = { cron: "0 6 * * *", since: "2026-03-01", now: "2026-03-01T12:00:00Z", earlier: "2026-02-01" };

// A scheduled run has no input, so the first stage then makes one.
const load = (expression: string): string => `async (input) => input ?? ${expression}`;

function chainShape(length: number): Shape {
  const stages = { load: load("0"), ...adders(length - 1) };
  return { name: length === 1 ? "1 stage" : `${length} stages`, stages, pipeline: piped(stages), input: () => 0 };
}

/** Rows of 128 bytes each, as JSON. */
function rowsOf(bytes: number): object[] {
  return Array.from({ length: bytes / 128 }, (_, id) => ({ id, text: "x".repeat(110 - String(id).length) }));
}

function valueShape(name: string, bytes: number): Shape {
  const stages = { load: load(`(${rowsOf})(${bytes})`), reverse: "async (rows) => rows.toReversed()" };
  return { name, stages, pipeline: piped(stages), input: () => rowsOf(bytes) };
}

/** A job that takes each of some numbers through one stage. */
export function listShape(length: number, body = "async (n) => n + 1"): Shape {
  return {
    name: `${length.toLocaleString("en-US")} items`,
    stages: { load: load(`[...Array(${length}).keys()]`), item: body },
    pipeline: "load.pipe(eachPar(20, item))",
    input: () => range(length),
  };
}

/** Jobs of few and many stages, and of small and large values. */
export const SIZES = [chainShape(1), chainShape(100), valueShape("1 KiB", 1024), valueShape("50 MiB", 50 * 2 ** 20)];

/** The lengths of the lists. The last is ten times the one before. */
export const LENGTHS = [10, 20_000, 200_000];

/** A shape's job. */
export function scheduledSource({ stages, pipeline }: Shape): string {
  return jobSource(stages, pipeline, JSON.stringify({ schedule: { cron: SCHEDULE.cron, since: SCHEDULE.since } }));
}

/** A shape's job, ending in a callback, so that there is a run to stop and to reply to. */
export function waitingSource({ stages, pipeline }: Shape): string {
  return jobSource(stages, `${pipeline}.pipe(callback("approve", () => {}, { timeoutMs: 3_600_000 }))`);
}
