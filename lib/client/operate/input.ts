// Finds the input of a call. An entry has only its digest, unless the call failed; the value itself is mostly elsewhere.
import { childOf, listsAround, type Site } from "../../pipeline/site.ts";
import { checkResume } from "../../resume/check.ts";
import { rehearseList } from "../../resume/list-rehearsal.ts";
import { type RehearsalPass, visitTo } from "../../resume/pass.ts";
import { rehearse } from "../../resume/rehearsal.ts";
import type { Ref } from "../../store/blobs.ts";
import { type ListEntry, PREVIEW_LENGTH } from "../../store/entries.ts";
import { ServiceFault } from "../../store/fault.ts";
import { LazyValue } from "../../store/lazy-value.ts";
import type { Target } from "../deployment.ts";
import type { Located } from "./locate.ts";

/** The input of a step. */
export interface FoundInput {
  readonly value: LazyValue;
  /** Set if it is not known to be what the step was given, but is what today's code would give it. */
  readonly isRecomputed: boolean;
}

/** Ends a rehearsal that has come to its step. A rehearsal lets only this class of error pass. */
class Arrival extends ServiceFault {
  readonly input: LazyValue | undefined;

  constructor(input: LazyValue | undefined) {
    super("go on", new Error("The step has been reached."));
    this.input = input;
  }
}

/** The stored values that a call may have been given as they are, the likeliest first. */
function candidates({ entry, levels }: Located): Ref[] {
  const isWhole = entry?.preview !== undefined && entry.preview.length < PREVIEW_LENGTH;
  const around = levels
    .toReversed()
    .flatMap(({ item, content }) => [
      content,
      ...Object.values(item.entries).map((other) => ("value" in other ? other.value : undefined)),
    ]);
  return [entry?.given, isWhole ? { json: entry.preview as string } : undefined, ...around].flatMap((ref) => ref ?? []);
}

/** Takes the run through today's code as far as the step, and into no item but its own. */
async function recompute(
  target: Target,
  { reading, levels, indices }: Located,
  site: Site,
): Promise<LazyValue | undefined> {
  const lists = listsAround(site);
  const shortcuts: Pick<RehearsalPass, "rehearseList" | "onCall"> = {
    onCall(called, { value }, visit): void {
      if (called === site && visit.indices.join() === indices.join()) throw new Arrival(value);
    },
    async rehearseList(pass, list, flow, visit) {
      const depth = lists.indexOf(list) + 1;
      const { item, content } = (depth > 0 && levels[depth]) || {};
      const stored = depth > 0 ? content : visit.item.counting<ListEntry>(pass.idOf(list))?.value;
      if (!stored) return rehearseList(pass, list, flow, visit);
      const known = { value: LazyValue.ofRef(pass.store, stored) };
      return item ? rehearse(pass, childOf(list), known, visitTo(item, indices.slice(0, depth))) : known;
    },
  };
  const { plan, record } = reading;
  try {
    await checkResume({ plan, record, storage: target.storage, hindsight: { now: target.now() }, shortcuts });
    return undefined;
  } catch (error) {
    if (error instanceof Arrival) return error.input;
    throw error;
  }
}

/** The input that a step had, or else would have. Undefined if that depends on work that has not finished. */
export async function findInput(target: Target, located: Located): Promise<FoundInput | undefined> {
  const { reading, facts, entry } = located;
  for (const ref of entry ? candidates(located) : []) {
    const value = LazyValue.ofRef(reading.run.store, ref);
    if ((await value.digest()) === entry?.input) return { value, isRecomputed: false };
  }
  const value = facts.site && (await recompute(target, located, facts.site));
  return value && { value, isRecomputed: (await value.digest()) !== entry?.input };
}
