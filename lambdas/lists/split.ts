// The start of a list: its items get their ids, and are stored in chunks for its lanes.
import type { SiteOf } from "../../lib/pipeline/site.ts";
import { identify, identifyIn } from "../../lib/resume/identify.ts";
import { counts } from "../../lib/store/amendments.ts";
import type { ListEntry } from "../../lib/store/entries.ts";
import { RANKS } from "../../lib/store/epochs.ts";
import { manifestRef, saveManifest } from "../../lib/store/manifest.ts";
import { LIST_ROUTE } from "../../lib/synth/protocol.ts";
import { inlineEvents } from "../../lib/synth/relayed.ts";
import { scopeOf } from "../shared/context.ts";
import { logEvent } from "../shared/log.ts";
import type { Position } from "../shared/position.ts";
import { entryOf, epochFor, idOf, requiredFor, type Session, termOf } from "../shared/session.ts";
import { storedList, takeFinishedList } from "../shared/stored-work.ts";
import { NO_LOAD } from "./carry.ts";
import { earlierEntries } from "./earlier.ts";
import { type Backlog, proceed } from "./proceed.ts";
import type { ListProgress } from "./waves.ts";

type ListSite = SiteOf<"each">;

function eventsFor({ plan }: Session, { errand }: Position): number {
  return errand ? errand.events - errand.spent : inlineEvents(plan.root);
}

async function begin(
  session: Session,
  site: ListSite,
  position: Position,
  stored: ListEntry | undefined,
): Promise<void> {
  const { store } = session;
  const holder = stored && storedList(session, site, position, stored);
  const identified = await (holder
    ? identifyIn(holder, site, position.value, (step) => idOf(session, step))
    : identify(store, site, position.value, []));
  const { items, dropped } = identified;
  const manifest = await saveManifest(store, items, dropped);
  const { chunks } = manifest;
  const earlier = holder
    ? await earlierEntries(
        session,
        site,
        holder,
        chunks,
        items.map(([id]) => id),
        identified,
      )
    : {};
  const [epoch, term, now] = [epochFor(session, site, position), termOf(session), Date.now()];
  const endedIn = counts(stored, requiredFor(session, site, position)) ? stored.endedIn : undefined;
  const entry: ListEntry = {
    kind: "list",
    rank: RANKS.began(epoch, term, 0, now),
    epoch,
    term,
    endedIn,
    length: items.length,
    input: await position.value.digest(),
    manifest: await manifestRef(store, manifest),
    partitions: stored?.partitions ?? 0,
    ranges: stored?.ranges,
  };
  logEvent(scopeOf(session, site, position), "list", `${items.length} items`, { list: site.id, length: items.length });
  const progress = {
    entry,
    plannedAt: now,
    outcomes: [],
    tolerated: 0,
    load: NO_LOAD,
    events: eventsFor(session, position),
    timed: 0,
  };
  const work = {
    length: items.length,
    chunks,
    todo: items.length > 0 ? [[0, items.length] as const] : [],
    earlier,
    endedIn,
  };
  await proceed(session, site, position, progress, { work, hand: [], isNew: true });
}

/** Begins a list, or goes on with one that stopped before its history filled. */
export async function split(session: Session, site: ListSite, position: Position): Promise<void> {
  const { errand } = position;
  if (errand?.paused) {
    const [progress, backlog] = await session.store.load<[ListProgress, Backlog]>(errand.paused);
    position.errand = { ...errand, paused: undefined };
    return proceed(session, site, position, { ...progress, events: eventsFor(session, position) }, backlog);
  }
  const stored = await entryOf<ListEntry>(session, site, position);
  if (await takeFinishedList(session, site, position, stored)) {
    logEvent(scopeOf(session, site, position), "replayed", "Took the stored result");
    position.directions = { route: LIST_ROUTE.skip, wait: 0 };
  } else if (stored && session.step !== undefined) {
    // A journal may take more time and memory to read than the Lambda of the stage before has.
    position.directions = { route: LIST_ROUTE.control, wait: 0 };
  } else await begin(session, site, position, stored);
}
