import { isNamed } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import { ancestors, childOf, runsSeveral, type Site, type SiteOf } from "../pipeline/site.ts";
import { sagasAround, workIn } from "../pipeline/undoing.ts";
import { entryKey, isUnderWay, type RoundEntry, type SagaState } from "../store/entries.ts";
import { LazyValue } from "../store/lazy-value.ts";
import type { StoredItem } from "../store/stored-run.ts";
import { objectTo } from "./call-rehearsal.ts";
import { keepsEntries } from "./describe.ts";
import { causesOf, digestOf, type Flow, type ItemVisit, type RehearsalPass } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";
import { rehearse } from "./rehearsal.ts";
import { reopen } from "./reopened.ts";

type SagaSite = SiteOf<"saga">;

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

/** Whether a step has finished in a list or fan-out of a saga, where other work may fail before the saga comes to it. */
function mayStayUnreached({ idOf }: RehearsalPass, undo: Site, saga: string, item: StoredItem): boolean {
  const around = ancestors(undo);
  const between = around.slice(0, around.map(idOf).indexOf(saga));
  const steps = walk(childOf(undo)).filter(isNamed);
  return between.some(runsSeveral) && steps.some((step) => item.finished(idOf(step)));
}

/** What would come of a step with an undo. The undo runs on what was stored, whatever the code now gives. */
export async function rehearseUndo(
  pass: RehearsalPass,
  site: SiteOf<"undo">,
  flow: Flow,
  visit: ItemVisit,
): Promise<Flow> {
  const [{ item, isClosed, sagas = [] }, id] = [visit, pass.idOf(site)];
  // A saga learns of a step as that starts, which it never does again in a finished round or resource.
  for (const saga of sagas.filter((around) => !item.run.steps.get(id)?.within?.includes(around.id))) {
    if (!flow.obstacle && isClosed?.()) saga.unlisted.set(site, item);
    // One that is under way may be undone before it comes to the step again, and has listed later ones.
    else if (hasBegunIn(saga.status, pass, site, item))
      pass.findings.object(PROBLEMS.unlistedUndo(site), { item, id, site });
    else if (mayStayUnreached(pass, site, saga.id, item)) saga.unreached.set(site, item);
  }
  return rehearse(pass, childOf(site), flow, visit);
}

/** Checks an item that a list has dropped. Its own sagas get undone, but one around the list would go on without it. */
export async function checkDropped(pass: RehearsalPass, list: Site, item: StoredItem, visit: ItemVisit): Promise<void> {
  if (!visit.isInOpenSaga) return;
  for (const site of walk(list).filter(({ kind }) => kind === "undo")) {
    const saga = sagasAround(site).find(({ role }) => role !== "implicit") as SagaSite;
    if (!ancestors(saga).includes(list) && (await pass.owed.has(pass.idOf(site), item.path)))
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
  const [unlisted, unreached] = [new Map<Site, StoredItem>(), new Map<Site, StoredItem>()];
  let visit = outer;
  if (site.role !== "implicit") {
    const isReached = state !== undefined && isUnderWay(state) && !isPassedBy;
    // Undoing that has begun is finished before anything else, wherever the saga lies.
    const goesOn = isReached && state.status !== "undoing" && !outer.mayBePassedBy && !hasMoved(site, state);
    if (goesOn) pass.continued.add(entryKey(id, item.path));
    else if (isReached && state.status === "open") tallyAgain(pass, site);
    visit = { ...visit, isInOpenSaga: goesOn && state?.status === "open" };
    visit = { ...visit, sagas: [...(outer.sagas ?? []), { id, unlisted, unreached, status: state?.status }] };
    // Undoing has set the failure aside, along with all that led to it.
    if (outer.handled && state?.failure) visit = { ...visit, item: item.without(id), isUndone: true };
  }
  const result = await (site.role === "resource"
    ? rehearseResource(pass, site, flow, visit, state)
    : rehearse(pass, childOf(site), flow, visit));
  if (state?.status === "done" && result.obstacle !== flow.obstacle && !outer.handled && !outer.isClosed?.())
    reopen(pass, site, item.path);
  const mayFail = (!state?.value || (site.role === "saga" && result.obstacle)) && !outer.handled && !outer.isClosed?.();
  for (const [undo, holder] of mayFail ? [...unlisted, ...(result.obstacle ? unreached : [])] : [])
    pass.findings.object(PROBLEMS.lateUndo(undo), { item: holder, id: pass.idOf(undo), site: undo });
  return result;
}
