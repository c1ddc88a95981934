// Undoes what the logs of sagas list, last first. It may be parked at any undo step, and a later turn goes on from there.

import { StageError } from "../../lib/pipeline/errors.ts";
import { isNamed } from "../../lib/pipeline/kinds.ts";
import { walk } from "../../lib/pipeline/node.ts";
import { ancestors, childOf, type Site, type SiteOf } from "../../lib/pipeline/site.ts";
import { acquiresPlainly, type Undoable, undoFailed } from "../../lib/pipeline/undoing.ts";
import { formerUndoIdOf, type ItemPath, type Round, type SagaState, type UndoEntry } from "../../lib/store/entries.ts";
import { epochFrom } from "../../lib/store/epochs.ts";
import { fromFailure, toFailure } from "../../lib/store/failure.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { RUN_LOG, type StoredUndoRecord, UndoLog } from "../../lib/store/undo-log.ts";
import type { Interpreter, LogProgress } from "../relays/interpreter.ts";
import { scopeOf } from "../shared/context.ts";
import { logEvent } from "../shared/log.ts";
import type { Whereabouts } from "../shared/position.ts";
import { idOf, roundsAround } from "../shared/session.ts";
import { isCutOff } from "../shared/thrown.ts";
import { Attempt } from "./attempt.ts";
import { FIRST_ROUND, whereaboutsIn } from "./surroundings.ts";
import { keepFormer, noteOutput, reviseUndo, undoEntryOf } from "./undoable.ts";

/** Which of a log's records are undone: all, the releases, the sagas that are under way, or those that a resume has abandoned. */
type Reach = "all" | "releases" | "open" | "abandoned";

/** The way to a log. A complete saga's log outlives edits, so it may list steps that have left it, or a saga that is now around it. */
interface Trail {
  /** The saga that is being undone, if all of it is. */
  readonly saga?: Site;
  readonly logs: readonly string[];
}

function inRound(site: Site, where: Whereabouts, changes: Partial<Round>): Whereabouts {
  const round = { ...FIRST_ROUND, ...where.rounds[site.id], ...changes };
  return { ...where, rounds: { ...where.rounds, [site.id]: round } };
}

/** The undoing that one relay does. */
export class Unwinding {
  readonly #relay: Interpreter;
  /** The position of the saga that is being undone, whose own sagas may still cut the work off. */
  readonly #from: Whereabouts;
  /** Why sagas that have not failed themselves are undone. */
  readonly #reason: StageError | undefined;

  constructor(relay: Interpreter, from: Whereabouts, reason?: StageError) {
    this.#reason = reason;
    this.#relay = relay;
    this.#from = from;
  }

