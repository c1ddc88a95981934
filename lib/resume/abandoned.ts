// Finds the sagas under way that a resume would not go on in. It undoes those before anything else.

import { isNamed } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import type { Site } from "../pipeline/site.ts";
import { isUndoable, type Undoable } from "../pipeline/undoing.ts";
import { entryKey, type ItemPath, isUnderWay, type RoundEntry } from "../store/entries.ts";
import { RUN_LOG, UndoLog } from "../store/undo-log.ts";
import type { RehearsalPass } from "./pass.ts";

/** Marks the abandoned sagas that a log lists, and those inside them. A rehearsal need not have come near them. */
export async function markAbandoned(pass: RehearsalPass, log = RUN_LOG): Promise<boolean> {
  const { store, matched, continued, findings, execution } = pass;
  const seen = new Set<string>();
  let isAny = false;
  for await (const { step, path, inner, closed } of new UndoLog(store, log).newestFirst()) {
    if (!inner || closed || seen.has(inner.log)) continue;
    seen.add(inner.log);
    const state = (await store.get<RoundEntry>(step, path))?.saga;
    const site = matched.get(step);
    if (site?.kind === "saga" && site.role !== "implicit") {
      if (state?.log !== inner.log || !isUnderWay(state)) continue;
      if (!continued.has(entryKey(step, path))) {
        findings.amend(path, step, { abandoned: execution });
        if (state.status === "releasing") tallyOwed(pass, site);
        else await tallyUndos(pass, site, path);
        isAny = true;
        continue;
      }
      if (state.status !== "open") continue;
    }
    if (await markAbandoned(pass, inner.log)) isAny = true;
  }
  return isAny;
}

async function tallyUndos(pass: RehearsalPass, saga: Site, path: ItemPath): Promise<void> {
  for (const site of walk(saga).filter(isUndoable))
    for await (const count of pass.owed.counts(pass.idOf(site), path)) tallyOwed(pass, site, count);
}

/** Counts the stages of an undo or release as due. */
function tallyOwed({ findings }: RehearsalPass, { children }: Undoable, count = 1): void {
  for (const step of walk(children.at(-1) as Site).filter(isNamed)) {
    const tally = findings.tally(step);
    tally.run += count;
    tally.tried = "owed";
  }
}
