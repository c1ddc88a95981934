// Decides whether finished work binds an `orElse` to its alternative.
import { has, isNamed } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import { listsAround, type Site } from "../pipeline/site.ts";
import { isFinished } from "../store/amendments.ts";
import type { StoredStep } from "../store/layout.ts";
import type { StoredItem } from "../store/stored-run.ts";
import type { RehearsalPass } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";

/** Whether a stage has finished in an alternative, as the code has it now or as it was before that stage was removed. */
export async function hasWorkInAlternative(pass: RehearsalPass, site: Site, item: StoredItem): Promise<boolean> {
  const { idOf, matched, madeAlternatives, findings, execution } = pass;
  const id = idOf(site);
  const list = listsAround(site).map(idOf).at(-1);
  // Running such a stage again, with `--from`, is no reason to leave the alternative.
  const required = item.required(id);
  const hasEverFinished = (wanted: (step: StoredStep) => boolean): boolean =>
    item.run.membersOf(list).some((step) => wanted(step) && isFinished(item.entries[step.id], required));
  const uses = site.children.slice(1).flatMap((child) => walk(child).filter(isNamed));
  const inside = new Set(uses.filter((use) => !madeAlternatives.has(use)).map(idOf));
  const isInside = (step: StoredStep): boolean =>
    inside.has(step.id) || (!matched.has(step.id) && has(step, "named") && !!step.alternativeOf?.includes(id));
  if (hasEverFinished(isInside) || (await item.findFinished(isInside, list))) return true;

  const newcomers = new Map(uses.filter((use) => madeAlternatives.has(use)).map((use) => [idOf(use), use]));
  const isNewcomer = (step: StoredStep): boolean => newcomers.has(step.id);
  const moved = await item.findFinished(isNewcomer, list);
  const use = moved && newcomers.get(moved.id);
  if (use) findings.object(PROBLEMS.madeAlternative(use), { item, id: idOf(use), site: use });
  // Work that was done elsewhere, and has been set aside, says nothing of the primary.
  else if (hasEverFinished(isNewcomer) && !item.finished(id)) findings.amend(item.path, id, { generation: execution });
  return use !== undefined;
}
