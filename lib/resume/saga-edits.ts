// Checks the sagas that a run has stored against the steps that the code now has in them.
import { has, isNamed } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import { ancestors, childOf, type Site, type SiteOf } from "../pipeline/site.ts";
import { sagasAround, workIn } from "../pipeline/undoing.ts";
import { type Amendment, amendmentOf } from "../store/amendments.ts";
import { isUnderWay, type RoundEntry } from "../store/entries.ts";
import { hasUndoStep, type StoredStep, storedName, undoingSteps } from "../store/layout.ts";
import type { StoredItem } from "../store/stored-run.ts";
import type { RehearsalPass } from "./pass.ts";
import { handleOf, PROBLEMS, type UndoChange } from "./problems.ts";

/** What `--accept` calls a stored step. */
function firstNameIn(scope: StoredStep, steps: ReadonlyMap<string, StoredStep>): string {
  return storedName([...steps.values()].find((step) => has(step, "named") && step.within?.includes(scope.id)) ?? scope);
}

/** Whether a step has finished for an item or, if it has a name, for any inside it. */
async function hasFinished(item: StoredItem, step: StoredStep, list: string | undefined): Promise<boolean> {
  if (has(step, "named")) return (await item.findFinished((other) => other === step, list)) !== undefined;
  return step.kind !== "each" && item.finished(step.id) !== undefined;
}

/** How the stages that undo or release a step have changed, if that gives them other idempotency keys. */
function changeOfUndo(pass: RehearsalPass, step: StoredStep, use: Site, { run }: StoredItem): UndoChange | undefined {
  const { matched, idOf } = pass;
  const fresh = walk(use.children.at(-1) as Site)
    .filter(isNamed)
    .filter((site) => !matched.has(idOf(site)));
  if (!fresh[0]) return undefined;
  const [lost] = undoingSteps([...run.steps.values()], step).filter((one) => has(one, "named") && !matched.has(one.id));
  if (!lost) return undefined;
  const was = storedName(lost);
  const isSame = fresh.some(({ name, formerNames }) => [name, ...formerNames].includes(was));
  return isSame ? "config" : { was, is: fresh[0].name };
}

/** A complete saga that runs again and fails undoes both times. An edit must not keep it from undoing the first. */
async function checkRerun(pass: RehearsalPass, saga: StoredStep, item: StoredItem): Promise<void> {
  const { findings, matched, idOf, execution } = pass;
  const { steps } = item.run;
  const amended = (id: string): Required<Amendment> => amendmentOf(findings.amendments, id, item.path);
  const isSetAside = (site: Site): boolean => amended(idOf(site)).generation === execution;
  const stagesOf = (undo: Site): Site[] => walk(childOf(undo)).filter(isNamed);
  const runsAgain = Math.max(amended(saga.id).reopened, amended(saga.id).generation) === execution;
  for (const step of steps.values()) {
    if (step.kind !== "undo" || step.gone || !step.within?.includes(saga.id)) continue;
    const use = matched.get(step.id);
    // A saga that is new to it may fail before it has come to the step, and so learned of the first time.
    const isNew = (around: SiteOf<"saga">): boolean =>
      around.role !== "implicit" && !step.within?.includes(idOf(around));
    const isLost = use ? sagasAround(use).some(isNew) && stagesOf(use).some(isSetAside) : runsAgain;
    if (isLost && (await pass.owed.has(step.id, item.path)))
      findings.object(PROBLEMS.firstTimeStays(firstNameIn(step, steps)), { item, id: saga.id });
  }
  const site = matched.get(saga.id);
  for (const undo of site ? workIn(site).filter((one) => one.kind === "undo" && !steps.has(idOf(one))) : []) {
    const stage = stagesOf(undo).find((one) => isSetAside(one) && steps.get(idOf(one))?.within?.includes(saga.id));
    if (stage) findings.object(PROBLEMS.firstTimeStays(handleOf(stage)), { item, id: saga.id });
  }
}

/** Checks a stored saga against the steps that the code now has in it. */
export async function checkSaga(pass: RehearsalPass, saga: StoredStep, item: StoredItem): Promise<void> {
  const { findings, matched, execution } = pass;
  const entry = item.entries[saga.id] as RoundEntry | undefined;
  // The sagas in an implicit one go on without it.
  if (!entry || saga.gone || saga.role === undefined) return;
  if (saga.role === "saga" && entry.saga?.status === "done") await checkRerun(pass, saga, item);
  const [site, list] = [matched.get(saga.id), item.run.listsAround(saga).at(-1)];
  // An attempt that keeps its keys keeps its number too.
  const hasBeenUndone = entry.round > 0 || entry.saga?.status === "undone";
  for (const step of item.run.steps.values()) {
    const [use, was] = [matched.get(step.id), step.within?.includes(saga.id) === true];
    const is = site !== undefined && use !== undefined && ancestors(use).includes(site);
    if (!step.gone && hasUndoStep(step) && isUnderWay(entry.saga) && (was || step === saga)) {
      const change = use && (is || step === saga) ? changeOfUndo(pass, step, use, item) : "gone";
      if (change && (await pass.owed.has(step.id, item.path)))
        findings.object(PROBLEMS.undoChanged(firstNameIn(step, item.run.steps), change), { item, id: saga.id });
    }
    if (!hasBeenUndone || was === is || !use || has(step, "repeats")) continue;
    // What was undone stays so outside the saga, with new keys, and what was not must not be taken for undone.
    if (was && (item.finished(step.id) || item.counting<RoundEntry>(step.id)?.saga?.status === "done")) continue;
    if (await hasFinished(item, step, list)) {
      findings.object(PROBLEMS.acrossUndone(use), { item, id: step.id, site: use });
      // The rehearsal took its stored result, which the saga's new place sets aside.
      const tally = findings.tally(use);
      [tally.reused, tally.run] = [Math.max(0, tally.reused - 1), tally.run + 1];
    }
    if (was) findings.amend(item.path, step.id, { generation: execution });
  }
}
