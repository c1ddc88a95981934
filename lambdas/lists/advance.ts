// Takes an item through a list's body, or a relay through its site, as far as this invocation's Lambda can. Where it cannot go on, it is parked, and
// a later invocation picks it up from its notes.

import { has, isNamed } from "../../lib/pipeline/kinds.ts";
import { isNeeded } from "../../lib/pipeline/needs.ts";
import { branchInput, isRecoverable, join } from "../../lib/pipeline/semantics.ts";
import { childOf, type Site, type SiteOf, type SiteThat } from "../../lib/pipeline/site.ts";
import type { Round } from "../../lib/store/entries.ts";
import { type Failure, fromFailure } from "../../lib/store/failure.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { takeFinishedLoop } from "../relays/loop.ts";
import { Attempt } from "../sagas/attempt.ts";
import { runUntilUndoing, takeFinishedSaga } from "../sagas/saga.ts";
import { noteOutput, noteStart } from "../sagas/undoable.ts";
import type { Position } from "../shared/position.ts";
import { positionAt, type Whereabouts } from "../shared/position.ts";
import { entryOf, type Session } from "../shared/session.ts";
import { takeFinishedList } from "../shared/stored-work.ts";
import { attribute } from "../shared/thrown.ts";
import { Checkpoint } from "../steps/checkpoint.ts";
import { keep, previousOutput, runInput } from "../steps/needs.ts";
import { beginRound, decideRetry, testPoll } from "../steps/rounds.ts";
import { chooseBranch, hasFallenBack, map, mark, recover, tap, wakeTime } from "../steps/single.ts";
import { PARKED } from "./item.ts";
import type { Notebook } from "./notebook.ts";

/** What a lane does for an item, or a turn for its relay. Each of these may park it. */
export interface Services<Item extends Notebook> {
  /** Calls a stage that has no outcome yet, and stores the outcome. */
  call(item: Item, site: SiteOf<"stage">, position: Position, checkpoint: Checkpoint): Promise<void>;
  /** Whether a stage's call is made in an errand. */
  isErrand(site: Site): boolean;
  /** Whether a whole step is an errand. */
  leaves(site: Site): boolean;
  /** Whether a saga is one only once it has something to undo. */
  keeps?(site: SiteOf<"saga">): boolean;
  /** Ends the turn soon, since such a saga has. */
  hurry?(): void;
  /** Whether the branches of a fan-out start together. */
  forks(site: SiteOf<"fanout">): boolean;
  /** Runs a loop or saga that is no errand. */
  interpret?(site: SiteThat<"relayed">, position: Position): Promise<void>;
  /** Told of each step before it begins. */
  enter?(site: Site): void;
  /** Stores the item's outcomes, before code that may have effects sees them. */
  secure(item: Item): Promise<void>;
  /** Waits until a time, as long as other items keep the invocation going. */
  waitUntil(time: number): Promise<void>;
}

/** Takes the result of a step that has finished, which needs no errand. */
async function takeFinished(session: Session, site: Site, position: Position): Promise<boolean> {
  if (site.kind === "each") return takeFinishedList(session, site, position, await entryOf(session, site, position));
  if (site.kind === "loop") return takeFinishedLoop(session, site, position, await entryOf(session, site, position));
  if (site.kind === "saga")
    return position.replay && takeFinishedSaga(session, await Attempt.read(session, site, position), position);
  return isNamed(site) && (await Checkpoint.open(session, site, position)).replay();
}

/** One item's way through the body. */
export class Advance<Item extends Notebook> {
  readonly #item: Item;
  readonly #services: Services<Item>;

  constructor(item: Item, services: Services<Item>) {
    this.#item = item;
    this.#services = services;
  }

  /** The result of a step. It throws the step's error, or `PARKED`. */
  async through(site: Site, input: LazyValue, outer: Whereabouts): Promise<LazyValue> {
    const item = this.#item;
    const known = item.notes.get(site.id);
    if (known) known.waiting = known.input = undefined;
    const isKept = isNeeded(site) || undefined;
    if (known?.value && known.isKept === isKept) return known.value;
    const position = positionAt(outer, known?.value ?? input);
    try {
      if (!known?.value) await this.#step(site, position);
      if (isKept) await keep(item.session, site, position);
    } catch (thrown) {
      throw thrown === PARKED ? thrown : attribute(site, thrown, position.items);
    }
    item.forgetInside(site);
    item.notes.set(site.id, { value: position.value, isKept });
    return position.value;
  }