  /** Goes through a log, and gives the first error. After one, the order is kept by running only releases. */
  async undoAll(log: string, reach: Reach, outer: Trail = { logs: [] }, after = ""): Promise<StageError | undefined> {
    if (outer.logs.includes(log)) return undefined;
    const [{ session, unwound }, trail] = [this.#relay, { ...outer, logs: [...outer.logs, log] }];
    const progress = unwound[log] ?? {};
    unwound[log] = progress;
    for await (const record of new UndoLog(session.store, log).newestFirst(progress.at)) {
      if (record.key <= after) break;
      const isNew = record.key !== progress.at;
      progress.at = record.key;
      if (isNew) await this.#relay.breathe();
      const failure = await this.#undo(log, record, progress.failure && reach === "all" ? "releases" : reach, trail);
      progress.failure ??= failure && toFailure(failure);
    }
    delete unwound[log];
    return progress.failure && fromFailure(progress.failure);
  }

  /** Finishes undoing an attempt. If an undo fails, it gives the error that the run is to fail with. */
  async finish(attempt: Attempt): Promise<StageError | undefined> {
    const { log, failure: first } = attempt.state as SagaState;
    const { site, outside } = attempt;
    const failure = await (site.role === "implicit"
      ? this.undoAll(log, "open")
      : this.undoAll(log, "all", { saga: site, logs: [] }));
    if (failure) return undoFailed(failure, first ? fromFailure(first) : this.#reason);
    const started = acquiresPlainly(site) ? await undoEntryOf(this.#relay.session, site, outside) : undefined;
    await attempt.advance({ status: "undone" }, started?.log === log && !started.undone);
    return undefined;
  }

  /** Once a body has finished, releases its resource, or undoes the sagas of the items that its list has dropped. */
  async release(attempt: Attempt): Promise<StageError | undefined> {
    const [{ site, outside }, { log }] = [attempt, attempt.state as SagaState];
    const failure = await (site.role === "implicit"
      ? this.undoAll(log, "open")
      : this.#undoStart(site, outside.path, log));
    if (failure) return undoFailed(failure, this.#reason);
    const isSetAside = site.role === "resource" && !attempt.counts;
    if (isSetAside) await attempt.beginUndoing();
    await attempt.advance({ status: isSetAside ? "undone" : "done" });
    return undefined;
  }

  async #undo(log: string, record: StoredUndoRecord, reach: Reach, trail: Trail): Promise<StageError | undefined> {
    const { session } = this.#relay;
    const { step, path, work, inner, closed, isUnplaced, after } = record;
    // A resume is refused if the code has lost an undo that is still owed, unless that was accepted.
    const site = session.plan.sites.find((other) => idOf(session, other) === step) as Undoable | undefined;
    if (!inner) {
      const isDue = site && (reach === "all" || (site.kind === "saga" && reach !== "abandoned"));
      const hasLeft = site && trail.saga && ![site, ...ancestors(site)].includes(trail.saga);
      return isDue && !hasLeft ? this.#undoStart(site, path, log, work) : undefined;
    }
    const readAttempt = async (saga: SiteOf<"saga">): Promise<Attempt> =>
      (await Attempt.read(session, saga, whereaboutsIn(session, saga, path, inner, this.#from))).foundIn(inner.log);
    const isWhole = reach === "all" || reach === "releases";
    if (this.#reason && (isWhole || !closed) && site?.kind === "saga") this.#noteOvertaken(await readAttempt(site));
    if (isWhole) return isUnplaced ? undefined : this.undoAll(inner.log, reach, trail, after);
    if (closed) return undefined;
    if (site?.kind !== "saga" || site.role === "implicit") return this.undoAll(inner.log, reach, trail);
    const attempt = await readAttempt(site);
    if (reach === "abandoned" && attempt.goesOn) return this.undoAll(inner.log, reach, trail);
    return this.#cutOff(attempt, inner.log);
  }

  #noteOvertaken({ state }: Attempt): void {
    const progress = this.#relay.unwound[RUN_LOG] as LogProgress;
    if (state?.status === "undoing") progress.overtaken ??= state.failure && toFailure(fromFailure(state.failure));
  }

  /** Undoes a saga that a stop, or a failure beside it, has left under way. */
  async #cutOff(attempt: Attempt, log: string): Promise<StageError | undefined> {
    const status = attempt.state?.log === log ? attempt.state.status : undefined;
    if (status === "releasing") return this.release(attempt);
    if (status === "open") await attempt.beginUndoing();
    return status === "open" || status === "undoing" ? this.finish(attempt) : undefined;
  }

  /** What a step gave. It may have finished just as it was cut off, with nobody left to note that. */
  async #outputOf(site: Undoable, entry: UndoEntry, where: Whereabouts): Promise<LazyValue | undefined> {
    const { session } = this.#relay;
    if (entry.output) return LazyValue.ofRef(session.store, entry.output);
    const output = await this.#relay.storedResult(childOf(site), LazyValue.ofRef(session.store, entry.input), where);
    if (output) await noteOutput(session, site, where, output);
    return output ?? (entry.earlierOutput && LazyValue.ofRef(session.store, entry.earlierOutput));
  }

  /** Undoes one start of a step: the latest, unless `work` is that of an earlier one. */
  async #undoStart(site: Undoable, path: ItemPath, log: string, work?: string): Promise<StageError | undefined> {
    const { session } = this.#relay;
    const entry = await undoEntryOf(session, site, { path });
    if (entry && work && entry.work !== work) return this.#undoFormer(site, path, log, work, entry);
    if (entry?.log !== log || entry.undone) return undefined;
    const where = whereaboutsIn(session, site, path, entry, this.#from);
    const output = await this.#outputOf(site, entry, where);
    // What was not acquired cannot be released.
    if (site.kind === "saga" && !output) return undefined;
    const failure = await this.#runUndoStep(site, entry, output, where);
    if (failure) return failure;
    const noted = (await undoEntryOf(session, site, where)) as UndoEntry;
    await reviseUndo(session, site, where, { ...noted, undone: true });
    return undefined;
  }

  /** The starts of a step share the entries of its undo, so each earlier one is undone in a further round after the latest. */
  async #undoFormer(
    site: Undoable,
    path: ItemPath,
    log: string,
    work: string,
    newest: UndoEntry,
  ): Promise<StageError | undefined> {
    const { session } = this.#relay;
    const stored = await session.store.get<UndoEntry>(formerUndoIdOf(idOf(session, site), work), path);
    if (stored?.log !== log || stored.undone) return undefined;
    const revise = (entry: UndoEntry, changes: Partial<UndoEntry>): Promise<UndoEntry> =>
      keepFormer(session, site, { path }, { ...entry, ...changes, revision: entry.revision + 1 });
    const entry = stored.undoingIn ? stored : await revise(stored, { undoingIn: session.run.execution });
    const salted = Object.entries(newest.rounds).map(([id, round]) => [id, { ...round, salt: entry.rounds[id]?.salt }]);
    const where = whereaboutsIn(session, site, path, { ...entry, rounds: Object.fromEntries(salted) }, this.#from);
    const round = newest.repeats - entry.repeats;
    const outer = roundsAround(site, where).map((scope) => scope.round);
    const epoch = epochFrom(entry.undoingIn as number, [...outer, round]);
    const given = entry.output ?? entry.earlierOutput;
    const output = given && LazyValue.ofRef(session.store, given);
    const failure = await this.#runUndoStep(site, entry, output, inRound(site, where, { round, epoch }));
    if (!failure) await revise(entry, { undone: true });
    return failure;
  }

  async #runUndoStep(
    site: Undoable,
    entry: UndoEntry,
    output: LazyValue | undefined,
    where: Whereabouts,
  ): Promise<StageError | undefined> {
    const { session, notebook } = this.#relay;
    const both = async (): Promise<LazyValue> => {
      const input = await LazyValue.ofRef(session.store, entry.input).value();
      return LazyValue.ofValue(session.store, { input, output: await output?.value() });
    };
    const input = site.kind === "saga" ? (output as LazyValue) : await both();
    const keys = { generation: entry.generation ?? 0, ...(site.kind === "undo" && { salt: entry.work }) };
    const failure = await this.#relay.through(site.children.at(-1) as Site, input, inRound(site, where, keys)).then(
      () => undefined,
      (error) => (error instanceof StageError && !isCutOff(error) ? error : Promise.reject(error)),
    );
    notebook.forgetInside(site);
    const named = walk<Site>(childOf(site)).find(isNamed) ?? childOf(site);
    if (!failure) logEvent(scopeOf(session, named, where), "undone", site.kind === "saga" ? "Released" : "Undone");
    return failure;
  }
}
