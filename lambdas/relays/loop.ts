// A `loop` or `paginate` in a relay. Each round is stored as an item is, and ends with an entry that gives the next its input.

import { pool } from "../../lib/pipeline/eventually.ts";
import { isPaginated, type Progress, progressOf, requireRound } from "../../lib/pipeline/rounds.ts";
import { childOf, type SiteOf } from "../../lib/pipeline/site.ts";
import { amendmentOf, counts, isFinished } from "../../lib/store/amendments.ts";
import { type Ref, requireWithinLimit } from "../../lib/store/blobs.ts";
import { type Bookmark, finishedIn, type LoopEntry, type LoopRoundEntry } from "../../lib/store/entries.ts";
import { DAWN, type Epoch, epochFrom, latest, RANKS } from "../../lib/store/epochs.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { BOOKMARK_EVERY, floorOf, restartIdOf, roundId } from "../../lib/store/loops.ts";
import { TRANSFERS } from "../../lib/store/run-store.ts";
import type { LoopNote } from "../lists/carry.ts";
import { absorbedIn } from "../shared/absorbed.ts";
import { contextFor, scopeOf } from "../shared/context.ts";
import { logEvent } from "../shared/log.ts";
import type { Position, Whereabouts } from "../shared/position.ts";
import { entryOf, epochFor, idOf, putEntry, requiredFor, type Session, termOf } from "../shared/session.ts";
import type { Interpreter } from "./interpreter.ts";

type LoopSite = SiteOf<"loop">;

const ABSORBING_ROUNDS_KEPT = 10;

function requiredOf(session: Session, site: LoopSite, position: Position): Epoch {
  const { generation } = amendmentOf(session.amendments, restartIdOf(idOf(session, site)), position.path);
  return latest(requiredFor(session, site, position), epochFrom(generation));
}

/** Takes the output of a loop that has finished. The check of a resume has seen to it that an edit gives no other. */
export function takeFinishedLoop(session: Session, site: LoopSite, position: Position, entry?: LoopEntry): boolean {
  if (!isFinished(entry, requiredOf(session, site, position))) return false;
  position.value = LazyValue.ofRef(session.store, entry.value as Ref);
  return true;
}

/** One turn's work on a loop. */
class Rounds {
  readonly #relay: Interpreter;
  readonly #session: Session;
  readonly #site: LoopSite;
  readonly #position: Position;
  readonly #note: LoopNote;

  constructor(relay: Interpreter, site: LoopSite, position: Position, note: LoopNote) {
    this.#relay = relay;
    this.#session = relay.session;
    this.#site = site;
    this.#position = position;
    this.#note = note;
  }

