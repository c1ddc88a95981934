// Whether work in a saga is still wanted.
import { FatalError } from "../../lib/pipeline/errors.ts";
import { ancestors, listsAround, type Site } from "../../lib/pipeline/site.ts";
import { isOutwaited } from "../../lib/pipeline/undoing.ts";
import type { RoundEntry } from "../../lib/store/entries.ts";
import { Frozen } from "../../lib/store/fault.ts";
import { type HaltNotice, readHalt } from "../../lib/store/halt.ts";
import type { Whereabouts } from "../shared/position.ts";
import { idOf, type Session, termOf } from "../shared/session.ts";
import { SUPERSEDED } from "../shared/thrown.ts";

/** Throws if the run is frozen or winding down, or a saga around a site has begun to undo or release. */
export async function requireWanted(session: Session, site: Site, { path, rounds }: Whereabouts): Promise<void> {
  const { store, run } = session;
  const hasMovedOn = async (saga: Site): Promise<boolean> => {
    const entry = await store.get<RoundEntry>(idOf(session, saga), path.slice(0, listsAround(saga).length));
    return entry?.round !== rounds[saga.id]?.round || !["open", "done"].includes(entry?.saga?.status ?? "");
  };
  const sagas = ancestors(site).filter(({ kind, id }) => kind === "saga" && rounds[id] && !rounds[id].undoing);
  const notice: HaltNotice | Promise<HaltNotice> = run.haltedBy ? {} : readHalt(store);
  const [{ halted = "", frozen }, ...movedOn] = await Promise.all([notice, ...sagas.map(hasMovedOn)]);
  if (halted >= termOf(session) || movedOn.includes(true))
    throw new FatalError(SUPERSEDED, `"${site.label}" is being undone.`);
  // The states around such a task look for themselves, since its end must be heard.
  if (frozen === run.execution && !isOutwaited(site)) throw new Frozen();
}
