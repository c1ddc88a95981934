// Rehearses sagas and resources, and looks after the undoing that they still owe.
import { has, isNamed } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import { ancestors, childOf, type Site, type SiteOf } from "../pipeline/site.ts";
import type { RoundEntry, SagaState } from "../store/entries.ts";
import { fromFailure } from "../store/failure.ts";
import type { StoredStep } from "../store/layout.ts";
import { LazyValue } from "../store/lazy-value.ts";
import type { StoredItem } from "../store/stored-run.ts";
import type { Flow, ItemVisit, RehearsalPass } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";

type Rehearse = (site: Site, flow: Flow) => Promise<Flow>;

function isUnderWay(state: SagaState | undefined): boolean {
  return state !== undefined && ["open", "releasing", "undoing"].includes(state.status);
}

/** What would come of a saga. Its undo steps are left out: they run on what was stored, whatever the code now gives. */
export async function rehearseSaga(
  { findings, idOf, store }: RehearsalPass,
  site: SiteOf<"saga">,
  flow: Flow,
  { item, handled }: ItemVisit,
  rehearse: Rehearse,
): Promise<Flow> {
  const id = idOf(site);
  const state = item.counting<RoundEntry>(id)?.saga;
  const finished = { item, id, site };
  if (isUnderWay(state) && flow.obstacle && flow.obstacle.reason !== "unfinished")
    findings.object(PROBLEMS.owed(site), finished);
  // Undoing has set the failure of its step aside, along with all else.
  const isFailed =
    handled &&
    site.role !== "implicit" &&
    !flow.obstacle &&
    state?.input === (await flow.value?.digest().catch(() => ""));
  if (isFailed && state?.failure)
    return { obstacle: { reason: "unfinished", cause: site, error: fromFailure(state.failure) } };
  const first = await rehearse(childOf(site), flow);
  if (site.role !== "resource") return first;
  const body = await rehearse(childOf(site, 1), first);
  for (const step of walk(childOf(site, 2)).filter(isNamed))
    findings.tally(step)[state?.status === "done" ? "reused" : "run"]++;
  if (!state?.value) return { obstacle: body.obstacle ?? { reason: "unfinished", cause: childOf(site, 2) } };
  const value = LazyValue.ofRef(store, state.value);
  if (!flow.obstacle && (body.obstacle || (await body.value?.digest()) !== (await value.digest()))) {
    findings.object(PROBLEMS.released(site), finished, body.obstacle?.cause);
  }
  return { value, obstacle: flow.obstacle };
}

/** Checks a stored saga against the steps that the code now has in it. */
export function checkSaga({ findings, matched, execution }: RehearsalPass, saga: StoredStep, item: StoredItem): void {
  const entry = item.entries[saga.id] as RoundEntry | undefined;
  if (!entry || saga.gone) return;
  const site = matched.get(saga.id);
  for (const step of item.run.steps.values()) {
    const [use, was] = [matched.get(step.id), step.within?.includes(saga.id) === true];
    const is = site !== undefined && use !== undefined && ancestors(use).includes(site);
    const undoes = step.kind === "undo" || step.role === "withResource";
    if (undoes && !step.gone && isUnderWay(entry.saga) && (step === saga ? !site : was && !is)) {
      findings.object(PROBLEMS.undoGone(step, item.run.steps), { item, id: saga.id });
    }
    if (entry.round === 0 || saga.role === undefined || was === is || !use || has(step, "repeats")) continue;
    // What was undone stays so outside the saga, and what was not must not be taken for undone.
    if (was && !item.finished(step.id)) findings.amend(item.path, step.id, { generation: execution });
    if (is && (item.finished(step.id) || item.counting(step.id)?.kind === "list"))
      findings.object(PROBLEMS.intoUndone(use), { item, id: step.id, site: use });
  }
}