  async #step(site: Site, position: Position): Promise<unknown> {
    const { session } = this.#item;
    this.#services.enter?.(site);
    if (site.kind === "saga" && this.#services.keeps?.(site)) return this.#keep(site, position);
    if (this.#services.leaves(site)) return this.#callOut(site, position);
    switch (site.kind) {
      case "stage":
        return this.#stage(site, position);
      case "callback":
      case "task":
      case "each":
        return this.#callOut(site, position);
      case "loop":
      case "saga":
        return this.#services.interpret?.(site, position);
      case "undo":
        return this.#undoable(site, position);
      case "runInput":
      case "previous":
        position.value = await (site.kind === "runInput" ? runInput : previousOutput)(session);
        return undefined;
      case "constant":
        position.value = LazyValue.ofValue(session.store, site.value);
        return undefined;
      case "map":
        return map(session, site, position);
      case "tap":
        await this.#services.secure(this.#item);
        return tap(session, site, position);
      case "sleep":
        return this.#wait(site, position, await wakeTime(session, site, position));
      case "chain":
      case "sequence":
        return this.#inOrder(site, position);
      case "fanout":
        return this.#fanOut(site, position);
      case "choice":
      case "either":
        return this.#branch(site, position);
      case "fallback":
      case "recover":
        return this.#fallBack(site, position);
      case "retry":
      case "poll":
        return this.#repeat(site, position);
      default:
        return site satisfies never;
    }
  }

  /** Runs something that may park the item at this site, and then notes what the item is waiting for. */
  async #parkingAt(
    site: Site,
    { items, path, rounds, replay }: Position,
    input: LazyValue | undefined,
    work: () => Promise<void>,
  ): Promise<void> {
    try {
      await work();
    } catch (thrown) {
      // A lane knows which item this is, and has many.
      const waiting = this.#item.session.item ? { rounds, replay } : { items, path, rounds, replay };
      if (thrown === PARKED) Object.assign(this.#item.note(site), { waiting, input });
      throw thrown;
    }
  }

  async #stage(site: SiteOf<"stage">, position: Position): Promise<void> {
    const checkpoint = await Checkpoint.open(this.#item.session, site, position);
    if (checkpoint.replay()) return;
    const input = this.#services.isErrand(site) ? position.value : undefined;
    await this.#parkingAt(site, position, input, () => this.#services.call(this.#item, site, position, checkpoint));
  }

  async #callOut(site: Site, position: Position, onLeaving?: () => void): Promise<void> {
    const { session } = this.#item;
    const { failure, isRepeated } = this.#item.note(site);
    if (failure) throw fromFailure(await session.store.load<Failure>(failure));
    position.replay ||= isRepeated === true;
    if (await takeFinished(session, site, position)) return;
    onLeaving?.();
    await this.#parkingAt(site, position, position.value, () => Promise.reject(PARKED));
  }

  /** Takes a saga forward in the lane. Only to undo does it need its errand, which goes on from the same entries. */
  async #keep(site: SiteOf<"saga">, position: Position): Promise<void> {
    const [notebook, note] = [this.#item, this.#item.note(site)];
    // Its entries are in the table, so the journal cannot say whether there are any.
    position.replay = true;
    if (!note.isRepeated && (await runUntilUndoing(notebook, this.through.bind(this), site, position))) return;
    notebook.note(site).isRepeated = true;
    await this.#wait(site, position, note.wakeAt ?? 0);
    await this.#callOut(site, position, () => this.#services.hurry?.());
  }

