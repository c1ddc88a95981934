// One turn of a relay: it takes its site as far as this Lambda can.

import { FatalError, StageError } from "../../lib/pipeline/errors.ts";
import { has } from "../../lib/pipeline/kinds.ts";
import type { Site, SiteOf } from "../../lib/pipeline/site.ts";
import { fromFailure, type ReportedError, reportedFailure } from "../../lib/store/failure.ts";
import { WaitingForLimit } from "../../lib/store/fault.ts";
import type { LazyValue } from "../../lib/store/lazy-value.ts";
import { runsAlone } from "../../lib/synth/flow.ts";
import type { Relay } from "../../lib/synth/relay.ts";
import { Advance, type Services } from "../lists/advance.ts";
import { PARKED } from "../lists/item.ts";
import { Notebook } from "../lists/notebook.ts";
import type { Attempt } from "../sagas/attempt.ts";
import { isAtWorkIn } from "../sagas/presence.ts";
import { cleanUp, runSaga, type SagaRunner } from "../sagas/saga.ts";
import { freePlaces } from "../shared/limits.ts";
import type { Position, Whereabouts } from "../shared/position.ts";
import { requireOwnership, type Session, termOf } from "../shared/session.ts";
import type { Checkpoint } from "../steps/checkpoint.ts";
import { callStage } from "../steps/stage.ts";
import type { RelayCarry } from "./carry.ts";
import type { Interpreter, LogProgress } from "./interpreter.ts";
import { runLoop } from "./loop.ts";

/** A Lambda that has died, and the stage whose it was. */
export interface Crash {
  readonly report: ReportedError;
  readonly stage: string | undefined;
}

// Time for a last result to be stored and the relay handed on.
const WIND_DOWN_MS = 2000;
const CHECK_EVERY_MS = 1000;
const LONGEST_SHARED_TURN_MS = 10_000;
const LONGEST_LOOK_SECONDS = 30;

const park = (): Promise<never> => Promise.reject(PARKED);

/** Services under which nothing is called. */
const LOOKING: Services<Notebook> = {
  call: park,
  secure: park,
  waitUntil: park,
  isErrand: () => false,
  leaves: (site) => has(site, "ownStates"),
  forks: () => false,
};

/** One turn of a relay. */
export class RelayTurn implements Interpreter, SagaRunner, Services<Notebook> {
  readonly session: Session;
  readonly notebook: Notebook;
  readonly isRepeated: boolean;
  readonly carry: RelayCarry;
  /** The error that the next step is to fail with, because the relay cannot go on. Its sagas still undo. */
  doom: StageError | undefined;
  /** When to look again whether the work that an undo waits for has ended. */
  lookAt: number | undefined;
  readonly #relay: Relay;
  readonly #advance: Advance<Notebook>;
  #crash: Crash | undefined;
  #calls = 0;
  readonly #startedAt = performance.now();
  #checkedAt = this.#startedAt;

  constructor(session: Session, relay: Relay, carry: RelayCarry, isRepeated: boolean, crash?: Crash) {
    this.session = session;
    this.notebook = new Notebook(session, carry.notes);
    // What it is waiting for now, this turn finds out.
    for (const note of this.notebook.notes.values()) note.waiting = undefined;
    this.isRepeated = isRepeated;
    this.carry = carry;
    this.#relay = relay;
    this.#crash = crash;
    this.#advance = new Advance(this.notebook, this);
    if (crash && crash.stage === undefined) {
      const { name, message } = reportedFailure(crash.report, relay.site.label);
      this.doom = StageError.from(new FatalError(name, message), `a map, tap or test in ${relay.site.label}`, []);
    }
  }

  get unwound(): Record<string, LogProgress> {
    return this.carry.unwound;
  }

  through(site: Site, input: LazyValue, where: Whereabouts): Promise<LazyValue> {
    return this.#advance.through(site, input, where);
  }

  storedResult(site: Site, input: LazyValue, where: Whereabouts): Promise<LazyValue | undefined> {
    return new Advance(new Notebook(this.session), LOOKING)
      .through(site, input, where)
      .catch((thrown) => (thrown === PARKED || thrown instanceof StageError ? undefined : Promise.reject(thrown)));
  }

