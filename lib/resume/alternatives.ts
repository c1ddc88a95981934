// Decides whether finished work binds an `orElse` to its alternative.
import { has, isNamed } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import { listsAround, type Site } from "../pipeline/site.ts";
import { isFinished } from "../store/amendments.ts";
import { type Epoch, latest } from "../store/epochs.ts";
import type { StoredStep } from "../store/layout.ts";
import type { StoredItem } from "../store/stored-run.ts";
import type { RehearsalPass } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";

/** The epochs of the sagas around a step, before which its work has been undone. */
function sagaEpochs({ run, entries }: StoredItem, { within = [] }: StoredStep): (Epoch | undefined)[] {
  return within.filter((id) => run.steps.get(id)?.kind === "saga").map((id) => entries[id]?.epoch);
}

/**
 * Whether a stage has finished in an alternative, as the code has it now or as it was before that stage was removed, or a
 * saga in it is under way.
 */
export async function hasWorkInAlternative(pass: RehearsalPass, site: Site, item: StoredItem): Promise<boolean> {
  const { idOf, matched, madeAlternatives, findings, execution } = pass;
  const id = idOf(site);
  const list = listsAround(site).map(idOf).at(-1);
  // Running such a stage again, with `--from`, is no reason to leave the alternative.
  const required = item.required(id);
  const everFinished = item.run.membersOf(list).filter((step) => isFinished(item.entries[step.id], required));
  const stands = (step: StoredStep): boolean => isFinished(item.entries[step.id], latest(...sagaEpochs(item, step)));
  const steps = site.children.slice(1).flatMap((child) => walk(child));
  const uses = steps.filter(isNamed);
  const inside = new Set(uses.filter((use) => !madeAlternatives.has(use)).map(idOf));
  const isInside = (step: StoredStep): boolean =>
    inside.has(step.id) || (!matched.has(step.id) && has(step, "named") && !!step.alternativeOf?.includes(id));
  if (everFinished.filter(isInside).some(stands) || (await item.findEverFinished(isInside, required, list)))
    return true;
  const isAmongSteps = (step: StoredStep): boolean => steps.includes(matched.get(step.id) as Site);
  if (await item.findUnderWay(isAmongSteps, required, list)) return true;

  const newcomers = new Map(uses.filter((use) => madeAlternatives.has(use)).map((use) => [idOf(use), use]));
  const isNewcomer = (step: StoredStep): boolean => newcomers.has(step.id);
  const moved = await item.findFinished(isNewcomer, list);
  const use = moved && newcomers.get(moved.id);
  if (use) {
    findings.object(PROBLEMS.madeAlternative(use), { item, id: idOf(use), site: use });
    return true;
  }
  // What is left has been undone, or was done elsewhere and set aside. The run must not take it for a decision.
  if (everFinished.some((step) => isInside(step) || isNewcomer(step)) && !item.finished(id)) {
    for (const scope of [site, ...steps.filter(({ kind }) => kind === "saga")])
      findings.amend(item.path, idOf(scope), { generation: execution });
  }
  return false;
}
