// The state that a list's waves come back to. In the Lambda of the body's first stage, it runs the first lane itself.
import { FatalError } from "../../lib/pipeline/errors.ts";
import { pool } from "../../lib/pipeline/eventually.ts";
import type { SiteOf } from "../../lib/pipeline/site.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import { fromFailure } from "../../lib/store/failure.ts";
import type { LazyValue } from "../../lib/store/lazy-value.ts";
import { TRANSFERS } from "../../lib/store/run-store.ts";
import { THROTTLED } from "../../lib/synth/error-names.ts";
import { type Lane, LIST_ROUTE, type StateData, type Wave } from "../../lib/synth/protocol.ts";
import type { Position } from "../shared/position.ts";
import { idOf, type Session } from "../shared/session.ts";
import { Board } from "./board.ts";
import type { Carry, Work } from "./carry.ts";
import { saveOutcomes } from "./lane.ts";
import { addLoads } from "./load.ts";
import { type Backlog, proceed, redo } from "./proceed.ts";
import { countOf, joined, slice } from "./spans.ts";
import { split } from "./split.ts";
import { prolong } from "./stall.ts";
import { Turn } from "./turn.ts";
import type { ListProgress } from "./waves.ts";

type ListSite = SiteOf<"each">;

/** One wave that has ended. */
interface Ended {
  readonly session: Session;
  readonly site: ListSite;
  readonly position: Position;
  readonly state: StateData;
  readonly progress: ListProgress;
  readonly wave: Wave;
  readonly work: Work;
}

// The Map, its Choice and this state.
const WAVE_EVENTS = 25;
const MOST_LOST_WAVES = 2;
const CEILING_GROWTH = { afterThrottle: 2, afterCalm: 4 };

/** Takes in what the lanes have done, and gives what is left. `unclaimed` is where the claims have come to. */
function takeIn({ progress, work }: Ended, carries: readonly Carry[], unclaimed: number): Backlog {
  for (const carry of carries) {
    progress.outcomes = [...progress.outcomes, ...carry.outcomes];
    progress.tolerated += carry.tolerated;
    progress.lastFailure = carry.lastFailure ?? progress.lastFailure;
    progress.load = addLoads(progress.load, carry.load);
    progress.careful ||= carry.careful;
    if (carry.share) progress.share = Math.min(carry.share, progress.share ?? Infinity);
  }
  const hand = carries.flatMap((carry) => carry.hand).sort((a, b) => a.index - b.index);
  const todo = joined([
    ...carries.flatMap(({ claimed }) => claimed),
    ...slice(work.todo, unclaimed),
    ...(work.later ?? []),
  ]);
  return {
    work: { ...work, todo, later: undefined },
    hand,
    isolates: hand.length > 0 && carries.some(({ suspect }) => suspect),
  };
}

async function runSolo(ended: Ended, redriven: boolean): Promise<Backlog> {
  const { session, site, state, wave } = ended;
  const { position, crashedIn } = state;
  const crash = redriven ? undefined : state.crash;
  const data = { position, wave, lane: { number: 0, events: 0 }, crash, crashedIn };
  const turn = await Turn.open(
    session,
    site,
    data,
    session.retries > 0 || session.run.redrives > 0 || crash !== undefined,
  );
  const carry = await turn.run();
  await turn.setting.hand.end();
  const isAll = carry.hand.length === 0 && carry.claimed.length === 0;
  if (!isAll) carry.outcomes = await saveOutcomes(session, carry.outcomes, turn.outcomes.all);
  return { ...takeIn(ended, [carry], Infinity), outcomes: isAll ? turn.outcomes.all : undefined };
}

/** A lane that was throttled may have done more than its carry says, in an invocation that failed before. */
async function carryOf({ session, site, state, wave }: Ended, lane: Lane): Promise<Carry> {
  if (!lane.throttled) return session.store.load(lane.carry as Ref);
  return (await Turn.open(session, site, { position: state.position, wave, lane }, true)).abandon();
}

