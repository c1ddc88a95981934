// What the body of a list needs from Step Functions. The rest of it is interpreted inside the Lambdas of its lanes.

import { has, traitsOf } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import { ancestors, childOf, isUndoStep, type Site, type SiteOf, type SiteThat } from "../pipeline/site.ts";
import { isCallout, type Relay, relayOf } from "./relay.ts";

/** A step that a lane leaves its Lambda for: the calls of the stage with this name, or a step with states of its own. */
export type ErrandTarget = string | SiteThat<"ownStates">;

/** The body of a list. */
export interface ListBody {
  readonly site: SiteOf<"each">;
  /** The uses of stages in it, but not in the lists inside it. */
  readonly stages: readonly SiteOf<"stage">[];
  /** The Lambdas that a lane goes through: those of stages, or else the control function. */
  readonly stops: readonly (string | undefined)[];
  readonly errands: readonly ErrandTarget[];
  /** The uses of stages that run as errands, because a branch beside them needs another Lambda at the same time. */
  readonly overlapped: ReadonlySet<Site>;
  /** The sagas that a lane takes forward itself. They are errands only when they have something to undo. */
  readonly sagas: ReadonlySet<Site>;
  /** Whether it has any other step with states of its own. Such a step holds up its lane, so a lane takes one item at a time. */
  readonly callsOut: boolean;
  /** How many more items than its bound a lane may have in hand. */
  readonly ahead: number;
  /** About how many history events a lane uses to take some items through it once, and the most for one turn. */
  readonly passEvents: number;
  readonly turnEvents: number;
}

/** History events of a Task, of its retry, of a Choice or Wait, and of an errand's place in its Map. */
export const EVENTS = { task: 5, retry: 3, step: 2, errand: 10 } as const;

// Two or three Tasks, their Choices, and a Map for a list.
const CALLOUT_EVENTS = 40;

// What a relay needs for all its errands at once may be more than any history has.
const MOST_MOVE_EVENTS = 4000;
const HOP = EVENTS.task + EVENTS.step;

/** The steps of a body, down to and including those with states of their own. Its undo steps are run by their saga. */
function stepsIn(site: Site, entered?: ReadonlySet<Site>): Site[] {
  const goesInto = (step: Site): boolean =>
    (!has(step, "ownStates") || entered?.has(step) === true) && !isUndoStep(step);
  return walk(site, goesInto).filter((step) => !isUndoStep(step));
}

function targetOf(site: Site): ErrandTarget | undefined {
  if (site.kind === "stage") return site.name;
  return has(site, "ownStates") ? site : undefined;
}

function needsSeveralAtOnce(site: Site): boolean {
  if (traitsOf(site).children !== "sideBySide" || (site.kind === "fanout" && !site.parallel)) return false;
  const working = site.children
    .map((child) => stepsIn(child).flatMap((step) => targetOf(step) ?? []))
    .filter(({ length }) => length);
  return working.length > 1 && new Set(working.flat()).size > 1;
}

/** Whether a site is a saga with no errand in it, on its way forward or back, that would hold up the items beside it. */
function isPlainSaga(site: Site): boolean {
  const isPlain = (step: Site): boolean => step === site || !(has(step, "ownStates") || needsSeveralAtOnce(step));
  return site.kind === "saga" && site.role === "saga" && walk(site).every(isPlain);
}

/** The history events that an errand needs to get anywhere. */
export function errandEvents(site: Site): number {
  const inside = (): number => {
    if (site.kind === "each") return listBody(site).turnEvents;
    const relay = relayOf(site);
    return isCallout(site) ? 0 : 2 * moveEvents(relay) + relay.stops.length * 2 * HOP;
  };
  return EVENTS.errand + CALLOUT_EVENTS + inside();
}

const moves = new WeakMap<Relay, number>();

/** The history events that a relay needs for its next move. */
export function moveEvents(relay: Relay): number {
  const errands = (): number => relay.errands.reduce((sum, errand) => sum + errandEvents(errand), 0);
  const events = moves.get(relay) ?? Math.min((relay.stops.length + 2) * 2 * HOP + errands(), MOST_MOVE_EVENTS);
  moves.set(relay, events);
  return events;
}

/** Works out what a list's body needs. */
export function listBody(site: SiteOf<"each">): ListBody {
  const sagas = new Set(stepsIn(childOf(site)).filter(isPlainSaga));
  const steps = stepsIn(childOf(site), sagas);
  const forks = new Set(steps.filter(needsSeveralAtOnce));
  const stages = steps.filter((step) => step.kind === "stage");
  const overlapped = stages.filter((stage) => ancestors(stage).some((scope) => forks.has(scope)));
  const direct = new Set(stages.filter((stage) => !overlapped.includes(stage)).map(({ name }) => name));
  const callouts = steps.filter((step) => has(step, "ownStates"));
  const usual = callouts.filter((step) => !sagas.has(step));
  const errands = [...overlapped.map(() => EVENTS.errand + 2 * HOP), ...usual.map(errandEvents)];
  const waits = steps.filter((step) => has(step, "waits")).length;
  return {
    site,
    stages,
    stops: direct.size > 0 ? [...direct] : [undefined],
    errands: [...new Set(overlapped.map(({ name }) => name)), ...callouts],
    overlapped: new Set(overlapped),
    sagas,
    callsOut: usual.length > 0,
    // An item that waits for its first call already owes that step's undo.
    ahead: usual.length > 0 || steps.some(({ kind }) => kind === "undo") ? 0 : site.ahead,
    passEvents: errands.reduce(
      (sum, events) => sum + events,
      (direct.size > 1 ? direct.size : 0) * HOP + waits * 2 * HOP,
    ),
    turnEvents: [...errands, ...[...sagas].map(errandEvents)].reduce((sum, events) => sum + events, 6 * HOP),
  };
}

/** The targets of a lane's Choice: its stops, then its errands if it has any, then its end. */
export function laneRoutes({ stops, errands }: ListBody): { readonly errands: number; readonly end: number } {
  return { errands: stops.length, end: stops.length + Math.min(errands.length, 1) };
}

/** Whether a list's first lane can run in its first stage's Lambda with no Map, which is all that a short list needs. */
export function startsAtOnce({ site, stops, errands }: ListBody): boolean {
  return stops[0] !== undefined && errands.length === 0 && site.concurrency <= (site.perLambda ?? Infinity);
}
