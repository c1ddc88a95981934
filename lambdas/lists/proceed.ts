// Between the waves of a list: sends out the next, or puts the output together.
import { pool } from "../../lib/pipeline/eventually.ts";
import { failuresAllowed, tooManyFailures } from "../../lib/pipeline/lists.ts";
import type { SiteOf } from "../../lib/pipeline/site.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import type { ListEntry } from "../../lib/store/entries.ts";
import { RANKS, sortable } from "../../lib/store/epochs.ts";
import { fromFailure } from "../../lib/store/failure.ts";
import { JOURNAL_PARTITIONS, type Span } from "../../lib/store/journal.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { ListResults } from "../../lib/store/list-results.ts";
import { loadIds } from "../../lib/store/manifest.ts";
import { isExpress } from "../../lib/store/owner.ts";
import { TRANSFERS } from "../../lib/store/run-store.ts";
import { type ListBody, startsAtOnce } from "../../lib/synth/list-body.ts";
import { type Lane, LIST_ROUTE, type Wave } from "../../lib/synth/protocol.ts";
import type { Position } from "../shared/position.ts";
import { putEntry, type Session, termOf } from "../shared/session.ts";
import { storedList } from "../shared/stored-work.ts";
import { firstCarry, type Outcome, type SavedItem, saveCarry, type Work } from "./carry.ts";
import { earlierEntries } from "./earlier.ts";
import { countOf, joined } from "./spans.ts";
import { type ListProgress, planWave } from "./waves.ts";

type ListSite = SiteOf<"each">;

/** What is left of a list. */
export interface Backlog {
  readonly work: Work;
  /** The items that have started and not finished. */
  readonly hand: readonly SavedItem[];
  /** Whether they are suspects of a crash. */
  readonly isolates?: boolean;
  /** Whether the list has only just begun, so that its first lane can run without a Map. */
  readonly isNew?: boolean;
  /** Outcomes that have not been saved. */
  readonly outcomes?: readonly Outcome[];
}

const INLINE_WORK_BYTES = 8 * 1024;

/** Changes the list's entry. Each change is later than the one before. */
async function updateEntry(
  session: Session,
  site: ListSite,
  position: Position,
  progress: ListProgress,
  changes: Partial<ListEntry>,
): Promise<void> {
  const term = termOf(session);
  const entry = {
    ...progress.entry,
    ...changes,
    term,
    rank: RANKS.began(progress.entry.epoch, term, 0, progress.plannedAt),
  };
  progress.entry = entry;
  await putEntry(session, site, position, entry);
}

async function gather(
  { store }: Session,
  site: ListSite,
  saved: readonly Ref[],
  latest: readonly Outcome[],
): Promise<ListResults> {
  const results = new ListResults(store, site);
  const fetched: Outcome[] = [];
  const add = ([index, , failure, absorbed]: Outcome, text: string): void =>
    failure ? results.fail(index, JSON.parse(text), fromFailure(failure)) : results.succeed(index, text, absorbed);
  const take = (outcomes: readonly Outcome[]): void => {
    for (const outcome of outcomes) {
      const [, ref] = outcome;
      if ("blob" in ref) fetched.push(outcome);
      else add(outcome, "json" in ref ? ref.json : JSON.stringify(ref.value));
    }
  };
  take(latest);
  await pool(saved.length, TRANSFERS, async (at) => take(await store.load(saved[at] as Ref)));
  await pool(fetched.length, TRANSFERS, async (at) =>
    add(fetched[at] as Outcome, await store.blobs.loadText((fetched[at] as Outcome)[1])),
  );
  return results;
}

/** The work of doing some items again, from whatever the journal says about them. */
export async function redo(
  session: Session,
  site: ListSite,
  position: Position,
  { entry }: ListProgress,
  work: Work,
  todo: readonly Span[],
): Promise<Work> {
  const ids = await loadIds(session.store, entry);
  return {
    ...work,
    todo,
    earlier: await earlierEntries(session, site, storedList(session, site, position, entry), work.chunks, ids),
  };
}

