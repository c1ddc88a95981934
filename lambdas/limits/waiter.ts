// What outlasts an invocation that waits for a limit: since when it has, how often it has come back, and for which limit.
import { hash } from "node:crypto";
import { keepsTime } from "../../lib/pipeline/retry.ts";
import { ancestors, type Site, type SiteOf } from "../../lib/pipeline/site.ts";
import { termFrom } from "../../lib/store/epochs.ts";
import { readWaitNote, type WaitNote, waitNotePrefix, waitNotes, writeWaitNote } from "../../lib/store/limits.ts";
import { ASLEEP_SECONDS } from "../../lib/synth/protocol.ts";
import type { Position } from "../shared/position.ts";
import type { Session } from "../shared/session.ts";

/** Where some calls are made: in the Task of a stage, or in one lane of a list. */
export interface Caller {
  readonly stage: SiteOf<"stage">;
  /** The position of the stage, or of the list. */
  readonly position: Pick<Position, "items" | "path" | "rounds" | "replay">;
  readonly lane?: { readonly list: Site; readonly number: number };
  /** Whether more calls may come than are waiting now. */
  readonly expectsMore?: () => boolean;
}

/** Why and for how long calls have to wait outside the Lambda. */
export interface Absence {
  readonly limit: string;
  /** They stay away for this long, and until a place is free, if it is known when that is. */
  readonly pauseMs: number;
  readonly freeAt: number | undefined;
  readonly note: Partial<WaitNote>;
}

// Each miss lengthens the pause by a tenth, so a place that comes free stays unused for a tenth of the wait at most.
const PAUSE = { firstMs: 1500, growth: 1.1, longestMs: 60_000 };
// A Task that has looked this often, which takes about half an hour, goes to sleep in the limit's line.
const STINT = { absences: 100, leastMs: 10 * 60_000 };
// Should one at the front of that line keep missing, the last absences that the history has room for each take a share of the time
// since the first. These many reach a year.
const LATE = { absences: 200, share: 1 / 5 };
// For a Wait's rounding and a cold start.
const RETURN_MS = 3000;
const SHOWN_MS = 20_000;
// Less than this is the time of the table's requests, and not worth another.
const LEAST_WAIT_MS = 200;

const termOf = ({ run }: Session): string => termFrom(run.execution, run.redrives);

/** A scope whose first round is repeated from its start moves its `since` up, and one that a rescue takes up moves it back. */
function waitedSince(note: WaitNote | undefined, scope: Site, since: number): number {
  const [from, ms] = note?.waited?.[scope.id] ?? [0, 0];
  return from >= since ? from - since + ms : 0;
}

/** How long the stages in a scope have waited for limits. The lanes of a list wait side by side. */
export async function waitedIn(session: Session, scope: Site, { path }: Position, since: number): Promise<number> {
  const { table, common } = session.store;
  const byUse = new Map<string, number>();
  for await (const note of waitNotes(table, common.pk, path)) {
    if (note.term !== termOf(session)) continue;
    byUse.set(note.use, Math.max(byUse.get(note.use) ?? 0, waitedSince(note, scope, since)));
  }
  return [...byUse.values()].reduce((sum, ms) => sum + ms, 0);
}

function useOf({ stage, position, lane }: Caller): string {
  const where = lane ? `${lane.list.key}|${stage.key.replace(/#\d+$/, "")}` : stage.key;
  return `${waitNotePrefix(position.path)}|${where}`;
}

/** Until when one that goes to sleep now counts as waiting. */
export const asleepUntil = (): number => Date.now() + ASLEEP_SECONDS * 1000 + PAUSE.longestMs;

/** The sort key of a caller's note. */
export const keyOf = (caller: Caller): string => useOf(caller) + (caller.lane ? `|${caller.lane.number}` : "");

/** Names a caller in ledgers. It is the same for all of its invocations in one round. */
export function idOfCaller(session: Session, caller: Caller): string {
  const epochs = Object.values(caller.position.rounds).map(({ epoch }) => epoch);
  const parts = [session.store.common.pk, termOf(session), keyOf(caller), epochs];
  return hash("sha256", JSON.stringify(parts), "base64url").slice(0, 10);
}

