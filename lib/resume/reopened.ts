// Finds the complete sagas that have more work to do. A stop in the middle of that has to undo them.
import { isNamed } from "../pipeline/kinds.ts";
import { listsAround, type Site, type SiteOf } from "../pipeline/site.ts";
import { workIn } from "../pipeline/undoing.ts";
import { amendmentOf } from "../store/amendments.ts";
import type { ItemPath } from "../store/entries.ts";
import type { RehearsalPass } from "./pass.ts";

/** Marks a saga for one item. A resource that has been released is never entered again. */
export function reopen({ findings, idOf, execution }: RehearsalPass, saga: SiteOf<"saga">, path: ItemPath): void {
  if (saga.role !== "resource" && amendmentOf(findings.amendments, idOf(saga), path).reopened < execution)
    findings.amend(path, idOf(saga), { reopened: execution });
}

/** Marks at once the sagas in lists with a stage that every item has to run, so that the amendments do not grow with the list. */
export function reopenForAll(pass: RehearsalPass, isDue: (stage: Site) => boolean): void {
  for (const site of pass.sites) {
    if (site.kind !== "saga" || listsAround(site).length === 0) continue;
    if (workIn(site).filter(isNamed).some(isDue)) reopen(pass, site, []);
  }
}