function learnFrom(
  { site, progress, position, wave }: Ended,
  reports: readonly Lane[],
  carries: readonly Carry[],
): void {
  const events = reports.reduce((sum, lane) => sum + lane.events, 0);
  const finished = carries.reduce((sum, carry) => sum + carry.finished, 0);
  const spent = WAVE_EVENTS + (progress.isInline ? events : 0);
  progress.events -= spent;
  progress.eventsPerItem = finished > wave.width ? events / finished : undefined;
  if (position.errand) position.errand = { ...position.errand, spent: position.errand.spent + spent };
  const throttled = reports.filter((lane, at) => lane.throttled || carries[at]?.throttled).length;
  const hasWorked = finished > 0 || carries.some(({ calls }) => calls > 0);
  const isStalled = throttled > 0 && !hasWorked;
  progress.stall = isStalled ? prolong(site, progress.stall, WAVE_EVENTS + events / wave.total, Date.now()) : undefined;
  if (throttled > 0) progress.ceiling = Math.max(1, (wave.lanes - throttled) * CEILING_GROWTH.afterThrottle);
  else if (progress.ceiling)
    progress.ceiling = progress.ceiling < wave.width ? progress.ceiling * CEILING_GROWTH.afterCalm : undefined;
}

async function takeReports(ended: Ended, redriven: boolean): Promise<Backlog> {
  const { session, site, position, state, progress, wave, work } = ended;
  const board = new Board(session.store, idOf(session, site), position.path, wave.id);
  const reports = state.reports as readonly Lane[] | undefined;
  if (reports?.every((report) => report && !report.failed)) {
    const carries = (await pool(reports.length, TRANSFERS, (at) => carryOf(ended, reports[at] as Lane))) as Carry[];
    learnFrom(ended, reports, carries);
    return takeIn(ended, carries, wave.lanes > 1 ? (await board.read()).claimed : Infinity);
  }
  const failure = redriven ? undefined : await board.failure();
  if (failure) throw fromFailure(failure);
  // LocalStack gives null for a child that it has lost. Every child is over by then, and the journal has their work.
  const isLost = reports !== undefined && (progress.lostWaves ?? 0) < MOST_LOST_WAVES;
  if (redriven || isLost) {
    Object.assign(progress, { outcomes: [], tolerated: 0, lostWaves: redriven ? 0 : (progress.lostWaves ?? 0) + 1 });
    return {
      work: { ...(await redo(session, site, position, progress, work, [[0, work.length]])), later: undefined },
      hand: [],
    };
  }
  const cause = state.crash?.Cause || state.crash?.Error || "a child execution failed";
  throw new FatalError(
    "ListFailed",
    `${site.label} stopped with no error from a stage: ${cause}. See the Map's lanes.`,
  );
}

/**
 * Ends an inner list's errand before the history that it shares is full, or so that the outermost list waits out a
 * throttle for all of them. Its lane brings it back in a later wave.
 */
async function pause({ session, position, progress, site }: Ended, backlog: Backlog): Promise<boolean> {
  const { errand } = position;
  if (!errand || backlog.hand.length + countOf(backlog.work.todo) === 0) return false;
  // One that can go on in other executions adds only its waves, for which the history has as much room again.
  if (!progress.stall && progress.events > errand.events * (errand.inMapRun ? 1 / 4 : -1 / 2)) return false;
  const paused = await session.store.save([{ ...progress, stall: undefined }, backlog], 0);
  position.errand = { ...errand, paused, crash: progress.stall && { Error: THROTTLED } };
  position.held.delete(site.id);
  position.directions = { route: LIST_ROUTE.skip, wait: 0 };
  return true;
}

/** Takes in a wave, or fails with the error of the item that failed. After a redrive it tries again. */
export async function directList(
  session: Session,
  site: ListSite,
  position: Position,
  state: StateData,
  redriven: boolean,
): Promise<void> {
  const { route, wait, wave: next, lanes } = state;
  if (route === LIST_ROUTE.control && session.step === undefined) return split(session, site, position);
  if (route !== undefined && route !== LIST_ROUTE.solo) {
    // The list is on its way elsewhere, and this Lambda only lies in between.
    position.directions = { route, wait, wave: next, lanes };
    return;
  }
  const progress: ListProgress = JSON.parse(await (position.held.get(site.id) as LazyValue).text());
  const wave = progress.wave as Wave;
  const ended = { session, site, position, state, progress, wave, work: await session.store.load<Work>(wave.work) };
  const backlog = await (route === undefined ? takeReports(ended, redriven) : runSolo(ended, redriven));
  if (!(await pause(ended, backlog))) await proceed(session, site, position, progress, backlog);
}
