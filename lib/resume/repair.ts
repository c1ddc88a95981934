// What a repair sets aside, once it has found a failure that was tolerated or handled.
import { walk } from "../pipeline/node.ts";
import { childOf, listsAround, type Site } from "../pipeline/site.ts";
import { restartIdOf } from "../store/loops.ts";
import type { StoredItem } from "../store/stored-run.ts";
import type { RehearsalPass } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";
import { downstreamOf, hasGenerations } from "./reruns.ts";

/** Begins a new generation of all that depends on a scope of `holder`, and of the scope's own work on `item`, if it can. */
export function repair({ findings, idOf }: RehearsalPass, scope: Site, holder: StoredItem, item = holder): boolean {
  const lists = listsAround(scope);
  const loops = lists.filter((list) => list.kind === "loop");
  const stuck = loops.find((loop) => walk(childOf(loop)).includes(scope));
  if (stuck) {
    findings.object(PROBLEMS.repairInLoop(stuck), { item, id: idOf(scope), site: stuck });
    return false;
  }
  const own = [scope, ...scope.children.slice(1).flatMap((child) => walk(child))].filter(hasGenerations);
  for (const site of own) findings.repair(item.path, idOf(site));
  for (const site of downstreamOf(scope, "keepRounds").slice(1)) {
    // A list around the scope has not changed its mind about any other item.
    const depth = lists.includes(site)
      ? lists.indexOf(site) + 1
      : listsAround(site).filter((list) => lists.includes(list)).length;
    findings.repair(holder.path.slice(0, depth), idOf(site));
  }
  for (const loop of loops) {
    findings.repair(holder.path.slice(0, lists.indexOf(loop)), restartIdOf(idOf(loop)));
  }
  return true;
}
