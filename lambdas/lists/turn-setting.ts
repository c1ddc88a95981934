import type { SiteOf } from "../../lib/pipeline/site.ts";
import { BRIEFED_LENGTH, listTagOf } from "../../lib/store/brief.ts";
import { NO_ERRAND } from "../../lib/store/journal.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import type { ListBody } from "../../lib/synth/list-body.ts";
import type { LaneData } from "../../lib/synth/protocol.ts";
import { loadCached } from "../shared/cache.ts";
import { type Position, restorePosition } from "../shared/position.ts";
import { idOf, type Session } from "../shared/session.ts";
import { Board } from "./board.ts";
import { type Carry, firstCarry, type Work } from "./carry.ts";
import { Hand } from "./hand.ts";
import { partOf } from "./waves.ts";

/** What the parts of one turn of a lane share. */
export interface TurnSetting {
  readonly session: Session;
  readonly body: ListBody;
  readonly data: LaneData;
  /** The position of the list itself. */
  readonly list: Position;
  readonly work: Work;
  readonly carry: Carry;
  readonly hand: Hand;
  readonly board: Board;
  /** The lane's part of the wave's bounds. */
  readonly width: number;
  readonly atOnce: number;
}

/** Loads what a lane knows. `isRepeated` means that this turn may have been tried before. */
export async function loadSetting(
  session: Session,
  site: SiteOf<"each">,
  data: LaneData,
  isRepeated: boolean,
): Promise<TurnSetting> {
  const { store, plan } = session;
  const { wave, lane, position, returns } = data;
  const list = restorePosition(store, { ...position, held: {} }, LazyValue.ofValue(store, null));
  const [work, saved] = await Promise.all([
    loadCached<Work>(store, wave.work),
    lane.carry && store.load<Carry>(lane.carry),
  ]);
  const carry = { ...(saved ?? firstCarry()) };
  const writer = { wave: wave.id, lane: lane.number, turn: carry.turn, errand: NO_ERRAND };
  const hand = await Hand.open(session, site, list, writer, carry.hand, isRepeated || returns ? () => true : undefined);
  if (work.length >= BRIEFED_LENGTH) await hand.summarize(listTagOf(work.chunks), carry.tally, isRepeated);
  return {
    session,
    body: plan.lists.get(site.id) as ListBody,
    data,
    list,
    work,
    carry,
    hand,
    board: new Board(store, idOf(session, site), list.path, wave.id),
    width: partOf(wave.width, wave, lane.number),
    atOnce: Math.min(partOf(wave.atOnce, wave, lane.number), carry.share ?? Infinity),
  };
}
