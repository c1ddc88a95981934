// One turn of a lane: it takes its items as far as this Lambda can, and starts more as they finish.

import { pool } from "../../lib/pipeline/eventually.ts";
import { has } from "../../lib/pipeline/kinds.ts";
import { isRecoverable } from "../../lib/pipeline/semantics.ts";
import { childOf, isInTable, type Site, type SiteOf } from "../../lib/pipeline/site.ts";
import { fromFailure, reportedFailure } from "../../lib/store/failure.ts";
import { TRANSFERS } from "../../lib/store/run-store.ts";
import type { LaneData, Load } from "../../lib/synth/protocol.ts";
import type { Position } from "../shared/position.ts";
import { idOf, type Session } from "../shared/session.ts";
import { requireOver } from "../shared/stored-work.ts";
import { attribute } from "../shared/thrown.ts";
import type { Checkpoint } from "../steps/checkpoint.ts";
import { Advance, type Services } from "./advance.ts";
import { Calls } from "./calls.ts";
import { type Carry, NO_LOAD, type SavedItem } from "./carry.ts";
import { catchUp, type News } from "./catch-up.ts";
import { type Item, PARKED } from "./item.ts";
import { addLoads, hasSpareLanes, lanesWorth } from "./load.ts";
import { Outcomes } from "./outcomes.ts";
import { Sleepers } from "./sleepers.ts";
import { countOf } from "./spans.ts";
import { Supply } from "./supply.ts";
import { loadSetting, type TurnSetting } from "./turn-setting.ts";
import { Watch } from "./watch.ts";

// After a crash the turn's pages are read back whole.
const MOST_ITEMS_PER_TURN = 50_000;
// Of a lane's history, the rest is for finishing the items that it has started.
const STARTING_SHARE = 0.8;

/** One turn of a lane. */
export class Turn implements Services<Item> {
  readonly setting: TurnSetting;
  readonly watch: Watch;
  readonly outcomes: Outcomes;
  news: News = { hasBegun: true, charges: [] };
  readonly #supply: Supply;
  readonly #calls: Calls;
  readonly #sleepers: Sleepers;
  #starting = 0;
  /** How many items are parked for another Lambda. */
  #elsewhere = 0;

