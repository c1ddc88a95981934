// Decides whether a lane is still wanted: its list may have failed, been stopped, or need sharing out anew.
import type { StageError } from "../../lib/pipeline/errors.ts";
import { tooManyFailures } from "../../lib/pipeline/lists.ts";
import { Frozen } from "../../lib/store/fault.ts";
import { requireOwnership } from "../shared/session.ts";
import { attribute } from "../shared/thrown.ts";
import type { Notices } from "./board.ts";
import type { TurnSetting } from "./turn-setting.ts";

// Once a second, but at most 100 times a second for all of a list's lanes, which read the same two table items.
const CHECK_EVERY_MS = { least: 1000, perLane: 10 };

/** The watch over one turn. */
export class Watch {
  /** Whether the wave is to end, because of this lane or another. */
  halted = false;
  /** The error that the list is to fail with. */
  failure: StageError | undefined;
  readonly #setting: TurnSetting;
  readonly #onHalt: () => void;
  #toleratedOnBoard: number;

  constructor(setting: TurnSetting, onHalt: () => void) {
    this.#setting = setting;
    this.#onHalt = onHalt;
    this.#toleratedOnBoard = setting.carry.tolerated;
  }

  halt(): void {
    this.halted = true;
    this.#onHalt();
  }

  /** Fails the list. `items` are the indices of the item that the error came from. */
  fail(thrown: unknown, items = this.#setting.list.items): void {
    this.failure ??= attribute(this.#setting.body.site, thrown, items);
    this.halt();
  }

  /** Fails the list if this many failed items are too many. */
  requireTolerable(count: number): void {
    const { body, data, work, carry } = this.#setting;
    if (count > data.wave.tolerance && carry.lastFailure)
      this.fail(tooManyFailures(body.site, work.length, carry.lastFailure));
  }

  heed({ halted, tolerated }: Notices): void {
    if (halted) this.halt();
    this.requireTolerable(tolerated);
  }

  /** Looks at the run's record and the wave's board, and tells the board of failed items. */
  async checkIn(): Promise<void> {
    const { session, data, carry, board } = this.#setting;
    const isNews = carry.tolerated > this.#toleratedOnBoard;
    this.#toleratedOnBoard = carry.tolerated;
    const [notices] = await Promise.all([
      data.wave.total > 1 && (isNews ? board.noteTolerated(data.lane.number, carry.tolerated) : board.read()),
      requireOwnership(session).catch((thrown) => (thrown instanceof Frozen ? this.halt() : this.fail(thrown))),
    ]);
    if (notices) this.heed(notices);
  }

  /** Checks in now and then while some work goes on. */
  async over(work: Promise<void>, onTick: () => void): Promise<void> {
    const { data, carry } = this.#setting;
    const tick = (): void => {
      onTick();
      // The store's faults show in the writes.
      this.checkIn().catch(() => {});
    };
    const timer = setInterval(tick, Math.max(CHECK_EVERY_MS.least, data.wave.lanes * CHECK_EVERY_MS.perLane));
    await work.finally(() => clearInterval(timer));
    if (data.wave.total > 1 && carry.tolerated > this.#toleratedOnBoard) await this.checkIn();
  }
}
