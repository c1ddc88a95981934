// Makes a step's input again, by rehearsing today's code on the run's stored results as far as the step.
import { errorLine } from "../../pipeline/error-summary.ts";
import { isPaginated, progressOf } from "../../pipeline/rounds.ts";
import { ancestors, childOf, listsAround, type Site, type SiteOf } from "../../pipeline/site.ts";
import { attempt } from "../../resume/call-rehearsal.ts";
import { checkResume, type Resume } from "../../resume/check.ts";
import { identifyIn, knownItems } from "../../resume/identify.ts";
import { rehearseList } from "../../resume/list-rehearsal.ts";
import { rehearseLoop } from "../../resume/loop-rehearsal.ts";
import { type Flow, type ItemVisit, type RehearsalPass, visitTo } from "../../resume/pass.ts";
import { rehearse } from "../../resume/rehearsal.ts";
import { rehearseSaga, rehearseUndo } from "../../resume/saga-rehearsal.ts";
import type { ListEntry, LoopEntry, RoundEntry } from "../../store/entries.ts";
import { ServiceFault } from "../../store/fault.ts";
import { LazyValue } from "../../store/lazy-value.ts";
import { count } from "../count.ts";
import type { Target } from "../deployment.ts";
import { Refusal } from "../refusal.ts";
import { isUndone } from "../show/sagas.ts";
import { ChangeFinder, EarlierChange } from "./earlier-change.ts";
import type { Located } from "./locate.ts";
import { ItemFinder } from "./todays-item.ts";
import { type Cleanup, cleanupAround } from "./undone-work.ts";

/** What it takes to make the items and outputs of lists again. Taking them as they are stored is quicker. */
interface Remaking {
  readonly finder: ItemFinder;
  readonly changes: ChangeFinder;
}

type Shortcuts = NonNullable<Resume["shortcuts"]>;

/** Ends a rehearsal that has come to its step, or never will. A rehearsal lets only this class of error pass. */
class Arrival extends ServiceFault {
  readonly input: LazyValue | undefined;
  /** Why there is no input, unless work before the step has yet to finish. */
  readonly problem: string | Refusal | undefined;

  constructor(input: LazyValue | undefined, problem?: string | Refusal) {
    super("go on", new Error("The step has been reached."));
    this.input = input;
    this.problem = problem;
  }
}

function isOnTheWay(visit: ItemVisit, indices: readonly number[]): boolean {
  return visit.indices.every((index, depth) => index === indices[depth]);
}

function listDepthOf(site: Site): number {
  return listsAround(site).filter(({ kind }) => kind === "each").length;
}

function arrivalOf({ value, obstacle }: Flow): Arrival {
  if (value || obstacle?.reason === "unfinished" || !obstacle) return new Arrival(value);
  const { error } = obstacle;
  return new Arrival(
    undefined,
    error ? `"${error.stage}" fails with ${errorLine(error)}` : "the run takes another way",
  );
}

/** An item as today's list has it. */
function remadeItem(
  pass: RehearsalPass,
  site: SiteOf<"each">,
  flow: Flow,
  visit: ItemVisit,
  index: number,
  finder: ItemFinder,
): Promise<Flow> {
  return attempt(site, flow, visit, async (list) => {
    const { length } = visit.item.entries[pass.idOf(site)] as ListEntry;
    const before = (await knownItems(visit.item, site, pass.idOf)).slice(0, length);
    const today = await identifyIn(visit.item, site, list, pass.idOf);
    const item = finder.find({ before, today }, index, listDepthOf(site));
    if (item instanceof Refusal) throw new Arrival(undefined, item);
    return { value: LazyValue.ofRef(pass.store, { value: item[1] }) };
  });
}

/** In a saga around the goal that has been undone, the steps give what they gave before that. */
function beforeUndoing(goal: Site): RehearsalPass["rehearseSaga"] {
  return (pass, site, flow, visit) => {
    const id = pass.idOf(site);
    const entry = visit.item.entries[id] as RoundEntry | undefined;
    const isRestored = entry && isUndone(entry) && ancestors(goal).includes(site);
    return rehearseSaga(pass, site, flow, isRestored ? { ...visit, item: visit.item.without(id) } : visit);
  };
}

