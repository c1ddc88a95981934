// A lane's Task in a Map: one turn, and then which state comes next.

import { has } from "../../lib/pipeline/kinds.ts";
import type { Site, SiteOf } from "../../lib/pipeline/site.ts";
import { mayBeCutOff } from "../../lib/pipeline/undoing.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import { toFailure } from "../../lib/store/failure.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { INLINE_MAP_WIDTH } from "../../lib/synth/limits.ts";
import { EVENTS, type ListBody, laneRoutes } from "../../lib/synth/list-body.ts";
import type { Dispatch, Errand, LaneData } from "../../lib/synth/protocol.ts";
import { idOf, type Session } from "../shared/session.ts";
import { attribute, mayBeRecovered, unhandled } from "../shared/thrown.ts";
import { Board } from "./board.ts";
import { type Carry, type Note, type Outcome, type SavedItem, saveCarry } from "./carry.ts";
import { countOf } from "./spans.ts";
import { Turn } from "./turn.ts";

/** A step at which an item is parked. */
interface Need {
  readonly item: SavedItem;
  readonly site: Site;
  readonly note: Note<Ref>;
}

type Next = Pick<LaneData, "route" | "wait" | "dispatches">;

// Up to here a lane's latest outcomes travel with it.
const CARRIED_OUTCOME_BYTES = 4 * 1024;
/** Of a state's 256 KiB, for the values of the errands that go out together. */
export const ERRAND_VALUE_BYTES = 48 * 1024;

/** Adds a turn's outcomes to those of its lane. */
export async function saveOutcomes(
  { store }: Session,
  saved: readonly Ref[],
  outcomes: readonly Outcome[],
): Promise<readonly Ref[]> {
  if (outcomes.length === 0) return saved;
  const last = saved.at(-1);
  const carried = last && !("blob" in last) ? await store.load<Outcome[]>(last) : undefined;
  const latest = await store.save([...(carried ?? []), ...outcomes], CARRIED_OUTCOME_BYTES);
  return [...saved.slice(0, carried ? -1 : undefined), latest];
}

/** Oldest item first. */
function needsOf({ plan }: Session, hand: readonly SavedItem[]): Need[] {
  return hand.flatMap((item) =>
    Object.entries(item.notes).flatMap(([id, note]) =>
      note.waiting ? [{ item, site: plan.sites[Number(id)] as Site, note }] : [],
    ),
  );
}

/** The Lambda of a stage, or else of the stage that most likely comes after a site. */
function stopFor({ stages, stops }: ListBody, site: Site | undefined): number {
  return Math.max(0, stops.indexOf(stages.find(({ id }) => id >= (site?.id ?? 0))?.name));
}

/** Sends out one errand for each stage that is needed, and one for each callback, task or list. */
async function dispatch(
  session: Session,
  body: ListBody,
  data: LaneData,
  carry: Carry,
  needs: readonly Need[],
): Promise<Next> {
  const { position, wave, lane } = data;
  const eventsLeft = wave.events - lane.events;
  const stages = new Set(needs.flatMap(({ site }) => (site.kind === "stage" ? [site.name] : [])));
  const affordable = body.errands.length * Math.floor(eventsLeft / body.turnEvents);
  const targets = [...stages, ...needs.filter(({ site }) => has(site, "ownStates"))].slice(
    0,
    Math.min(INLINE_MAP_WIDTH, affordable),
  );
  const inlineBytes = Math.min(session.plan.inlineBytes, Math.floor(ERRAND_VALUE_BYTES / targets.length));
  const events = Math.floor(eventsLeft / targets.length);
  const dispatches = targets.map(async (target, number): Promise<Dispatch> => {
    const errand: Errand = { number, events, spent: EVENTS.errand, inlineBytes, inMapRun: wave.inMapRun };
    if (typeof target === "string")
      return { route: body.errands.indexOf(target), value: { value: null }, position: { errand } };
    const { item, site, note } = target;
    const sentBy = body.sagas.has(site) ? { wave: wave.id, lane: lane.number } : undefined;
    const where = { items: [...position.items, item.index], path: [...position.path, item.id], ...note.waiting };
    return {
      route: (body.errands as readonly unknown[]).indexOf(site),
      value: await LazyValue.ofRef(session.store, note.input as Ref).ref(inlineBytes),
      position: {
        ...where,
        errand: { ...errand, paused: note.paused, sentBy },
      },
    };
  });
  carry.errands = targets.map((target) =>
    typeof target === "string" ? target : { item: target.item.id, site: target.site.id },
  );
  return { route: laneRoutes(body).errands, wait: 0, dispatches: await Promise.all(dispatches) };
}