  async #undoable(site: SiteOf<"undo">, position: Position): Promise<void> {
    const { session } = this.#item;
    const note = this.#item.note(site);
    if (!note.branch) await noteStart(session, site, position);
    note.branch = 1;
    position.value = await this.through(childOf(site), position.value, position);
    await noteOutput(session, site, position, position.value);
  }

  async #wait(site: Site, position: Position, time: number): Promise<void> {
    if (time <= Date.now()) return;
    this.#item.note(site).wakeAt = time;
    await this.#parkingAt(site, position, undefined, () => this.#services.waitUntil(time));
  }

  async #inOrder(site: SiteOf<"chain" | "sequence">, position: Position): Promise<void> {
    const { notes } = this.#item;
    const input = position.value;
    const finished = site.children.findLastIndex(({ id }) => notes.get(id)?.value);
    let before: Site | undefined;
    for (const child of site.children.slice(Math.max(0, finished))) {
      position.value = await this.through(child, site.kind === "chain" ? position.value : input, position);
      if (before) notes.delete(before.id);
      before = child;
    }
  }

  async #fanOut(site: SiteOf<"fanout">, position: Position): Promise<void> {
    const { store } = this.#item.session;
    const branch = async (child: Site, index: number): Promise<LazyValue> => {
      const input = site.split
        ? LazyValue.ofValue(store, branchInput(site, await position.value.value(), index))
        : position.value;
      return this.through(child, input, position);
    };
    const results: LazyValue[] = [];
    if (this.#services.forks(site)) {
      const settled = await Promise.allSettled(site.children.map(branch));
      const stops = settled.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
      if (stops.length > 0) throw stops.find((reason) => reason !== PARKED) ?? PARKED;
    }
    for (const [index, child] of site.children.entries()) results.push(await branch(child, index));
    position.value = LazyValue.ofValue(store, join(site, await Promise.all(results.map((result) => result.value()))));
  }

  async #branch(site: SiteOf<"choice" | "either">, position: Position): Promise<void> {
    const note = this.#item.note(site);
    // An `either` calls no test of the user's, and has to open its value again.
    if (note.branch === undefined || site.kind === "either")
      note.branch = await chooseBranch(this.#item.session, site, position);
    position.value = await this.through(childOf(site, note.branch), position.value, position);
  }

  async #fallBack(site: SiteThat<"fallsBack">, position: Position): Promise<void> {
    const item = this.#item;
    const note = item.note(site);
    note.branch ??= (await hasFallenBack(item.session, site, position)) ? 1 : 0;
    if (note.branch === 0) {
      try {
        position.value = await this.through(childOf(site), position.value, position);
        return;
      } catch (error) {
        if (!isRecoverable(error)) throw error;
        position.error = error;
      }
      item.forgetInside(site);
      note.branch = 1;
    }
    if (!has(site, "alternative")) {
      await this.#services.secure(item);
      return recover(item.session, site, position);
    }
    position.value = await this.through(childOf(site, 1), position.value, position);
    await mark(item.session, site, position);
  }

  /** Runs one round, and gives the seconds until the next, if there is to be one. */
  async #round(site: SiteThat<"repeats">, position: Position): Promise<number | undefined> {
    const { session } = this.#item;
    try {
      position.value = await this.through(childOf(site), position.value, position);
    } catch (error) {
      const retry = has(site, "catches") && isRecoverable(error) && (await decideRetry(session, site, position, error));
      if (retry) return retry.seconds;
      throw error;
    }
    return has(site, "concludes") ? testPoll(session, site, position) : undefined;
  }

  async #repeat(site: SiteThat<"repeats">, position: Position): Promise<void> {
    const item = this.#item;
    const note = item.note(site);
    for (const input = position.value; ; position.value = input) {
      await this.#wait(site, position, note.wakeAt ?? 0);
      // The round before has left word of this one.
      position.replay ||= note.wakeAt !== undefined;
      if (!note.round) await beginRound(item.session, site, position);
      note.round ??= position.rounds[site.id];
      position.rounds = { ...position.rounds, [site.id]: note.round as Round };
      position.replay ||= (note.round as Round).round > 0;
      const seconds = await this.#round(site, position);
      if (seconds === undefined) return;
      item.forgetInside(site);
      [note.round, note.wakeAt] = [undefined, Date.now() + seconds * 1000];
    }
  }
}
