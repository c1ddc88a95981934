// Finds the input of a call. An entry has only its digest, unless the call failed; the value itself is mostly elsewhere.
import { isPaginated, progressOf } from "../../pipeline/rounds.ts";
import { childOf, listsAround, type Site, type SiteOf } from "../../pipeline/site.ts";
import { attempt } from "../../resume/call-rehearsal.ts";
import { checkResume, type Resume } from "../../resume/check.ts";
import { rehearseList } from "../../resume/list-rehearsal.ts";
import { rehearseLoop } from "../../resume/loop-rehearsal.ts";
import { type Flow, type ItemVisit, type RehearsalPass, visitTo } from "../../resume/pass.ts";
import { rehearse } from "../../resume/rehearsal.ts";
import type { Ref } from "../../store/blobs.ts";
import { type ListEntry, type LoopEntry, PREVIEW_LENGTH, type UndoEntry, undoIdOf } from "../../store/entries.ts";
import { ServiceFault } from "../../store/fault.ts";
import { LazyValue } from "../../store/lazy-value.ts";
import type { Target } from "../deployment.ts";
import type { Level, Located } from "./locate.ts";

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

/** What the undo steps around a step have been given, and the steps that they undo. */
async function undoValues({ reading: { run }, facts, levels }: Located): Promise<LazyValue[]> {
  const lazy = (ref: Ref): LazyValue => LazyValue.ofRef(run.store, ref);
  const scopes = (facts.stored?.within ?? []).flatMap((id) => run.steps.get(id) ?? []);
  const values: LazyValue[] = [];
  for (const scope of scopes.filter(({ kind }) => kind === "undo" || kind === "saga")) {
    const { path } = (levels[run.listsAround(scope).length] as Level).item;
    const entry = await run.store.get<UndoEntry>(undoIdOf(scope.id), path);
    if (!entry) continue;
    const [input, output] = [lazy(entry.input), entry.output && lazy(entry.output)];
    const both = LazyValue.ofValue(run.store, { input: await input.value(), output: await output?.value() });
    values.push(input, both, ...(output ? [output] : []));
  }
  return values;
}

/** Stands in for the rehearsal of lists and loops: it enters only the step's own item, and takes the others' stored output. */
function shortcutsTo({ facts, levels, indices }: Located, goal: Site): NonNullable<Resume["shortcuts"]> {
  const scopes = listsAround(facts.site as Site);
  const onStep: RehearsalPass["onStep"] = (site, { value }, visit) => {
    if (site === goal && visit.indices.every((index, depth) => index === indices[depth])) throw new Arrival(value);
  };
  async function shortcut(
    pass: RehearsalPass,
    site: SiteOf<"each" | "loop">,
    flow: Flow,
    visit: ItemVisit,
  ): Promise<Flow> {
    const depth = scopes.indexOf(site) + 1;
    const { item, content } = (depth > 0 && levels[depth]) || {};
    const stored = depth > 0 ? content : visit.item.counting<ListEntry | LoopEntry>(pass.idOf(site))?.value;
    const known = stored ? { value: LazyValue.ofRef(pass.store, stored) } : item && site.kind === "loop" && flow;
    if (!known)
      return site.kind === "each" ? rehearseList(pass, site, flow, visit) : rehearseLoop(pass, site, flow, visit);
    if (!item) return known;
    const inside = visitTo(item, indices.slice(0, depth), undefined, visit);
    const first = await rehearse(pass, childOf(site), known, inside);
    if (site.kind === "each" || !isPaginated(site)) return first;
    const page = await attempt(site, first, visit, async (fetched) => {
      const progress = await progressOf(
        site,
        await known.value?.value(),
        await fetched.value(),
        pass.contextOf(site, visit.item.path),
      );
      return { value: LazyValue.ofValue(pass.store, progress.page) };
    });
    return rehearse(pass, childOf(site, 1), page, inside);
  }
  return { onStep, rehearseList: shortcut, rehearseLoop: shortcut };
}

/** What today's code would give a step that has been found, or a loop around it. */
export async function recompute(target: Target, located: Located, goal: Site): Promise<LazyValue | undefined> {
  const { plan, record } = located.reading;
  const hindsight = { now: target.now() };
  try {
    await checkResume({ plan, record, storage: target.storage, hindsight, shortcuts: shortcutsTo(located, goal) });
    return undefined;
  } catch (error) {
    if (error instanceof Arrival) return error.input;
    throw error;
  }
}

async function withDigest(values: readonly LazyValue[], digest: string): Promise<LazyValue | undefined> {
  for (const value of values) if ((await value.digest()) === digest) return value;
  return undefined;
}

/** The input that a step had, or else would have. Undefined if that depends on work that has not finished. */
export async function findInput(target: Target, located: Located): Promise<FoundInput | undefined> {
  const { reading, facts, entry } = located;
  const around = candidates(located).map((ref) => LazyValue.ofRef(reading.run.store, ref));
  const stored =
    entry && ((await withDigest(around, entry.input)) ?? (await withDigest(await undoValues(located), entry.input)));
  if (stored) return { value: stored, isRecomputed: false };
  const value = facts.site && (await recompute(target, located, facts.site));
  return value && { value, isRecomputed: (await value.digest()) !== entry?.input };
}
