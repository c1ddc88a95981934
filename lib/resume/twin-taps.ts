// Taps that one factory makes have the same words. Side by side, nothing stored says which of them has finished.
import type { Site } from "../pipeline/site.ts";
import type { Flow, ItemVisit, RehearsalPass } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";

/** Checks a tap that is about to run for an item. The caller settles a doubt by accepting those that have finished. */
export function checkTwins(pass: RehearsalPass, site: Site, { obstacle }: Flow, { item, handled }: ItemVisit): void {
  const { findings, idOf, matched, execution } = pass;
  const twins = pass.twins.get(site);
  if (!twins || handled || item.finished(idOf(site))) return;
  const isNew = !matched.has(idOf(site));
  if (isNew ? obstacle && obstacle.reason !== "unfinished" : obstacle || pass.isUnedited) return;
  const ids = twins.map(idOf);
  const finished = [...item.run.steps.keys()].filter((id) => ids.includes(id) && item.finished(id));
  const [id] = finished;
  if (id === undefined) return;
  const accepted = twins.filter((twin) => findings.accepts(twin));
  if (accepted.length < finished.length) {
    for (const twin of twins.filter((other) => !accepted.includes(other)))
      findings.object(PROBLEMS.twinTap(twin, twins, finished.length), { item, id }, twin);
    return;
  }
  for (const twin of accepted) findings.accept(PROBLEMS.twinTap(twin, twins, finished.length));
  if (accepted.length === twins.length) findings.amend(item.path, idOf(site), { settled: execution });
  else for (const [index, own] of finished.entries()) findings.vote(accepted[index] as Site, own, 1);
}