/** One invocation's part of a wait. */
export class Waiter {
  /** Since when it has had no place. */
  since = Date.now();
  /** Whether it has come back for a place, and has had none yet. */
  isBack = false;
  /** How long it has waited in this invocation, and in the absence before it. */
  waitedMs = 0;
  readonly #session: Session;
  readonly #caller: Caller;
  readonly #openedAt = Date.now();
  #earlier: WaitNote | undefined;
  #shownUntil = 0;
  #savedMs = 0;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(session: Session, caller: Caller) {
    this.#session = session;
    this.#caller = caller;
  }

  async recall(): Promise<void> {
    const { table, common } = this.#session.store;
    if (!this.#caller.lane && !this.#caller.position.replay) return;
    const note = await readWaitNote(table, { pk: common.pk, sk: keyOf(this.#caller) });
    if (note?.term !== termOf(this.#session)) return;
    this.#earlier = note;
    this.#shownUntil = note.waiting?.until ?? 0;
    if (note.away) [this.since, this.isBack, this.waitedMs] = [note.away.since, true, Date.now() - note.away.leftAt];
  }

  get hasWaited(): boolean {
    return this.waitedMs >= LEAST_WAIT_MS;
  }

  get isShown(): boolean {
    return this.#shownUntil > 0;
  }

  /** Notes that a call has its places. */
  served(): void {
    [this.since, this.isBack] = [Date.now(), false];
  }

  /** Lets `show` see which limit calls are waiting for in this invocation, if any. */
  show(limit: string | undefined): void {
    const now = Date.now();
    if (limit === undefined ? !this.isShown : this.#shownUntil > now + SHOWN_MS / 2) return;
    // The next write makes good one that fails.
    this.#write({ waiting: limit === undefined ? undefined : { limit, until: now + SHOWN_MS } }).catch(() => {});
  }

  /** Plans an absence, which is longer the more often it has come in vain. */
  plan(limit: string, freeAt: number | undefined, mostAbsences: number): Absence {
    const now = Date.now();
    const { away, absences = { count: 0, since: now } } = this.#earlier ?? {};
    const wasDue = (away?.freeAt ?? 0) < now + RETURN_MS;
    const misses = this.isBack && away ? away.misses + (wasDue ? 1 : 0) : 0;
    const usualMs = Math.min(PAUSE.firstMs * PAUSE.growth ** misses, PAUSE.longestMs);
    const lateMs = (now - absences.since) * LATE.share * Math.max(1, LATE.absences / mostAbsences);
    const pauseMs = absences.count < mostAbsences - LATE.absences ? usualMs : Math.max(usualMs, lateMs);
    const isStintOver = (absences.count + 1) % STINT.absences === 0 && now - this.since > STINT.leastMs;
    // Lanes and relays have no bound on their absences.
    const inLine = (isStintOver && mostAbsences < Infinity) || undefined;
    const note: Partial<WaitNote> = {
      waiting: { limit, until: inLine ? asleepUntil() : Math.ceil(Math.max(now + pauseMs, freeAt ?? 0) + RETURN_MS) },
      away: { since: this.since, leftAt: now, freeAt, misses, inLine },
      absences: { ...absences, count: absences.count + 1 },
    };
    return { limit, pauseMs, freeAt, note };
  }

  /** Stores what the next invocation and the scopes around it need to know. */
  async save(note?: Partial<WaitNote>): Promise<void> {
    const isTimed = this.waitedMs - this.#savedMs >= LEAST_WAIT_MS && this.#timedScopes().length > 0;
    await (note || isTimed || this.isShown ? this.#write(note) : this.#writing);
  }

  #timedScopes(): Site[] {
    const { stage, position, lane } = this.#caller;
    return ancestors(lane?.list ?? stage).filter((scope) => keepsTime(scope) && position.rounds[scope.id]);
  }

  #write(fields: Partial<WaitNote> = {}): Promise<unknown> {
    const { table, common } = this.#session.store;
    const { stage, position } = this.#caller;
    const waited = this.#timedScopes().map((scope) => {
      const since = position.rounds[scope.id]?.since ?? this.#openedAt;
      return [
        scope.id,
        [since, Math.min(waitedSince(this.#earlier, scope, since) + this.waitedMs, Date.now() - since)],
      ];
    });
    const note: WaitNote = {
      term: termOf(this.#session),
      stage: stage.name,
      use: useOf(this.#caller),
      absences: this.#earlier?.absences,
      waited: Object.fromEntries(waited),
      ...fields,
    };
    this.#shownUntil = note.waiting?.until ?? 0;
    this.#savedMs = this.waitedMs;
    const written = this.#writing.then(() => writeWaitNote(table, { ...common, sk: keyOf(this.#caller) }, note));
    this.#writing = written.catch(() => {});
    return written;
  }
}
