// Sends a relay's errands out, and takes them back.

import { randomUUID } from "node:crypto";
import { FatalError } from "../../lib/pipeline/errors.ts";
import { has } from "../../lib/pipeline/kinds.ts";
import { limitsOf } from "../../lib/pipeline/limit.ts";
import { walk } from "../../lib/pipeline/node.ts";
import { blame } from "../../lib/pipeline/semantics.ts";
import type { Site } from "../../lib/pipeline/site.ts";
import { mayBeCutOff } from "../../lib/pipeline/undoing.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { EVENTS, errandEvents } from "../../lib/synth/list-body.ts";
import type { Dispatch, Errand, Return } from "../../lib/synth/protocol.ts";
import type { Relay } from "../../lib/synth/relay.ts";
import { Board } from "../lists/board.ts";
import { ERRAND_VALUE_BYTES } from "../lists/lane.ts";
import { prolong } from "../lists/stall.ts";
import type { Position } from "../shared/position.ts";
import type { RelayTurn } from "./turn.ts";

const MOST_STEP_EVENTS = 60;

/** The errands for some sites at which the relay is parked. They share the history events that are left. */
export async function dispatch(
  { session, notebook, carry }: RelayTurn,
  relay: Relay,
  due: readonly Site[],
  { events, inMapRun }: Pick<Errand, "events" | "inMapRun">,
): Promise<Dispatch[]> {
  const least = due.reduce((sum, site) => sum + errandEvents(site), 0);
  const sites = due.slice(0, Math.max(1, Math.floor((due.length * events) / least)));
  const inlineBytes = Math.min(session.plan.inlineBytes, Math.floor(ERRAND_VALUE_BYTES / sites.length));
  carry.errands = sites.map(({ id }) => id);
  const uncuttable = sites.filter((site) => !mayBeCutOff(site));
  carry.board = sites.length > 1 && uncuttable.length <= 1 ? randomUUID() : undefined;
  const spare = Math.floor((events - sites.reduce((sum, site) => sum + errandEvents(site), 0)) / sites.length);
  const share = { spent: EVENTS.errand, inlineBytes, inMapRun };
  const dispatches = sites.map(async (site, number): Promise<Dispatch> => {
    const { input, waiting, paused } = notebook.note(site);
    const errand: Errand = {
      ...share,
      events: errandEvents(site) + Math.max(0, spare),
      number,
      paused,
      // An errand that fails has let its own tasks end.
      board: uncuttable.every((other) => other === site) ? carry.board : undefined,
    };
    return {
      route: relay.errands.indexOf(site),
      value: await (input as LazyValue).ref(inlineBytes),
      position: { ...waiting, held: {}, errand },
    };
  });
  return Promise.all(dispatches);
}

/** With no returns, one errand has ended the others, and the fan-out that they all belong to fails with its error. */
async function takeFailure({ session, notebook, carry }: RelayTurn): Promise<void> {
  const failure = await new Board(session.store, "", [], carry.board as string).failure();
  const ref = await session.store.save(failure as object, 0);
  for (const id of carry.errands ?? []) notebook.note(session.plan.sites[id] as Site).failure = ref;
  carry.restless = true;
}

/** Notes how the errands have come back, and gives the history events that they used at most, if that is known. */
export async function takeBack(
  turn: RelayTurn,
  { site }: Relay,
  position: Position,
  returns: readonly Return[] | undefined,
): Promise<number | undefined> {
  const { session, notebook, carry } = turn;
  if (!returns) await takeFailure(turn);
  const sites = (carry.errands ?? []).map((id) => session.plan.sites[id] as Site);
  let stall: typeof carry.stall;
  try {
    stall = returns?.some(({ errand }) => errand.crash) ? prolong(site, carry.stall, 0, Date.now()) : undefined;
  } catch (error) {
    if (!(error instanceof FatalError)) throw error;
    turn.doom = blame(site, error, position.items);
  }
  for (const { value, errand } of returns ?? []) {
    const { failure, paused, crash, number } = errand;
    const result = failure || paused || crash ? undefined : LazyValue.ofRef(session.store, value);
    const wakeAt = crash && stall && Date.now() + stall.wait * 1000;
    const note = notebook.note(sites[number] as Site);
    Object.assign(note, { failure, paused, value: result, wakeAt, isRepeated: note.isRepeated || crash !== undefined });
    // A list that fails ends its lanes, but not their Lambdas.
    carry.restless ||= failure !== undefined;
  }
  Object.assign(carry, { stall, errands: undefined, board: undefined });
  if (returns) return returns.reduce((sum, { errand }) => sum + errand.spent + EVENTS.task + 2 * EVENTS.retry, 0);
  // Errands that were cut off do not say what they used, but only a step that repeats can have used all that it had.
  const steps = sites.flatMap((errand) => walk(errand));
  const mayRepeat = steps.some((step) => has(step, "repeats") || has(step, "itemized") || limitsOf(step).length > 0);
  return mayRepeat ? undefined : steps.length * MOST_STEP_EVENTS;
}
