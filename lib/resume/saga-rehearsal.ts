// Rehearses sagas and resources, and looks after the undoing that they still owe.
import { has, isNamed } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import { ancestors, childOf, type Site, type SiteOf } from "../pipeline/site.ts";
import { sagasAround, type Undoable } from "../pipeline/undoing.ts";
import { entryKey, isUnderWay, type RoundEntry, type SagaState, type UndoEntry, undoIdOf } from "../store/entries.ts";
import { type StoredStep, storedName } from "../store/layout.ts";
import { LazyValue } from "../store/lazy-value.ts";
import type { StoredItem } from "../store/stored-run.ts";
import { objectTo } from "./call-rehearsal.ts";
import { causesOf, digestOf, type Flow, type ItemVisit, type RehearsalPass } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";
import { rehearse } from "./rehearsal.ts";

type SagaSite = SiteOf<"saga">;

/** Whether a step with an undo or release has started, for an item or one inside it, and has not been undone. */
async function isOwed({ run, path }: StoredItem, step: string): Promise<boolean> {
  for await (const found of run.store.entries(entryKey(undoIdOf(step), path))) {
    if (path.every((id, depth) => found.path[depth] === id) && !(found.entry as UndoEntry).undone) return true;
  }
  return false;
}

function isUndoable(site: Site): site is Undoable {
  return site.kind === "undo" || (site.kind === "saga" && site.role === "resource");
}

function tallyOwed({ findings }: RehearsalPass, { children }: Undoable): void {
  for (const step of walk(children.at(-1) as Site).filter(isNamed)) {
    const tally = findings.tally(step);
    tally.run++;
    tally.tried = "owed";
  }
}

/** What would come of a step with an undo. The undo runs on what was stored, whatever the code now gives. */
export async function rehearseUndo(
  pass: RehearsalPass,
  site: SiteOf<"undo">,
  flow: Flow,
  visit: ItemVisit,
): Promise<Flow> {
  if (visit.isUndoing && (await isOwed(visit.item, pass.idOf(site)))) tallyOwed(pass, site);
  return rehearse(pass, childOf(site), flow, visit);
}

/** Looks after an item that a list has dropped. Its own sagas get undone, but one around the list would go on without it. */
export async function rehearseDropped(
  pass: RehearsalPass,
  list: Site,
  item: StoredItem,
  visit: ItemVisit,
): Promise<void> {
  for (const site of walk(list).filter(isUndoable)) {
    const saga = site.kind === "saga" ? site : (sagasAround(site).find(({ role }) => role !== "implicit") as SagaSite);
    const isOwn = ancestors(saga).includes(list);
    const state = isOwn ? (item.entries[pass.idOf(saga)] as RoundEntry | undefined)?.saga : undefined;
    if (!(isOwn ? isUnderWay(state) : visit.isInOpenSaga) || !(await isOwed(item, pass.idOf(site)))) continue;
    if (isOwn) tallyOwed(pass, site);
    else pass.findings.object(PROBLEMS.droppedFromSaga(list), { item, id: pass.idOf(list), site: list });
  }
}

/** What would come of a resource. Once its body has finished, that is not entered again. */
async function rehearseResource(
  pass: RehearsalPass,
  site: SagaSite,
  flow: Flow,
  visit: ItemVisit,
  state: SagaState | undefined,
): Promise<Flow> {
  const { item } = visit;
  const id = pass.idOf(site);
  // A repair may yet set it aside.
  const isClosed = (): boolean => state?.value !== undefined && item.counting(id) !== undefined;
  const closed = state?.value ? { ...visit, isClosed } : visit;
  const resource = await rehearse(pass, childOf(site), flow, closed);
  const body = await rehearse(pass, childOf(site, 1), resource, closed);
  const isDone = state?.status === "done";
  // The release after a failure did not wait for the body to finish.
  const given = visit.isUndone ? resource : { value: resource.value, obstacle: body.obstacle };
  const released = await rehearse(pass, childOf(site, 2), given, isDone ? closed : visit);
  const obstacle = visit.isUndone ? (body.obstacle ?? released.obstacle) : released.obstacle;
  if (!state?.value || !isClosed()) return { value: body.value, obstacle };

  const value = LazyValue.ofRef(pass.store, state.value);
  const missing = isDone ? obstacle : body.obstacle;
  if (flow.obstacle?.reason === "unfinished") objectTo(pass, flow.obstacle, site, item);
  else if (!flow.obstacle && (missing || (await digestOf(body.value)) !== (await value.digest()))) {
    for (const cause of causesOf(missing, pass))
      pass.findings.object(PROBLEMS.released(site), { item, id, site }, cause);
  }
  return { value, obstacle: isDone ? flow.obstacle : obstacle };
}

