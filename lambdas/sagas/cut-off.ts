// Whether work in a saga is still wanted.
import { FatalError } from "../../lib/pipeline/errors.ts";
import { ancestors, listsAround, type Site } from "../../lib/pipeline/site.ts";
import type { RoundEntry } from "../../lib/store/entries.ts";
import { readHalt } from "../../lib/store/halt.ts";
import type { Whereabouts } from "../shared/position.ts";
import { idOf, type Session, termOf } from "../shared/session.ts";
import { SUPERSEDED } from "../shared/thrown.ts";

/** Throws if the run is winding down, or a saga around a site has begun to undo or release. */
export async function requireWanted(session: Session, site: Site, { path, rounds }: Whereabouts): Promise<void> {
  const { store, run } = session;
  const hasMovedOn = async (saga: Site): Promise<boolean> => {
    const entry = await store.get<RoundEntry>(idOf(session, saga), path.slice(0, listsAround(saga).length));
    return entry?.round !== rounds[saga.id]?.round || !["open", "done"].includes(entry?.saga?.status ?? "");
  };
  const sagas = ancestors(site).filter(({ kind, id }) => kind === "saga" && rounds[id] && !rounds[id].undoing);
  const isHalted = !run.haltedBy && readHalt(store).then(({ halted = "" }) => halted >= termOf(session));
  if ((await Promise.all([isHalted, ...sagas.map(hasMovedOn)])).includes(true)) {
    throw new FatalError(SUPERSEDED, `"${site.label}" is being undone.`);
  }
}
