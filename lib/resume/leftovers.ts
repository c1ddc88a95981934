// Looks at what an item has stored for steps that the code no longer has, or no longer has in the same place.

import { has, isNamed } from "../pipeline/kinds.ts";
import { listsAround, type Site } from "../pipeline/site.ts";
import { counts } from "../store/amendments.ts";
import type { CallEntry } from "../store/entries.ts";
import { type StoredStep, storedName } from "../store/layout.ts";
import { callMayBeRunning } from "../store/leases.ts";
import type { StoredItem } from "../store/stored-run.ts";
import { describeStep } from "./describe.ts";
import { isOtherBranch } from "./match.ts";
import { hasChangedHands, type ItemVisit, type RehearsalPass, visitTo } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";
import { checkSaga } from "./saga-edits.ts";

/** A removed stage is no problem, unless its work would be done again or the code only seems not to have it. */
function checkRemoved(pass: RehearsalPass, step: StoredStep, list: string | undefined, { item }: ItemVisit): void {
  const { findings, idOf, matched, sites, unchosen, hindsight } = pass;
  const name = storedName(step);
  if (item.path.length === 0 && callMayBeRunning(item.entries[step.id], hindsight)) findings.running.add(name);
  const entry = item.finished<CallEntry>(step.id);
  if (!entry) return;
  const finished = { item, id: step.id };
  const isNew = (site: Site): boolean => !matched.has(idOf(site));
  const twins = sites.filter((site) => isNamed(site) && [site.name, ...site.formerNames].includes(name) && isNew(site));
  const inPlace = twins.find((site) => !isOtherBranch(describeStep(site, idOf), step));
  const twin = inPlace ?? twins[0];
  if (twin) {
    const hasMoved = listsAround(twin).map(idOf).at(-1) !== list;
    const changed = inPlace ? PROBLEMS.config(twin) : PROBLEMS.branch(twin, step.keys as string);
    findings.object(hasMoved ? PROBLEMS.moved(twin) : changed, finished, twin);
  } else if (!step.gone && unchosen.has(name)) findings.object(PROBLEMS.route("ifConfig", name), finished);
  else if (!(step.gone && findings.isKept(finished))) pass.successions.hadFinished(step, finished, entry.input);
}

/** A primary must not run once its alternative has had an effect, even if the `orElse` between them is gone. */
async function checkPrimary(
  pass: RehearsalPass,
  scope: StoredStep,
  list: string | undefined,
  { item, toRun }: ItemVisit,
): Promise<void> {
  const isInAlternative = (step: StoredStep | undefined): boolean => !!step?.alternativeOf?.includes(scope.id);
  const primary = [...toRun].find((site) => {
    const step = item.run.steps.get(pass.idOf(site));
    return step?.within?.includes(scope.id) && !isInAlternative(step);
  });
  const listed = new Set<string>();
  while (primary) {
    const finished = await item.findFinished((step) => isInAlternative(step) && !listed.has(step.id), list);
    if (!finished) return;
    listed.add(finished.id);
    const entry = item.entries[finished.id];
    if (entry && !counts(entry, item.required(scope.id))) continue;
    pass.findings.object(PROBLEMS.alternative(primary, storedName(finished)), { item, id: finished.id }, primary);
  }
}

/** What the rounds of a `withRetry` or `poll` have set aside stays so without it. */
function keepFloor({ findings }: RehearsalPass, scope: StoredStep, item: StoredItem): void {
  const round = item.entries[scope.id];
  if (!round) return;
  for (const step of item.run.steps.values()) {
    if (!step.within?.includes(scope.id)) continue;
    const entry = item.entries[step.id];
    const isInList = item.run.listsAround(step).length > item.path.length;
    if (isInList || (entry && !counts(entry, round.epoch)))
      findings.amend(item.path, step.id, { floor: item.required(step.id) });
  }
}

/** Checks an item once it has been rehearsed. `list` is the id of the list that it is in. */
export async function checkLeftovers(pass: RehearsalPass, list: string | undefined, visit: ItemVisit): Promise<void> {
  const { findings, matched, movedTaps, survivors, idOf } = pass;
  const { item } = visit;
  for (const step of item.run.membersOf(list)) {
    const moved = movedTaps.get(step.id);
    if (moved && item.finished(step.id)) findings.object(PROBLEMS.moved(moved), { item, id: step.id }, moved);
    const survivor = survivors.get(step.id);
    if (survivor && !item.finished(step.id) !== !item.finished(idOf(survivor))) {
      findings.object(PROBLEMS.removedTap(survivor), { item, id: step.id }, survivor);
    }
    if (has(step, "alternative")) await checkPrimary(pass, step, list, visit);
    const isRemoved = !matched.has(step.id);
    if (isRemoved && has(step, "named")) checkRemoved(pass, step, list, visit);
    if (isRemoved && has(step, "repeats") && !step.gone) keepFloor(pass, step, item);
    if (step.kind === "saga") await checkSaga(pass, step, item);
    const site = matched.get(step.id);
    if (site && hasChangedHands(item, step.id, site) && item.finished(step.id))
      findings.object(PROBLEMS.movedSaga(site), { item, id: step.id, site });
    if (!has(step, "itemized") || visit.lists.has(step.id)) continue;
    for await (const inner of item.items(step.id)) {
      await checkLeftovers(pass, step.id, visitTo(inner));
    }
  }
}