/** What would come of a saga. */
export async function rehearseSaga(pass: RehearsalPass, site: SagaSite, flow: Flow, outer: ItemVisit): Promise<Flow> {
  const { item } = outer;
  const id = pass.idOf(site);
  const state = item.counting<RoundEntry>(id)?.saga;
  if (isUnderWay(state) && flow.obstacle && flow.obstacle.reason !== "unfinished")
    pass.findings.object(PROBLEMS.owed(site), { item, id, site });
  let visit = outer;
  if (site.role !== "implicit") {
    visit = { ...visit, isInOpenSaga: state?.status === "open" };
    if ((item.entries[id] as RoundEntry | undefined)?.saga?.status === "undoing") visit = { ...visit, isUndoing: true };
    // Undoing has set the failure aside, along with all that led to it.
    if (outer.handled && state?.failure) visit = { ...visit, item: item.without(id), isUndone: true };
  }
  if (site.role === "resource") return rehearseResource(pass, site, flow, visit, state);
  return rehearse(pass, childOf(site), flow, visit);
}

/** Whether a step has finished for an item or, if it has a name, for any inside it. */
async function hasFinished(item: StoredItem, step: StoredStep, list: string | undefined): Promise<boolean> {
  if (has(step, "named")) return (await item.findFinished((other) => other === step, list)) !== undefined;
  return step.kind !== "each" && item.finished(step.id) !== undefined;
}

/** Whether a stage that undoes or releases has got another config, and so other idempotency keys. */
function hasOtherConfig({ matched, idOf }: RehearsalPass, use: Site, { run }: StoredItem): boolean {
  const names = walk(use.children.at(-1) as Site)
    .filter(isNamed)
    .filter((site) => !matched.has(idOf(site)))
    .flatMap(({ name, formerNames }) => [name, ...formerNames]);
  return [...run.steps.values()].some(
    (step) =>
      !step.gone && !matched.has(step.id) && step.within?.includes(idOf(use)) && names.includes(storedName(step)),
  );
}

/** Checks a stored saga against the steps that the code now has in it. */
export async function checkSaga(pass: RehearsalPass, saga: StoredStep, item: StoredItem): Promise<void> {
  const { findings, matched, execution } = pass;
  const entry = item.entries[saga.id] as RoundEntry | undefined;
  // The sagas in an implicit one go on without it.
  if (!entry || saga.gone || saga.role === undefined) return;
  const [site, list] = [matched.get(saga.id), item.run.listsAround(saga).at(-1)];
  // An attempt that keeps its keys keeps its number too.
  const hasBeenUndone = entry.round > 0 || entry.saga?.status === "undone";
  for (const step of item.run.steps.values()) {
    const [use, was] = [matched.get(step.id), step.within?.includes(saga.id) === true];
    const is = site !== undefined && use !== undefined && ancestors(use).includes(site);
    const undoes = !step.gone && (step.kind === "undo" || step.role === "withResource");
    const isLost = step === saga ? !site : was && !is;
    const isChanged = (): boolean => isLost || ((was || step === saga) && !!use && hasOtherConfig(pass, use, item));
    if (undoes && isUnderWay(entry.saga) && isChanged() && (await isOwed(item, step.id)))
      findings.object(PROBLEMS.undoGone(step, item.run.steps), { item, id: saga.id });
    if (!hasBeenUndone || was === is || !use || has(step, "repeats")) continue;
    // What was undone stays so outside the saga, with new keys, and what was not must not be taken for undone.
    if (was && item.finished(step.id)) continue;
    if (await hasFinished(item, step, list)) {
      findings.object(PROBLEMS.acrossUndone(use), { item, id: step.id, site: use });
      // The rehearsal took its stored result, which the saga's new place sets aside.
      const tally = findings.tally(use);
      [tally.reused, tally.run] = [Math.max(0, tally.reused - 1), tally.run + 1];
    }
    if (was) findings.amend(item.path, step.id, { generation: execution });
  }
}
