// Finds scheduled runs by their windows, whatever cron line they ran under.
import { RUN_STATUSES } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import { Notes } from "./notes.ts";

/** The key of the note that says how far the index reaches. */
export const EXTENT = "windows";
const SCHEDULED_ID = /^\d{4}-\d\d-\d\dT\d\d:\d\dZ$/;
const KEYS_PER_PAGE = 500;

/** The window with which a scheduled run was about to start. Its record says what became of it. */
export interface IndexedWindow {
  readonly runId: string;
  readonly start: number;
  readonly end: number;
  /** Its date in the zone that the job had then, if the line had no other time on that date. */
  readonly date?: string;
}

interface Extent {
  /** Runs that started before this moment are not in the index. */
  readonly since: number;
  /** How far past a moment a window that holds it may end. */
  readonly longestMs: number;
}

/** The scheduled runs that may reach into a stretch of time. */
export interface Candidates {
  readonly indexed: readonly IndexedWindow[];
  /** The ids of those that started before there was an index. */
  readonly older: readonly string[];
}

const keyAt = (time: number): string => `window#${new Date(time).toISOString()}`;

/** The windows of a job's scheduled runs, in the order of their ends. */
export class WindowIndex {
  readonly #target: Target;
  readonly #notes: Notes;
  #older: { readonly from: number; readonly ids: Promise<string[]> } | undefined;

  constructor(target: Target) {
    this.#target = target;
    this.#notes = new Notes(target);
  }

  /** Call it before the run starts, so that no run is missing. */
  async add(window: IndexedWindow): Promise<void> {
    const { runId, start, end } = window;
    for (let isWithin = false; !isWithin; ) {
      const note = await this.#notes.read<Extent>(EXTENT);
      const { since = this.#target.now(), longestMs = 0 } = note.value ?? {};
      isWithin = end - start <= longestMs || (await this.#notes.write(EXTENT, note, { since, longestMs: end - start }));
    }
    await this.#notes.add(`${keyAt(end)}#${start}#${runId}`, window);
  }

  /** The part of `between` that takes as long however many runs there are, and when the index began. */
  async indexed(from: number, to: number): Promise<[IndexedWindow[], since: number | undefined]> {
    const { since, longestMs = 0 } = (await this.#notes.read<Extent>(EXTENT)).value ?? {};
    return [await this.#notes.between<IndexedWindow>(keyAt(from + 1), keyAt(to + longestMs)), since];
  }

  async between(from: number, to: number): Promise<Candidates> {
    const [indexed, since] = await this.indexed(from, to);
    if (since !== undefined && from >= since) return { indexed, older: [] };
    if (!this.#older || from < this.#older.from) this.#older = { from, ids: this.#listOlder(from, since) };
    const ids = (await this.#older.ids).filter((runId) => Date.parse(runId) > from);
    const beyond = ids.findIndex((runId) => Date.parse(runId) > to);
    return { indexed, older: beyond < 0 ? ids : ids.slice(0, beyond + 1) };
  }

  /** A run starts once its window has ended, so this reads the keys of only those that started from `from` on. */
  async #listOlder(from: number, until: number | undefined): Promise<string[]> {
    const before = until === undefined ? undefined : new Date(until).toISOString();
    const ids: string[] = [];
    for (const status of RUN_STATUSES) {
      for await (const { runId, startedAt } of this.#target.runs.list(status, KEYS_PER_PAGE, before)) {
        if (startedAt.getTime() < from) break;
        if (SCHEDULED_ID.test(runId)) ids.push(runId);
      }
    }
    return ids.sort();
  }
}