async function finish(
  session: Session,
  site: ListSite,
  position: Position,
  progress: ListProgress,
  backlog: Backlog,
): Promise<void> {
  const { store, plan } = session;
  const { work, outcomes = [] } = backlog;
  const results = await gather(session, site, progress.outcomes, outcomes);
  if (results.count < work.length) {
    // A claim whose response was lost has passed these by.
    const missing = Array.from({ length: work.length }, (_, index): Span => [index, index + 1]).filter(
      ([index]) => !results.has(index),
    );
    progress.outcomes = [...progress.outcomes, await store.save(outcomes, 0)];
    return proceed(session, site, position, progress, {
      work: await redo(session, site, position, progress, work, joined(missing)),
      hand: [],
    });
  }
  position.value = results.value();
  position.held.delete(site.id);
  position.directions = { route: LIST_ROUTE.skip, wait: 0 };
  await updateEntry(session, site, position, progress, {
    endedIn: termOf(session),
    absorbed: results.absorbed || undefined,
    value: await position.value.ref(plan.inlineBytes),
  });
}

/** Shares the items in hand among the lanes, which have written nothing about them yet. */
function lanesOf({ store }: Session, wave: Wave, hand: readonly SavedItem[]): Promise<Lane[]> {
  const lanes = pool(wave.total, TRANSFERS, async (number): Promise<Lane> => {
    const own = hand.filter((_, at) => at % wave.lanes === number).map((item) => ({ ...item, adopted: false }));
    return {
      number,
      events: 0,
      carry: own.length > 0 ? await saveCarry(store, firstCarry(own), wave.inlineBytes) : undefined,
    };
  });
  return Promise.resolve(lanes) as Promise<Lane[]>;
}

/** Routes to the next wave, or past the list with its output. */
export async function proceed(
  session: Session,
  site: ListSite,
  position: Position,
  progress: ListProgress,
  backlog: Backlog,
): Promise<void> {
  const { store, plan, run } = session;
  const { work, hand, isolates = false } = backlog;
  const body = plan.lists.get(site.id) as ListBody;
  const tolerance = failuresAllowed(site, work.length) - progress.tolerated;
  if (tolerance < 0 && progress.lastFailure) throw tooManyFailures(site, work.length, progress.lastFailure);
  progress.plannedAt = Math.max(Date.now(), progress.plannedAt + 1);
  const count = hand.length + (isolates ? 0 : countOf(work.todo));
  if (count === 0) return finish(session, site, position, progress, backlog);

  const where = {
    reserved: run.reserved?.[site.id],
    express: isExpress(run.owner),
    inMapRun: position.errand?.inMapRun === true,
  };
  const { isInline, ...planned } = planWave(body, progress, { ...where, count, isolates, now: progress.plannedAt });
  const isSolo = backlog.isNew && planned.lanes === 1 && startsAtOnce(body);
  // Earlier entries may hold an error's fields, which stay out of the history.
  const hasFields = Object.keys(work.earlier).length > 0;
  const wave: Wave = {
    ...planned,
    ...(isSolo && { total: 1 }),
    id: termOf(session) + sortable(progress.plannedAt, 9),
    work: await store.save(
      isolates ? { ...work, todo: [], later: work.todo } : work,
      hasFields ? 0 : INLINE_WORK_BYTES,
    ),
    tolerance,
  };
  const partitions = Math.min(wave.total, JOURNAL_PARTITIONS);
  if (backlog.isNew || partitions > progress.entry.partitions) {
    await updateEntry(session, site, position, progress, {
      partitions: Math.max(partitions, progress.entry.partitions),
    });
  }
  Object.assign(progress, {
    wave,
    isInline: isInline || isSolo,
    timed: progress.timed + (wave.until && !progress.stall ? 1 : 0),
  });
  position.held.set(site.id, LazyValue.ofRef(store, { json: JSON.stringify(progress) }));
  position.value = LazyValue.ofValue(store, null);
  position.directions = {
    route: LIST_ROUTE[isSolo ? "solo" : isInline ? "inline" : "distributed"],
    wait: progress.stall?.wait ?? 0,
    wave,
    lanes: await lanesOf(session, wave, hand),
  };
}
