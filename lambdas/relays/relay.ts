// A relay's Task: one turn, and then which state comes next.
import { FatalError, type StageError } from "../../lib/pipeline/errors.ts";
import type { Site } from "../../lib/pipeline/site.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import { fromFailure, toFailure } from "../../lib/store/failure.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { isExpress } from "../../lib/store/owner.ts";
import { CHILD_EVENTS, UNDO_FIRST_EVENTS, UNLIMITED_EVENTS } from "../../lib/synth/history-budget.ts";
import { EVENTS, moveEvents } from "../../lib/synth/list-body.ts";
import { type Directions, type RelayData, ROUTE, type StateData } from "../../lib/synth/protocol.ts";
import { type Relay, relayRoutes } from "../../lib/synth/relay.ts";
import { inlineEvents } from "../../lib/synth/relayed.ts";
import { PARKED } from "../lists/item.ts";
import { windDown } from "../sagas/wind-down.ts";
import type { Position } from "../shared/position.ts";
import type { Session } from "../shared/session.ts";
import { attribute, isCutOff, mayBeRecovered, storable } from "../shared/thrown.ts";
import { type Baton, passBaton, type RelayCarry, takeBaton } from "./carry.ts";
import { dispatch, takeBack } from "./errands.ts";
import { RelayTurn } from "./turn.ts";

// Each Map has four times the legs of all before it, so that few Maps are ever needed, and few legs find nothing to do.
const LEGS = { growth: 4, most: 1000 };
// A lane stands still while it has a saga undone, so it gets a longer wait back.
const LONGEST_HOLDUP_SECONDS = 5;

/** One invocation of a relay's Task. */
class Move {
  readonly #session: Session;
  readonly #relay: Relay;
  readonly #position: Position;
  readonly #state: StateData;
  /** Absent as the relay begins. */
  readonly #given: RelayData | undefined;
  /** The history events that it may still use in this execution. */
  #events: number;