/** Stands in for the rehearsal of lists and loops: it enters only the step's own item, and may take the others' stored output. */
function shortcutsTo({ facts, levels, indices }: Located, goal: Site, remaking?: Remaking): Shortcuts {
  const scopes = listsAround(facts.site as Site);
  const onStep: RehearsalPass["onStep"] = (site, flow, visit) => {
    if (site === goal && isOnTheWay(visit, indices)) throw arrivalOf(flow);
    remaking?.changes.see(site, flow, visit);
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
    const asStored = stored ? { value: LazyValue.ofRef(pass.store, stored) } : item && site.kind === "loop" && flow;
    // A resume never enters a finished round again, so what that gave stands either way.
    const known =
      site.kind === "each" && remaking
        ? item && (await remadeItem(pass, site, flow, visit, indices[depth - 1] as number, remaking.finder))
        : asStored;
    if (!known)
      return site.kind === "each" ? rehearseList(pass, site, flow, visit) : rehearseLoop(pass, site, flow, visit);
    if (!item) return known;
    const own = visit.item.child(pass.idOf(site), item.path.at(-1) as string, item.entries);
    const inside = visitTo(own, indices.slice(0, depth), undefined, visit);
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
  return { onStep, rehearseList: shortcut, rehearseLoop: shortcut, rehearseSaga: beforeUndoing(goal) };
}

/** Enters an undo or release step with what the run has stored for it, which the rehearsal of a resume does not. */
function intoCleanup({ site: step, input }: Cleanup, { indices }: Located, usual: Shortcuts): Shortcuts {
  const enter = (pass: RehearsalPass, site: Site, visit: ItemVisit): Promise<Flow> | undefined =>
    site === step.parent && isOnTheWay(visit, indices) ? rehearse(pass, step, { value: input }, visit) : undefined;
  return {
    ...usual,
    rehearseUndo: (pass, site, flow, visit) => enter(pass, site, visit) ?? rehearseUndo(pass, site, flow, visit),
    rehearseSaga: (pass, site, flow, visit) => enter(pass, site, visit) ?? usual.rehearseSaga(pass, site, flow, visit),
  };
}

async function rehearseTo(target: Target, { reading }: Located, shortcuts: Shortcuts): Promise<Arrival | undefined> {
  const { plan, record } = reading;
  const hindsight = { now: target.now() };
  try {
    await checkResume({ plan, record, storage: target.storage, hindsight, shortcuts });
    return undefined;
  } catch (error) {
    if (error instanceof Arrival) return error;
    throw error;
  }
}

/** What today's code would give a step that has been found, or a loop around it, with the lists as they were. */
export async function recompute(target: Target, located: Located, goal: Site): Promise<LazyValue | undefined> {
  const [usual, cleanup] = [shortcutsTo(located, goal), await cleanupAround(located)];
  const isInside = cleanup && [goal, ...ancestors(goal)].includes(cleanup.site);
  return (await rehearseTo(target, located, isInside ? intoCleanup(cleanup, located, usual) : usual))?.input;
}

/** What today's code would give a step, with the lists made again too. Undefined if work before it has not finished. */
export async function inputOfToday(
  target: Target,
  located: Located,
  movedTo: readonly number[],
): Promise<LazyValue | undefined> {
  const { reading, facts, entry } = located;
  const { site, name, undoing } = facts;
  const refusal = (why: string): Refusal =>
    new Refusal("InvalidInput", `Today's code gives "${name}" no input: ${why}`);
  if (!site) throw refusal("it is no longer in the code.");
  if (undoing) throw refusal("undo and release steps get what the run has stored.");
  if (movedTo.length > listDepthOf(site))
    throw new Refusal(
      "InvalidInput",
      `"${name}" is in ${count(listDepthOf(site), "list")}, so that is too many indices to have moved to.`,
    );
  const finder = new ItemFinder(movedTo);
  const changes = new ChangeFinder(reading.steps, site);
  const { input, problem } = (await rehearseTo(target, located, shortcutsTo(located, site, { finder, changes }))) ?? {};
  if (problem instanceof Refusal) throw problem;
  if (problem) throw refusal(problem.replace(/\.?$/, "."));
  if (!entry || (input && (await input.digest()) !== entry.input)) return input;
  const changed = await changes.found;
  if (changed) throw new EarlierChange(name, changed, reading.steps);
  if (!input) throw refusal("the work before it has been set aside since it was called, or is not finished.");
  return input;
}
