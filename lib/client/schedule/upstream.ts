// What the jobs that a schedule comes `after` have yet to do. It only reads their notes and the status of their runs.

import { UsageError } from "../../pipeline/errors.ts";
import { pool } from "../../pipeline/eventually.ts";
import type { RunRecord } from "../../store/runs.ts";
import { WINDOW_ATTRIBUTES } from "../../store/schema.ts";
import { type Target, targetOf } from "../deployment.ts";
import type { UpstreamWait } from "../detail.ts";
import { READS_AT_ONCE } from "../paging.ts";
import { findCircle, requireAfter } from "./after.ts";
import { CURSOR, type Cursor } from "./cursor.ts";
import { Notes } from "./notes.ts";
import { gapsIn, overlap, type Span, windowOf } from "./spans.ts";
import { EXTENT, WindowIndex } from "./windows.ts";

const AFTER = "after";

type ScheduledRun = Span & Pick<RunRecord, "runId" | "status">;

async function scheduledRun({ runs }: Target, runId: string): Promise<ScheduledRun | undefined> {
  const record = await runs.get(runId, WINDOW_ATTRIBUTES);
  if (record?.windowStart === undefined) return undefined;
  return { runId, status: record.status, start: record.windowStart, end: record.processingDate };
}

/** Notes that a job is in a table that no construct has checked, and what it waits for. */
export async function declareSchedule(target: Target): Promise<void> {
  const { name, schedule: { after = [] } = {} } = target.job;
  requireAfter(name, after);
  const notes = new Notes(target);
  const note = await notes.read<readonly string[]>(AFTER);
  if (JSON.stringify(note.value) !== JSON.stringify(after)) await notes.write(AFTER, note, after);
}

/** The jobs that one job's schedule waits for. */
export class Upstream {
  readonly names: readonly string[];
  readonly #target: Target;

  constructor(target: Target) {
    this.#target = target;
    this.names = target.job.schedule?.after ?? [];
  }

  /** What keeps a window from starting; nothing, if every job has covered it. */
  async waitsFor(window: Span, names = this.names): Promise<UpstreamWait[]> {
    const waits = await Promise.all(names.map((name) => this.#waitFor(name, window)));
    return waits.filter(({ missing }) => missing.length > 0);
  }

  /** The latest time that a job's own schedule has dealt with, if any. */
  async reachedBy(name: string): Promise<number | undefined> {
    return (await new Notes(this.#targetOf(name)).read<Cursor>(CURSOR)).value?.last;
  }

  /** Refuses an upstream job of which its table has no trace, and jobs that wait for each other. */
  async check(): Promise<void> {
    const { job } = this.#target;
    const graph = new Map([[job.name, this.names]]);
    // Only jobs in one state folder declare what they wait for, so this never leaves an upstream job's table.
    const follow = async (upstream: Target): Promise<void> => {
      if (graph.has(upstream.job.name)) return;
      const { value = [] } = await new Notes(upstream).read<readonly string[]>(AFTER);
      graph.set(upstream.job.name, value);
      for (const name of value) await follow(targetOf({ ...job, name }, upstream));
    };
    for (const name of this.names) {
      await this.#requireKnown(name);
      await follow(this.#targetOf(name));
    }
    const circle = findCircle(job.name, (name) => graph.get(name) ?? [], String);
    if (circle) throw circle;
  }

  async #requireKnown(name: string): Promise<void> {
    const upstream = this.#targetOf(name);
    for (const key of [CURSOR, EXTENT, AFTER]) if ((await new Notes(upstream).read(key)).value) return;
    const cause =
      this.#target.hostId === undefined
        ? `table ${upstream.tableName} has no schedule of that name. Check \`upstream\`, and that the job has been deployed for a minute`
        : "no job with that name and a schedule has been here. Check the name, and first catch that job up " +
          "in the same state folder, or in a test, deploy it with addJob";
    throw new UsageError(`Job "${this.#target.job.name}" comes after "${name}", but ${cause}.`);
  }

  async #waitFor(name: string, window: Span): Promise<UpstreamWait> {
    const upstream = this.#targetOf(name);
    const { indexed, older } = await new WindowIndex(upstream).between(window.start, window.end);
    const ids = [...new Set([...indexed.filter((run) => overlap(run, window)).map(({ runId }) => runId), ...older])];
    const read = await pool(ids.length, READS_AT_ONCE, (at) => scheduledRun(upstream, ids[at] as string));
    const runs = (read as (ScheduledRun | undefined)[]).filter((run) => run !== undefined);
    const gaps = gapsIn(
      window,
      runs.filter(({ status }) => status === "SUCCEEDED"),
    );
    const unfinished = runs.filter((run) => run.status !== "SUCCEEDED" && gaps.some((gap) => overlap(run, gap)));
    return {
      kind: "upstream",
      job: name,
      missing: gaps.map(windowOf),
      runIds: unfinished.map(({ runId }) => runId).sort(),
    };
  }

  #targetOf(name: string): Target {
    const { job, upstream = {} } = this.#target;
    if (Object.hasOwn(upstream, name))
      return targetOf({ ...job, name }, { ...this.#target, tableName: upstream[name] as string });
    throw new UsageError(
      `Job "${job.name}" comes after "${name}", but was deployed without it. Add it to the JobMachine's \`upstream\`, and deploy.`,
    );
  }
}