  constructor(session: Session, relay: Relay, position: Position, state: StateData) {
    const { plan, run, retries } = session;
    this.#session = session;
    this.#relay = relay;
    this.#position = position;
    this.#state = state;
    this.#given = state.relay?.site === relay.site.id ? state.relay : undefined;
    const share = run.undoesFirst ? UNDO_FIRST_EVENTS : inlineEvents(plan.root);
    const own = isExpress(run.owner) ? UNLIMITED_EVENTS : share;
    const states = (state.crash ? 2 : 1) * (EVENTS.task + 3 * EVENTS.step) + EVENTS.retry * retries;
    const { errand } = position;
    const before = errand ? errand.events - errand.spent : (this.#given?.events ?? own);
    this.#events = (this.#given?.leg === "new" ? CHILD_EVENTS : before) - states;
  }

  async run(isRepeated: boolean): Promise<void> {
    const redriven = this.#session.run.redrives > this.#state.position.run.redrives;
    const [session, { site }, { path, errand }, given] = [this.#session, this.#relay, this.#position, this.#given];
    if (this.#isOnItsWay()) return;
    if (given?.leg === "ended") return this.#afterLegs(await takeBaton(session, site, path), redriven);
    const baton = given?.leg === "new" ? await takeBaton(session, site, path) : undefined;
    if (baton?.value || baton?.failure) return this.#direct({ route: ROUTE.skip });
    const saved = given?.carry ?? errand?.paused;
    // A redrive tries again, so it starts from the table and not from notes of the failure.
    const loaded = saved && !redriven ? await session.store.load<RelayCarry>(saved) : undefined;
    const carry = structuredClone(baton?.carry ?? loaded) ?? { notes: {}, unwound: {}, since: Date.now(), legs: 0 };
    carry.restless ||= isRepeated || session.run.execution > 1 || this.#relay.windsDown || errand?.sentBy !== undefined;
    if (errand) this.#position.errand = { ...errand, paused: undefined };
    const { crash, crashedIn = 0 } = this.#state;
    const crashed = crash && !redriven ? { report: crash, stage: session.plan.taskStates[crashedIn]?.step } : undefined;
    // A leg that was lost may have gone further than its baton says.
    const turn = new RelayTurn(session, this.#relay, carry, isRepeated || baton !== undefined, crashed);
    this.#position.replay ||= turn.isRepeated;
    if (carry.errands)
      this.#spend((await takeBack(turn, this.#relay, this.#position, this.#state.returns)) ?? this.#events);
    await this.#take(turn);
  }

  /** Whether this Lambda only lies between the last one and where that has sent the relay. */
  #isOnItsWay(): boolean {
    const { route = 0, wait, dispatches, legs, returns, crash } = this.#state;
    const given = this.#given;
    const isHere = this.#relay.stops[route - relayRoutes(this.#relay).firstStop] === this.#session.step;
    if (!given || given.leg === "new" || given.leg === "ended" || crash || returns) return false;
    if (route !== ROUTE.skip && route < relayRoutes(this.#relay).errands && isHere && !wait) return false;
    this.#position.directions = { route, wait, dispatches, legs, relay: { ...given, events: this.#events } };
    return true;
  }

  #spend(events: number): void {
    const { errand } = this.#position;
    this.#events -= events;
    if (errand) this.#position.errand = { ...errand, spent: errand.spent + events };
  }

  #direct(directions: Directions, data: Partial<RelayData> = {}): void {
    const leg = this.#given?.leg === "new" || this.#given?.leg === "running" ? "running" : undefined;
    const relay = { site: this.#relay.site.id, events: this.#events, leg, ...data } as const;
    this.#position.directions = { wait: 0, ...directions, relay };
  }

  async #take(turn: RelayTurn): Promise<void> {
    const [{ site, windsDown }, position] = [this.#relay, this.#position];
    let value: LazyValue;
    try {
      value = await (windsDown ? windDown(turn, position) : turn.through(site, position.value, position));
      await storable(this.#session, site, value, position);
    } catch (thrown) {
      if (thrown !== PARKED) return this.#fail(turn.carry, attribute(site, thrown, position.items));
      return this.#goOn(turn);
    }
    this.#direct({ route: ROUTE.skip });
    if (!this.#given?.leg) position.value = value;
    else await this.#endLeg({ carry: turn.carry, value: await storable(this.#session, site, value, position) });
  }

  /** A child execution hides its error, so a leg leaves it for the state after its Map. */
  async #fail(carry: RelayCarry, error: StageError): Promise<void> {
    this.#direct({ route: ROUTE.skip });
    if (!this.#given?.leg || isCutOff(error)) throw error;
    await this.#endLeg({ carry, failure: toFailure(error, mayBeRecovered(this.#relay.site)) });
  }

  #endLeg({ carry, ...outcome }: Baton): Promise<void> {
    const baton = { ...outcome, carry: { ...carry, legs: carry.legs + 1 } };
    return passBaton(this.#session, this.#relay.site, this.#position.path, baton);
  }

  async #afterLegs({ carry, value, failure }: Baton, redriven: boolean): Promise<void> {
    const { site } = this.#relay;
    if (redriven) return this.#direct({ route: relayRoutes(this.#relay).firstStop });
    this.#direct({ route: ROUTE.skip });
    if (failure) throw fromFailure(failure);
    if (value) this.#position.value = LazyValue.ofRef(this.#session.store, value);
    else if (carry.legs > (this.#given?.legsBefore ?? 0)) this.#startLegs(carry.legs);
    else
      throw new FatalError(
        "RelayFailed",
        `${site.label} stopped with no error from a stage. See the child executions of its Map.`,
      );
  }

  #startLegs(legsBefore: number): void {
    const legs = Array.from({ length: Math.min(Math.max(1, (legsBefore - 1) * LEGS.growth), LEGS.most) }, () => 0);
    this.#direct({ route: relayRoutes(this.#relay).legs, legs }, { legsBefore });
  }

  /** Ends this execution's share of the relay, before its history fills or for a wait. */
  async #handOver(carry: RelayCarry, wakeAt?: number): Promise<void> {
    const { errand } = this.#position;
    this.#direct({ route: ROUTE.skip });
    if (errand) {
      this.#position.errand = { ...errand, wakeAt, paused: await this.#session.store.save(carry, 0) };
      return;
    }
    await this.#endLeg({ carry });
    if (!this.#given?.leg) this.#startLegs(carry.legs + 1);
  }

  /** The Lambda of a stage, or else of the stage that most likely comes after a site. */
  #stopFor(site: Site | undefined): number {
    const { stages, stops } = this.#relay;
    const own = stops.indexOf(this.#session.step);
    const stage = site?.kind === "stage" ? site : site && (stages.find(({ id }) => id >= site.id) ?? stages[0]);
    return relayRoutes(this.#relay).firstStop + Math.max(0, stage ? stops.indexOf(stage.name) : own);
  }

  async #goOn(turn: RelayTurn): Promise<void> {
    const { notebook, carry } = turn;
    const { plan, store } = this.#session;
    try {
      carry.notes = await notebook.saveNotes();
    } catch (thrown) {
      const error = attribute(this.#relay.site, thrown, this.#position.items);
      if (turn.doom) return this.#fail(carry, error);
      turn.doom = error;
      return this.#take(turn);
    }
    if (this.#events < moveEvents(this.#relay)) return this.#handOver(carry);
    const waiting = [...notebook.notes].flatMap(([id, { waiting, wakeAt = 0 }]) =>
      waiting ? [{ site: plan.sites[id] as Site, wakeAt }] : [],
    );
    const now = Date.now();
    const [soonest] = waiting.sort((a, b) => a.wakeAt - b.wakeAt);
    const due = waiting.filter(({ site, wakeAt }) => wakeAt <= now && turn.leaves(site)).map(({ site }) => site);
    const inMapRun = this.#position.errand?.inMapRun ?? this.#given?.leg !== undefined;
    const dispatches = due.length > 0 && (await dispatch(turn, this.#relay, due, { events: this.#events, inMapRun }));
    const wait = Math.max(0, Math.ceil(((turn.lookAt ?? soonest?.wakeAt ?? now) - now) / 1000));
    if (!dispatches && wait > LONGEST_HOLDUP_SECONDS && this.#position.errand?.sentBy)
      return this.#handOver(carry, now + wait * 1000);
    const saved: Ref = await store.save(carry, this.#position.errand?.inlineBytes ?? plan.inlineBytes);
    const stop = this.#stopFor(soonest?.site);
    if (dispatches) this.#direct({ route: relayRoutes(this.#relay).errands, dispatches }, { carry: saved, back: stop });
    else this.#direct({ route: stop, wait }, { carry: saved });
  }
}

/** Runs a relay in a stage's Lambda, or in the control function. */
export function runRelay({ session, position, state, isRepeated }: RelayInvocation, relay: Relay): Promise<void> {
  return new Move(session, relay, position, state).run(isRepeated);
}

interface RelayInvocation {
  readonly session: Session;
  readonly position: Position;
  readonly state: StateData;
  readonly isRepeated: boolean;
}