  cleanUp(attempt: Attempt): Promise<void> {
    return cleanUp(this, attempt);
  }

  async breathe(): Promise<void> {
    if (this.session.remainingMs() < 2 * WIND_DOWN_MS) throw PARKED;
    if (performance.now() - this.#checkedAt < CHECK_EVERY_MS) return;
    const { status } = await requireOwnership(this.session);
    this.#checkedAt = performance.now();
    // Only by asking for another turn does a relay learn that a failure beside it has ended its state.
    const mayGoOn = runsAlone(this.#relay.site) || this.#checkedAt - this.#startedAt < LONGEST_SHARED_TURN_MS;
    if (status !== "RUNNING" || !mayGoOn) throw PARKED;
  }

  async outwait(site: Site, { path }: Whereabouts): Promise<void> {
    const { carry, session } = this;
    const note = this.notebook.note(site);
    if (!carry.restless || note.isQuiet) return;
    note.isQuiet = !(await isAtWorkIn(session, site, path));
    carry.waits = note.isQuiet ? undefined : (carry.waits ?? 0) + 1;
    if (note.isQuiet) return;
    this.lookAt = Date.now() + 1000 * Math.min(Math.ceil((carry.waits as number) / 3), LONGEST_LOOK_SECONDS);
    throw PARKED;
  }

  enter(site: Site): void {
    const { doom } = this;
    if (!doom || (site.children.length > 0 && !this.leaves(site))) return;
    this.doom = undefined;
    throw doom;
  }

  leaves(site: Site): boolean {
    return this.#relay.errands.includes(site);
  }

  interpret(site: SiteOf<"loop" | "saga">, position: Position): Promise<void> {
    return site.kind === "loop" ? runLoop(this, site, position) : runSaga(this, site, position);
  }

  async call(_notebook: Notebook, site: SiteOf<"stage">, position: Position, checkpoint: Checkpoint): Promise<void> {
    const { session, carry } = this;
    if (this.#crash?.stage === site.name) return this.#charge(site, position, checkpoint);
    const { step, remainingMs, timeoutMs = Infinity } = session;
    // Every call gets its stage's whole timeout.
    if (site.name !== step || (this.#calls > 0 && remainingMs() < timeoutMs + WIND_DOWN_MS)) throw PARKED;
    const note = this.notebook.note(site);
    if ((note.wakeAt ?? 0) > Date.now()) throw PARKED;
    this.#calls++;
    carry.crashes = undefined;
    // A call that comes back for its limits has left word of its wait.
    const replay = position.replay || note.wakeAt !== undefined;
    // A handler or a branch may get the same value in this turn, and the stage may change its input.
    position.value = await position.value.stored();
    try {
      await callStage(session, site, { ...position, replay }, checkpoint);
    } catch (thrown) {
      if (!(thrown instanceof WaitingForLimit)) throw thrown;
      note.wakeAt = Date.now() + thrown.ms;
      throw PARKED;
    }
  }

  isErrand(): boolean {
    return false;
  }

  forks(): boolean {
    return true;
  }

  /** Each entry is in the table before the next step begins. */
  async secure(): Promise<void> {}

  waitUntil(): Promise<void> {
    return park();
  }

  /** Fails the call that was under way. A Lambda that dies twice before any call could not even load, which fails it too. */
  async #charge(site: SiteOf<"stage">, position: Position, checkpoint: Checkpoint): Promise<void> {
    const { session, carry } = this;
    const { report } = this.#crash as Crash;
    this.#crash = undefined;
    await freePlaces(session, { stage: site, position });
    const wasUnderWay = checkpoint.stored?.lease !== undefined && checkpoint.stored.term === termOf(session);
    carry.crashes = wasUnderWay || carry.crashes ? undefined : 1;
    if (carry.crashes) throw PARKED;
    await checkpoint.takeUp().fail(fromFailure(reportedFailure(report, site.name, position.items)));
  }
}
