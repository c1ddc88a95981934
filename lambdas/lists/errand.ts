// A stage's Lambda on an errand: it makes the calls that a lane's items are waiting for, beside the Lambdas of other
// stages. It decides nothing, so they cannot disagree; the lane reads the outcomes from the journal.
import type { SiteOf } from "../../lib/pipeline/site.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import { ServiceFault } from "../../lib/store/fault.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { EVENTS } from "../../lib/synth/list-body.ts";
import type { Errand, LaneData, StateData } from "../../lib/synth/protocol.ts";
import { restorePosition } from "../shared/position.ts";
import { requireOwnership, type Session } from "../shared/session.ts";
import { Checkpoint } from "../steps/checkpoint.ts";
import { Calls } from "./calls.ts";
import type { Carry } from "./carry.ts";
import { Hand } from "./hand.ts";
import { partOf } from "./waves.ts";

/** Runs an errand. */
export async function runErrand(
  session: Session,
  list: SiteOf<"each">,
  data: LaneData,
  isRepeated: boolean,
): Promise<StateData> {
  const { store, plan } = session;
  const { wave, lane } = data;
  const errand = data.position.errand as Errand;
  const position = restorePosition(store, data.position, LazyValue.ofValue(store, null));
  const carry = await store.load<Carry>(lane.carry as Ref);
  const writer = { wave: wave.id, lane: lane.number, turn: carry.turn, errand: errand.number };
  const hand = await Hand.open(
    session,
    list,
    position,
    writer,
    carry.hand,
    isRepeated ? (page) => page.writer.errand === errand.number : undefined,
  );
  const calls = new Calls(session, list, position, hand.pages, {
    atOnce: Math.min(partOf(wave.atOnce, wave, lane.number), carry.share ?? Infinity),
    share: carry.share,
    lane: lane.number,
    careful: Boolean(wave.careful || carry.careful),
    beforeFirst: () => requireOwnership(session).catch(() => calls.close()),
  });
  const work = [...hand.items].flatMap((item) =>
    [...item.notes].map(([id, { waiting, input }]) => async (): Promise<void> => {
      const site = plan.sites[id];
      if (!waiting || !input || site?.kind !== "stage" || site.name !== session.step) return;
      const at = item.positionWith(input, waiting);
      try {
        const checkpoint = await Checkpoint.open(item.session, site, at);
        if (!checkpoint.replay()) await calls.make(item, site, at, checkpoint);
      } catch (thrown) {
        // The lane finds a stage's error in its entry, and a call that was not made still waiting.
        if (thrown instanceof ServiceFault) throw thrown;
      }
    }),
  );
  await calls.during(work);
  const spent = errand.spent + EVENTS.task + EVENTS.retry * session.retries;
  return {
    position: { ...data.position, errand: { ...errand, spent, load: calls.load, limited: calls.limited.report } },
    value: { value: null },
  };
}