  /** Gives the loop's output. */
  async run(): Promise<void> {
    const [session, site, position, note] = [this.#session, this.#site, this.#position, this.#note];
    note.replay ||= this.#relay.isRepeated;
    while (!note.isOver) {
      await this.#round();
      if (!note.isOver) await this.#relay.breathe();
    }
    position.value = isPaginated(site) ? await this.#results() : LazyValue.ofRef(session.store, note.input as Ref);
    const value = await position.value.ref(session.plan.inlineBytes);
    await this.bookmark({ ...finishedIn(epochFor(session, site, position)), input: undefined, value });
  }

  /** Stores where the loop is, so that a resume reads only the few rounds since. */
  async bookmark(changes: Partial<LoopEntry> = {}): Promise<void> {
    const [session, { round, input, bytes, absorbed, absorbedIn, again }] = [this.#session, this.#note];
    const epoch = epochFor(session, this.#site, this.#position);
    const rank = RANKS.began(epoch, termOf(session), round, 0);
    const entry: LoopEntry = {
      kind: "loop",
      rank,
      epoch,
      round,
      input,
      bytes,
      absorbed,
      absorbedIn,
      again,
      ...changes,
    };
    await putEntry(session, this.#site, this.#position, entry);
    this.logRounds(entry.done);
  }

  /** The first of these lines is when the loop's time begins for whoever follows the run. */
  logRounds(done?: boolean): void {
    const rounds = this.#note.round;
    logEvent(scopeOf(this.#session, this.#site, this.#position), "rounds", `${rounds} rounds`, { rounds, done });
  }

  async #round(): Promise<void> {
    const [session, site, outer, note] = [this.#session, this.#site, this.#position, this.#note];
    const place = {
      ...outer,
      items: [...outer.items, note.round],
      path: [...outer.path, roundId(note.round)],
      replay: note.replay,
    };
    const stored = await entryOf<LoopRoundEntry>(session, site, place);
    const isStored = isFinished(stored, requiredFor(session, site, place));
    const { next, bytes, absorbed = 0, isLast } = isStored ? stored : await this.#work(place, stored);
    requireWithinLimit(note.bytes + bytes);
    this.#relay.notebook.forgetInside(site);
    const { absorbedIn = [] } = note;
    if (absorbed > 0 && absorbedIn.length < ABSORBING_ROUNDS_KEPT) note.absorbedIn = [...absorbedIn, note.round];
    // Past the last round that has been stored, there is nothing to look up.
    const replay = isStored || note.again === true;
    Object.assign(note, { round: note.round + 1, input: next, isOver: isLast, replay });
    Object.assign(note, { bytes: note.bytes + bytes, absorbed: note.absorbed + absorbed });
    if (!isLast && note.round % BOOKMARK_EVERY === 0) await this.bookmark();
  }

  async #work(place: Position, stored: LoopRoundEntry | undefined): Promise<LoopRoundEntry> {
    const [relay, session, site, note] = [this.#relay, this.#session, this.#site, this.#note];
    const { store, run } = session;
    requireRound(site, note.round);
    const input = note.round === 0 ? this.#position.value : LazyValue.ofRef(store, note.input as Ref);
    const [digest, floor] = [await input.digest(), floorOf(stored, run.execution)];
    const round = { round: note.round, epoch: floor ?? DAWN, since: 0, failures: [], salt: digest };
    const where: Whereabouts = { ...place, rounds: { ...place.rounds, [site.id]: round } };
    const known = { kind: "loopRound", input: digest, floor, bytes: 0 } as const;
    const epoch = epochFor(session, site, place);
    const output = await relay.through(childOf(site), input, where);
    const { isLast, next, page } = await this.#progress(input, output).catch(async (error) => {
      // The page is what is wrong, so a resume has to fetch it again.
      const term = termOf(session);
      if (isPaginated(site))
        await putEntry(session, site, place, { ...known, rank: RANKS.ended(epoch, term), epoch, spoiledIn: term });
      throw error;
    });
    const result = isPaginated(site)
      ? await relay.through(childOf(site, 1), LazyValue.ofValue(store, page), where)
      : undefined;
    const absorbed = await Promise.all(
      site.children.map((child) => absorbedIn(session, child, { ...place, ...where })),
    );
    return putEntry<LoopRoundEntry>(session, site, place, {
      ...known,
      ...finishedIn(epoch),
      isLast,
      next: await (result ? LazyValue.ofValue(store, next) : output).ref(session.plan.inlineBytes),
      result: await result?.ref(session.plan.inlineBytes),
      bytes: result ? Buffer.byteLength(await result.text()) + 1 : 0,
      absorbed: absorbed.reduce((sum, count) => sum + count) || undefined,
    });
  }

  async #progress(input: LazyValue, output: LazyValue): Promise<Progress> {
    const context = contextFor(this.#session, this.#site, this.#position);
    // A stage may have changed the object that it was given.
    const given = isPaginated(this.#site) ? await (await input.stored()).value() : undefined;
    return progressOf(this.#site, given, await output.value(), context);
  }

  async #results(): Promise<LazyValue> {
    const { store } = this.#session;
    const refs: Ref[] = [];
    const rounds = store.rounds(idOf(this.#session, this.#site), this.#position.path, 0, this.#note.round);
    for await (const { entry } of rounds) refs.push((entry as LoopRoundEntry).result as Ref);
    const texts = await pool(refs.length, TRANSFERS, (at) => store.blobs.loadText(refs[at] as Ref));
    return LazyValue.ofRef(store, { json: `[${texts.join()}]` });
  }
}

/** Takes a loop as far as this turn can. */
export async function runLoop(relay: Interpreter, site: LoopSite, position: Position): Promise<void> {
  const { session, notebook } = relay;
  const note = notebook.note(site);
  if (note.loop) return new Rounds(relay, site, position, note.loop).run();
  const stored = await entryOf<LoopEntry>(session, site, position);
  if (takeFinishedLoop(session, site, position, stored)) return;
  const goesOn = counts(stored, requiredOf(session, site, position));
  // A loop that starts again meets what its rounds stored the last time.
  const { round, input, bytes, absorbed, absorbedIn, again }: Bookmark = goesOn
    ? stored
    : { round: 0, bytes: 0, absorbed: 0, again: stored && true };
  note.loop = { round, input, bytes, absorbed, absorbedIn, again, replay: stored !== undefined };
  const rounds = new Rounds(relay, site, position, note.loop);
  if (goesOn) rounds.logRounds();
  else await rounds.bookmark();
  return rounds.run();
}