/** Where the lane goes to undo a saga, or for its oldest item that can go on, or else to start more, or else to wait. */
async function goOn(session: Session, body: ListBody, data: LaneData, carry: Carry, canStart: boolean): Promise<Next> {
  const now = Date.now();
  const needs = needsOf(session, carry.hand);
  const ready = needs.filter(({ note }) => (note.wakeAt ?? 0) <= now);
  const isErrand = ({ note }: Need): boolean => note.input !== undefined;
  const isUndoing = ready.some((need) => isErrand(need) && body.sagas.has(need.site));
  if (isUndoing || (ready[0] && isErrand(ready[0])))
    return dispatch(session, body, data, carry, ready.filter(isErrand));
  const [soonest] = needs.toSorted((a, b) => (a.note.wakeAt ?? 0) - (b.note.wakeAt ?? 0));
  if (ready[0] || canStart || !soonest) return { route: stopFor(body, ready[0]?.site), wait: 0 };
  return { route: stopFor(body, soonest.site), wait: Math.ceil(((soonest.note.wakeAt as number) - now) / 1000) };
}

/** Tells the other lanes what this one's end means for them. */
async function end(turn: Turn, carry: Carry): Promise<Next> {
  const { body, data, board, work } = turn.setting;
  const { wave, lane } = data;
  if (turn.watch.halted && wave.total > 1) await board.halt();
  else if (wave.total > wave.lanes && !turn.news.stalled && carry.hand.length === 0 && turn.news.hasBegun) {
    await board.relieve(lane.number, countOf(work.todo) - countOf(carry.claimed));
    if (wave.lanes === 1 && lane.number + 1 < wave.total) carry.claimed = [];
  }
  return { route: laneRoutes(body).end, wait: 0 };
}

async function takeTurn(session: Session, body: ListBody, data: LaneData, isRepeated: boolean): Promise<LaneData> {
  const { wave, lane, position } = data;
  const turn = await Turn.open(session, body.site, data, isRepeated);
  const carry = await turn.run();
  carry.outcomes = await saveOutcomes(session, carry.outcomes, turn.outcomes.all);
  const canStart = turn.mayStart && turn.hasRoom;
  const isOver =
    turn.watch.halted ||
    turn.news.stalled ||
    (carry.hand.length === 0 && !canStart) ||
    wave.events - lane.events < body.turnEvents;
  const next = await (isOver ? end(turn, carry) : goOn(session, body, data, carry, canStart));
  const { hand } = turn.setting;
  if (isOver) await hand.end();
  else carry.tally = await hand.pages.summaries?.handOn(hand.pages.count);
  const after = {
    number: lane.number,
    events: lane.events + (next.wait ? 2 * EVENTS.step : 0),
    carry: await saveCarry(session.store, carry, wave.inlineBytes),
  };
  return { position: { ...position, run: session.run, held: {} }, wave, lane: after, ...next };
}

/** Runs a lane in a stage's Lambda, or in the control function. */
export async function runLane(
  session: Session,
  site: SiteOf<"each">,
  given: LaneData,
  isRepeated: boolean,
): Promise<LaneData> {
  const body = session.plan.lists.get(site.id) as ListBody;
  const { position, wave, lane, route = 0, wait, returns = [], crash } = given;
  const states = (crash ? 2 : 1) * (EVENTS.task + EVENTS.step) + EVENTS.retry * session.retries;
  const spentOn = ({ spent, crash }: Errand): number => spent + (crash ? EVENTS.task + 2 * EVENTS.retry : 0);
  const events = returns.reduce((sum, { errand }) => sum + spentOn(errand), lane.events + states);
  const data = { ...given, lane: { ...lane, events } };
  // The lane is on its way to a wait, its errands or its end, and this Lambda only lies in between.
  if (wait || route >= laneRoutes(body).errands) return { ...data, crash: undefined };
  try {
    return await takeTurn(session, body, data, isRepeated);
  } catch (thrown) {
    const error = attribute(site, thrown, position.items);
    await new Board(session.store, idOf(session, site), position.path, wave.id).halt(
      toFailure(error, mayBeRecovered(site)),
    );
    if (mayBeCutOff(site)) throw unhandled(error);
    return { position, wave, lane: { ...data.lane, failed: true }, route: laneRoutes(body).end, wait: 0 };
  }
}
