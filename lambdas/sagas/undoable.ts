// Notes that a step with an undo has started, and what it gave.
import { isNamed } from "../../lib/pipeline/kinds.ts";
import { walk } from "../../lib/pipeline/node.ts";
import { childOf, type Site } from "../../lib/pipeline/site.ts";
import type { Undoable } from "../../lib/pipeline/undoing.ts";
import { amendmentOf } from "../../lib/store/amendments.ts";
import { hashText } from "../../lib/store/digest.ts";
import { formerUndoIdOf, type UndoEntry, undoIdOf } from "../../lib/store/entries.ts";
import { latest, rankFrom, sortable } from "../../lib/store/epochs.ts";
import type { LazyValue } from "../../lib/store/lazy-value.ts";
import { UndoLog } from "../../lib/store/undo-log.ts";
import type { Position, Whereabouts } from "../shared/position.ts";
import { idOf, requiredFor, type Session, saltsAround, termOf } from "../shared/session.ts";
import { logOf, surroundingsOf, undoingLogOf } from "./surroundings.ts";

type Place = Pick<Whereabouts, "path">;

/** What is stored about the latest time that the step was started. */
export function undoEntryOf(session: Session, site: Undoable, { path }: Place): Promise<UndoEntry | undefined> {
  return session.store.get(undoIdOf(idOf(session, site)), path);
}

/** Replaces an entry with a later one. */
export function reviseUndo(
  session: Session,
  site: Undoable,
  { path }: Place,
  entry: Omit<UndoEntry, "rank">,
): Promise<UndoEntry> {
  const revision = entry.revision + 1;
  const rank = rankFrom(termOf(session), sortable(revision));
  return session.store.put(undoIdOf(idOf(session, site)), path, { ...entry, revision, rank });
}

/** Stores the entry of work that a repeat of its step has followed. It has had an effect of its own to undo. */
export function keepFormer(session: Session, site: Undoable, { path }: Place, entry: UndoEntry): Promise<UndoEntry> {
  const rank = rankFrom(sortable(entry.repeats), sortable(entry.revision));
  return session.store.put(formerUndoIdOf(idOf(session, site), entry.work), path, { ...entry, rank });
}

function generationIn(session: Session, site: Undoable, { path }: Place): number {
  const stages = walk<Site>(childOf(site)).filter(isNamed);
  return Math.max(0, ...stages.map((stage) => amendmentOf(session.amendments, idOf(session, stage), path).generation));
}

/** Tells a start of a step or a saga from one that has an effect of its own. `input` is a digest. */
export function workOf(session: Session, site: Undoable, where: Whereabouts, input: string): string {
  return hashText(JSON.stringify([input, saltsAround(site, where), generationIn(session, site, where) || undefined]));
}

/** Stores all that the undo will need, before the step may have any effect. */
export async function noteStart(session: Session, site: Undoable, position: Position): Promise<void> {
  const log = site.kind === "saga" ? logOf(site, position) : (undoingLogOf(site, position) as string);
  // The attempts of a resource that was never acquired share a log, and differ only in their epoch.
  const required = latest(requiredFor(session, site, position), position.rounds[site.id]?.epoch);
  const stored = await undoEntryOf(session, site, position);
  const generation = generationIn(session, site, position) || undefined;
  const work = workOf(session, site, position, await position.value.digest());
  // A step that has not finished may have been given another input since it started.
  if (stored?.log === log && stored.epoch >= required && (stored.output || stored.work === work)) return;
  const input = await position.value.ref(session.plan.inlineBytes);
  const isOtherWork = site.kind === "undo" && stored !== undefined && stored.work !== work;
  if (isOtherWork) await keepFormer(session, site, position, stored);
  // Later steps have built on the same work, so it keeps its place before them.
  const earlier = site.kind === "undo" && stored?.log === log && !isOtherWork && !stored.undone ? stored : undefined;
  if (!earlier) await new UndoLog(session.store, log).append({ step: idOf(session, site), path: position.path, work });
  await reviseUndo(session, site, position, {
    kind: "undo",
    epoch: required,
    revision: stored?.revision ?? 0,
    log,
    input,
    earlierOutput: earlier?.output ?? earlier?.earlierOutput,
    work,
    generation,
    repeats: (stored?.repeats ?? 0) + (isOtherWork ? 1 : 0),
    ...surroundingsOf(session, site, position),
  });
}

/** Stores what the step gave. */
export async function noteOutput(session: Session, site: Undoable, where: Place, output: LazyValue): Promise<void> {
  const stored = (await undoEntryOf(session, site, where)) as UndoEntry;
  await reviseUndo(session, site, where, { ...stored, output: await output.ref(session.plan.inlineBytes) });
}
