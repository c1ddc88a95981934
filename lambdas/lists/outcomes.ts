// How the items of one turn end.
import type { StageError } from "../../lib/pipeline/errors.ts";
import { childOf } from "../../lib/pipeline/site.ts";
import { counts } from "../../lib/store/amendments.ts";
import { requireWithinLimit } from "../../lib/store/blobs.ts";
import type { ToleratedEntry } from "../../lib/store/entries.ts";
import { RANKS } from "../../lib/store/epochs.ts";
import { type Failure, toFailure } from "../../lib/store/failure.ts";
import type { LazyValue } from "../../lib/store/lazy-value.ts";
import { absorbedIn, mayAbsorb } from "../shared/absorbed.ts";
import { scopeOf } from "../shared/context.ts";
import { logEvent } from "../shared/log.ts";
import type { Position } from "../shared/position.ts";
import { epochFor, idOf, requiredFor, termOf } from "../shared/session.ts";
import type { Outcome } from "./carry.ts";
import type { Item } from "./item.ts";
import type { TurnSetting } from "./turn-setting.ts";
import type { Watch } from "./watch.ts";

const LONGEST_MESSAGE = 1000;

/** The outcomes of one turn. */
export class Outcomes {
  readonly all: Outcome[] = [];
  readonly #setting: TurnSetting;
  readonly #watch: Watch;
  #logged = 0;
  #bytes = 0;

  constructor(setting: TurnSetting, watch: Watch) {
    this.#setting = setting;
    this.#watch = watch;
  }

  /** Takes an item out of the hand with its result, or with its input and the failure that the list tolerates. */
  async finish(item: Item, value: LazyValue, failure?: Failure): Promise<void> {
    const { session, body, list, hand, carry } = this.#setting;
    const inner = childOf(body.site);
    const absorbed =
      !failure && mayAbsorb(inner) && (await absorbedIn(item.session, inner, item.positionWith(value, list)));
    const ref = await value.ref(session.plan.inlineBytes);
    this.#bytes += "blob" in ref ? 0 : (await value.text()).length;
    requireWithinLimit(this.#bytes);
    hand.remove(item);
    this.all.push(
      failure ? [item.index, ref, failure] : absorbed ? [item.index, ref, null, absorbed] : [item.index, ref],
    );
    carry.finished++;
    if (!failure) return;
    carry.lastFailure = { name: failure.name, message: failure.message.slice(0, LONGEST_MESSAGE) };
    this.#watch.requireTolerable(++carry.tolerated);
  }

  /** Goes on without an item. */
  async tolerate(item: Item, position: Position, error: StageError): Promise<void> {
    const { session, body } = this.#setting;
    const [epoch, term, failure] = [epochFor(session, body.site, position), termOf(session), toFailure(error)];
    const input = await item.input.digest();
    item.set(idOf(session, body.site), {
      kind: "tolerated",
      rank: RANKS.ended(epoch, term),
      epoch,
      term,
      input,
      failure,
    });
    await this.finish(item, item.input, failure);
  }

  /** The failure that the list has tolerated for an item, if that stands. If it does not, the item is tried again. */
  async toleratedBefore(item: Item, position: Position): Promise<Failure | undefined> {
    const { session, body, work } = this.#setting;
    const id = idOf(session, body.site);
    const entry = await item.get<ToleratedEntry>(id);
    if (!entry) return undefined;
    const fits =
      counts(entry, requiredFor(session, body.site, position)) && entry.input === (await item.input.digest());
    if (fits && (entry.term <= (work.endedIn ?? "") || entry.term === termOf(session))) return entry.failure;
    item.set(id, undefined);
    return undefined;
  }

  /** Logs how many items have finished since it last did. */
  log(): void {
    const { session, body, list } = this.#setting;
    const fields = { list: body.site.id, finished: this.all.length - this.#logged };
    this.#logged = this.all.length;
    if (fields.finished > 0) logEvent(scopeOf(session, body.site, list), "items", "Items finished", fields);
  }
}