  private constructor(setting: TurnSetting) {
    const { session, body, data, list, work, carry, hand, board, atOnce } = setting;
    this.setting = setting;
    this.watch = new Watch(setting, () => this.#calls.close());
    this.outcomes = new Outcomes(setting, this.watch);
    this.#supply = new Supply(session.store, data.wave, work, carry, board, (spans, notices) => {
      hand.pages.claim(spans);
      this.watch.heed(notices);
    });
    this.#calls = new Calls(session, body.site, list, hand.pages, {
      atOnce,
      share: carry.share,
      lane: data.lane.number,
      mayStart: () => this.mayStart,
      careful: Boolean(data.wave.careful || carry.careful),
      beforeFirst: () => this.watch.checkIn(),
      consider: (load, share) => this.#reviewLanes(load, share),
    });
    this.#sleepers = new Sleepers(() => this.#calls.isIdle);
  }

  /** Picks a lane up. `isRepeated` means that this turn may have been tried before. */
  static async open(session: Session, site: SiteOf<"each">, data: LaneData, isRepeated: boolean): Promise<Turn> {
    const turn = new Turn(await loadSetting(session, site, data, isRepeated));
    turn.news = await catchUp(turn.setting, turn.#supply);
    if (turn.setting.carry.suspect) turn.watch.halt();
    return turn;
  }

  /** Whether the lane may start another item, now or in a later turn. */
  get mayStart(): boolean {
    const { data, carry, hand } = this.setting;
    if (this.watch.halted || this.news.stalled || this.#supply.isEmpty) return false;
    const isLate = data.lane.events > data.wave.events * STARTING_SHARE || Date.now() > (data.wave.until ?? Infinity);
    return !isLate || carry.finished + hand.items.size === 0;
  }

  get hasRoom(): boolean {
    return this.setting.hand.items.size + this.#starting < this.setting.width;
  }

  /** Works until no item can go further. It throws the error that the list is to fail with. */
  async run(): Promise<Carry> {
    const { carry, hand, width } = this.setting;
    const waiting = [...hand.items].values();
    const workers = Array.from({ length: width }, () => () => this.#sleepers.attend(() => this.#keepBusy(waiting)));
    await this.watch.over(this.#calls.during(workers), () => this.outcomes.log());
    this.outcomes.log();
    if (this.watch.failure) {
      await hand.end();
      throw this.watch.failure;
    }
    carry.load = addLoads(carry.load, this.#calls.load);
    carry.share = this.#calls.share ?? carry.share;
    carry.calls += this.#calls.started;
    this.#reviewLanes(NO_LOAD, carry.share);
    return this.#carryOn();
  }

  /** Gives up the turn without working. What has come back from the lane's errands is lost, and will be looked up. */
  async abandon(): Promise<Carry> {
    const { hand } = this.setting;
    await hand.pages.end();
    await hand.end();
    for (const item of hand.items) {
      item.replay = true;
      for (const note of item.notes.values()) note.paused = undefined;
    }
    return this.#carryOn();
  }

  async call(item: Item, site: SiteOf<"stage">, position: Position, checkpoint: Checkpoint): Promise<void> {
    const { session, carry, hand } = this.setting;
    const { charges } = this.news;
    const step = idOf(session, site);
    const charge = charges.find((due) =>
      due.item ? due.item === item.id && due.step === step : due.stage === site.name,
    );
    if (charge) {
      charges.splice(charges.indexOf(charge), 1);
      carry.crashes = 1;
      const error = fromFailure(reportedFailure(charge.crash, site.name, position.items));
      return (charge.item ? checkpoint.takeUp() : checkpoint).fail(error);
    }
    if (isInTable(site)) requireOver(session, site, checkpoint.stored);
    if (site.name === session.step && !this.isErrand(site) && !item.yields) {
      return this.#calls.make(item, site, position, checkpoint).finally(() => this.#sleepers.review());
    }
    // Errands write side by side, so none of them may be the first to write about the item.
    if (this.isErrand(site) && !item.adopted) hand.pages.change(item);
    this.#elsewhere++;
    throw PARKED;
  }

  isErrand(site: Site): boolean {
    return this.setting.body.overlapped.has(site);
  }

  leaves(site: Site): boolean {
    return has(site, "ownStates");
  }

  keeps(site: Site): boolean {
    return this.setting.body.sagas.has(site);
  }

  hurry(): void {
    this.#calls.close();
  }

  forks({ parallel }: SiteOf<"fanout">): boolean {
    return parallel;
  }

  async secure(item: Item): Promise<void> {
    if (item.unstored) await this.setting.hand.pages.flush();
    item.unstored = false;
  }

  waitUntil(time: number): Promise<void> {
    return this.#sleepers.until(time);
  }

  /** One of `width` loops, each of which holds one item at a time. */
  async #keepBusy(waiting: Iterator<Item>): Promise<void> {
    const { hand, list, width } = this.setting;
    for (let next = waiting.next(); !next.done; next = waiting.next()) await this.#advance(next.value);
    const mayStart = (): boolean =>
      this.mayStart && !this.#calls.isClosed && this.outcomes.all.length < MOST_ITEMS_PER_TURN;
    while (mayStart() && this.hasRoom) {
      this.#starting++;
      const next = await this.#supply.next(mayStart);
      this.#starting--;
      if (!next) return;
      const item = hand.add({ ...next, notes: {}, replay: list.replay });
      // Items that wait for another Lambda hold their places idle until this turn ends.
      item.yields = this.#elsewhere > width / 4;
      await this.#advance(item);
    }
  }

  async #advance(item: Item): Promise<void> {
    const { body, list } = this.setting;
    const { tolerate } = body.site;
    const position = item.positionWith(item.input, { rounds: list.rounds, replay: item.replay });
    try {
      const failure = tolerate && (await this.outcomes.toleratedBefore(item, position));
      if (failure) return await this.outcomes.finish(item, item.input, failure);
      await new Advance(item, this).through(childOf(body.site), item.input, position).then(
        (value) => this.outcomes.finish(item, value),
        (error) =>
          tolerate && isRecoverable(error) ? this.outcomes.tolerate(item, position, error) : Promise.reject(error),
      );
    } catch (thrown) {
      if (thrown !== PARKED) this.watch.fail(thrown, position.items);
    }
  }

  /** Ends the wave if the work that is left is worth twice the lanes, for want of time or of memory, or only half. */
  #reviewLanes(load: Load, share: number | undefined): void {
    const { body, data, carry, hand, atOnce } = this.setting;
    const { lanes, mostLanes } = data.wave;
    const remaining = (countOf(carry.claimed) + hand.items.size) * lanes + this.#supply.unclaimed;
    const byMemory = Math.min(atOnce * lanes, remaining) / (share ?? Infinity);
    const seen = addLoads(carry.load, load);
    const worth = Math.min(Math.max(lanesWorth(body, seen, remaining, lanes), byMemory), mostLanes);
    if (worth >= 2 * lanes || hasSpareLanes(body, data.wave, seen, this.#supply.unclaimed)) this.watch.halt();
  }

  /** What the lane knows after this turn. A value that cannot be stored is its item's error. */
  async #carryOn(): Promise<Carry> {
    const { body, carry, hand } = this.setting;
    const items = [...hand.items].sort((a, b) => a.index - b.index);
    const saved = await pool(items.length, TRANSFERS, (at) => {
      const item = items[at] as Item;
      return item.save().catch((thrown) => Promise.reject(attribute(body.site, thrown, item.indices)));
    });
    const throttled = this.news.stalled === "throttled";
    return {
      ...carry,
      turn: carry.turn + 1,
      hand: saved as SavedItem[],
      errands: undefined,
      tally: undefined,
      throttled,
    };
  }
}
