// Rehearses sagas and resources, and looks after the undoing that they still owe.
import { has, isNamed } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import { ancestors, childOf, type Site, type SiteOf } from "../pipeline/site.ts";
import { sagasAround, type Undoable, workIn } from "../pipeline/undoing.ts";
import {
  entryKey,
  type ItemPath,
  isUnderWay,
  type RoundEntry,
  type SagaState,
  type UndoEntry,
  undoIdOf,
} from "../store/entries.ts";
import { type StoredStep, storedName } from "../store/layout.ts";
import { LazyValue } from "../store/lazy-value.ts";
import type { RunStore } from "../store/run-store.ts";
import type { StoredItem } from "../store/stored-run.ts";
import { objectTo } from "./call-rehearsal.ts";
import { keepsEntries } from "./describe.ts";
import { causesOf, digestOf, type Flow, type ItemVisit, type RehearsalPass } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";
import { rehearse } from "./rehearsal.ts";
import { reopen } from "./reopened.ts";

type SagaSite = SiteOf<"saga">;

/** Whether a step with an undo or release has started, for an item or one inside it, and has not been undone. */
export async function isOwed(store: RunStore, step: string, path: ItemPath): Promise<boolean> {
  for await (const found of store.entries(entryKey(undoIdOf(step), path))) {
    if (path.every((id, depth) => found.path[depth] === id) && !(found.entry as UndoEntry).undone) return true;
  }
  return false;
}

/** Counts the stages of an undo or release as due. */
export function tallyOwed({ findings }: RehearsalPass, { children }: Undoable): void {
  for (const step of walk(children.at(-1) as Site).filter(isNamed)) {
    const tally = findings.tally(step);
    tally.run++;
    tally.tried = "owed";
  }
}

/** Whether a step has begun, for a saga that is open or half undone. Undoing has set the entries in it aside. */
function hasBegunIn(
  status: SagaState["status"] | undefined,
  { idOf }: RehearsalPass,
  undo: Site,
  item: StoredItem,
): boolean {
  const ids = status === "open" || status === "undoing" ? walk(childOf(undo)).filter(keepsEntries).map(idOf) : [];
  return ids.some((id) => (status === "open" ? item.counting(id) : item.entries[id]));
}

/** What would come of a step with an undo. The undo runs on what was stored, whatever the code now gives. */
export async function rehearseUndo(
  pass: RehearsalPass,
  site: SiteOf<"undo">,
  flow: Flow,
  visit: ItemVisit,
): Promise<Flow> {
  const [{ item, isUndoing, isClosed, sagas = [] }, id] = [visit, pass.idOf(site)];
  if (isUndoing && (await isOwed(pass.store, id, item.path))) tallyOwed(pass, site);
  // A saga learns of a step as that starts, which it never does again in a finished round or resource.
  for (const saga of sagas.filter((around) => !item.run.steps.get(id)?.within?.includes(around.id))) {
    if (!flow.obstacle && isClosed?.()) saga.unlisted.set(site, item);
    // One that is under way may be undone before it comes to the step again, and has listed later ones.
    else if (hasBegunIn(saga.status, pass, site, item))
      pass.findings.object(PROBLEMS.unlistedUndo(site), { item, id, site });
  }
  return rehearse(pass, childOf(site), flow, visit);
}

/** Checks an item that a list has dropped. Its own sagas get undone, but one around the list would go on without it. */
export async function checkDropped(pass: RehearsalPass, list: Site, item: StoredItem, visit: ItemVisit): Promise<void> {
  if (!visit.isInOpenSaga) return;
  for (const site of walk(list).filter(({ kind }) => kind === "undo")) {
    const saga = sagasAround(site).find(({ role }) => role !== "implicit") as SagaSite;
    if (!ancestors(saga).includes(list) && (await isOwed(pass.store, pass.idOf(site), item.path)))
      pass.findings.object(PROBLEMS.droppedFromSaga(list), { item, id: pass.idOf(list), site: list });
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

/** A saga that is undone first begins again, whatever its steps have finished. */
function tallyAgain({ findings }: RehearsalPass, saga: SagaSite): void {
  for (const step of workIn(saga)) findings.tally(step).ahead ??= "attempt";
}

/** Whether an edit has put a saga or resource around an attempt, or taken one away. A new one would not know to undo it. */
function hasMoved(saga: SagaSite, { within }: SagaState): boolean {
  const around = ancestors(saga).filter((scope) => scope.kind === "saga" && scope.role !== "implicit");
  return around.length !== within.split(".").length - 1;
}

/** What would come of a saga. */
export async function rehearseSaga(pass: RehearsalPass, site: SagaSite, flow: Flow, outer: ItemVisit): Promise<Flow> {
  const { item } = outer;
  const id = pass.idOf(site);
  const state = item.counting<RoundEntry>(id)?.saga;
  const isPassedBy = flow.obstacle !== undefined && flow.obstacle.reason !== "unfinished";
  if (isUnderWay(state) && isPassedBy) pass.findings.object(PROBLEMS.owed(site), { item, id, site });
  const unlisted = new Map<Site, StoredItem>();
  let visit = outer;
  if (site.role !== "implicit") {
    const isReached = state !== undefined && isUnderWay(state) && !isPassedBy;
    const goesOn = isReached && !outer.mayBePassedBy && !hasMoved(site, state);
    if (goesOn) pass.continued.add(entryKey(id, item.path));
    else if (isReached && state.status !== "releasing") tallyAgain(pass, site);
    visit = { ...visit, isInOpenSaga: goesOn && state?.status === "open" };
    if (goesOn && state?.status === "undoing") visit = { ...visit, isUndoing: true };
    visit = { ...visit, sagas: [...(outer.sagas ?? []), { id, unlisted, status: state?.status }] };
    // Undoing has set the failure aside, along with all that led to it.
    if (outer.handled && state?.failure) visit = { ...visit, item: item.without(id), isUndone: true };
  }
  const result = await (site.role === "resource"
    ? rehearseResource(pass, site, flow, visit, state)
    : rehearse(pass, childOf(site), flow, visit));
  if (state?.status === "done" && result.obstacle !== flow.obstacle && !outer.handled && !outer.isClosed?.())
    reopen(pass, site, item.path);
  const mayFail = (!state?.value || (site.role === "saga" && result.obstacle)) && !outer.handled && !outer.isClosed?.();
  for (const [undo, holder] of mayFail ? unlisted : [])
    pass.findings.object(PROBLEMS.lateUndo(undo), { item: holder, id: pass.idOf(undo), site: undo });
  return result;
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
    if (undoes && isUnderWay(entry.saga) && isChanged() && (await isOwed(pass.store, step.id, item.path)))
      findings.object(PROBLEMS.undoChanged(step, item.run.steps, isLost ? "gone" : "config"), { item, id: saga.id });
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
