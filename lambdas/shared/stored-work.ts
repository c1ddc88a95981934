// Questions about the work that a run has stored, for when its code may no longer take the same way.

import { has, isNamed } from "../../lib/pipeline/kinds.ts";
import { walk } from "../../lib/pipeline/node.ts";
import type { Site } from "../../lib/pipeline/site.ts";
import { layoutOf } from "../../lib/resume/describe.ts";
import { amendmentOf, counts, isFinished, isKept } from "../../lib/store/amendments.ts";
import { type Entry, isUnderWay, type ListEntry, type LoopEntry } from "../../lib/store/entries.ts";
import { type Epoch, epochFrom, latest } from "../../lib/store/epochs.ts";
import { StillRunning } from "../../lib/store/fault.ts";
import { type StoredStep, storedName } from "../../lib/store/layout.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { callMayBeRunning, laneMayBeRunning } from "../../lib/store/leases.ts";
import { StoredItem, StoredRun } from "../../lib/store/stored-run.ts";
import type { Position } from "./position.ts";
import { entryOf, hindsightOf, idOf, requiredFor, roundsAround, type Session, termOf } from "./session.ts";

/** Makes the state wait while an earlier term's call of a stage may be running. */
export function requireOver(session: Session, site: Site, entry: Entry | undefined): void {
  const isEarlier = entry?.kind === "call" && entry.term !== undefined && entry.term < termOf(session);
  if (isEarlier && callMayBeRunning(entry, hindsightOf(session))) throw new StillRunning([site.label]);
}

/** What is stored in a list. Reading its items makes the state wait while one of its lanes may be running. */
export function storedList(session: Session, site: Site, position: Position, entry: ListEntry | LoopEntry): StoredItem {
  const run = new StoredRun(
    session.store,
    layoutOf(walk(site), (step) => idOf(session, step)),
    session.amendments,
  );
  run.onOpenLane = (page) => {
    if (laneMayBeRunning(page, hindsightOf(session))) throw new StillRunning([site.label]);
  };
  const rounds = roundsAround(site, position).map(({ epoch }) => epoch);
  return new StoredItem(run, position.path, { [idOf(session, site)]: entry }, rounds);
}

/**
 * The name of a stage, callback or task that has finished in a branch. With `since`, `--from` does not hide one, and a saga
 * that may owe an undo counts too.
 */
export async function finishedStepIn(
  session: Session,
  branch: Site,
  position: Position,
  since?: Epoch,
): Promise<string | undefined> {
  const { amendments } = session;
  for (const step of walk(branch, (scope) => !has(scope, "ownStates"))) {
    const entry = isNamed(step) || has(step, "ownStates") ? await entryOf(session, step, position) : undefined;
    if (entry?.kind === "round") {
      if (since && counts(entry, since) && isUnderWay(entry.saga)) return step.label;
      // What a saga has undone no longer counts.
      const inside = { ...position, rounds: { ...position.rounds, [step.id]: entry } };
      for (const child of step.children) {
        const found = await finishedStepIn(session, child, inside, since && latest(since, entry.epoch));
        if (found) return found;
      }
    } else if (entry?.kind === "list" || entry?.kind === "loop") {
      const isLoose = ({ id }: StoredStep): boolean => amendmentOf(amendments, id, position.path).kept === 0;
      const stored = storedList(session, step, position, entry);
      const found = (await stored.findFinished(isLoose)) ?? (since && (await stored.findUnderWay(() => true, since)));
      if (found) return storedName(found);
    } else if (entry) {
      requireOver(session, step, entry);
      const hasFinished = isFinished(entry, since ?? requiredFor(session, step, position));
      if (hasFinished && (since || !isKept(amendments, idOf(session, step), position.path, entry))) return step.label;
    }
  }
  return undefined;
}

/** Takes the output of a list that has finished, if nothing has changed since that could give it another. */
export async function takeFinishedList(
  session: Session,
  site: Site,
  position: Position,
  entry: ListEntry | undefined,
): Promise<boolean> {
  const required = latest(requiredFor(session, site, position), epochFrom(session.run.unchangedSince ?? 0));
  if (!entry?.value || !counts(entry, required) || entry.input !== (await position.value.digest())) return false;
  position.value = LazyValue.ofRef(session.store, entry.value);
  return true;
}
