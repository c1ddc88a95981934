// What a relay needs from Step Functions. The rest of it is interpreted inside its Lambdas.
import { has, isNamed, traitsOf } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import { isUndoStep, type Site, type SiteOf } from "../pipeline/site.ts";
import { undoStepsIn } from "../pipeline/undoing.ts";

/** A site whose steps are interpreted one after another, with their entries in the table. */
export interface Relay {
  readonly site: Site;
  /** It runs none of the site's steps, but undoes the sagas that a stop or a timeout has cut off. */
  readonly windsDown: boolean;
  /** The uses of stages that it calls on its way forward. */
  readonly stages: readonly SiteOf<"stage">[];
  /** The Lambdas that it goes through, those of undo steps last. Undefined is the control function. */
  readonly stops: readonly (string | undefined)[];
  /** The steps that it leaves its Lambda for: callbacks, tasks, lists, and branches that run side by side. */
  readonly errands: readonly Site[];
}

/** Whether a step keeps its own states in a relay too. */
export function isCallout(site: Site): boolean {
  return has(site, "ownStates") && !has(site, "relayed");
}

function hasWork(site: Site): boolean {
  return walk(site).some((step) => isNamed(step) || isCallout(step));
}

function isOverlapped(site: Site): boolean {
  const { parent } = site;
  if (!parent || traitsOf(parent).children !== "sideBySide") return false;
  return hasWork(site) && parent.children.filter(hasWork).length > 1;
}

/** Works out what a relay needs. */
export function relayOf(site: Site, windsDown = false): Relay {
  const isErrand = (step: Site): boolean => isCallout(step) || (step !== site && isOverlapped(step));
  const stepsFrom = (start: Site): Site[] => {
    const isOwn = (step: Site): boolean => step === start || !isUndoStep(step);
    return walk(start, (step) => isOwn(step) && !isErrand(step)).filter(isOwn);
  };
  const forward = windsDown ? [] : stepsFrom(site);
  const steps = new Set([...forward, ...(windsDown ? undoStepsIn(site).flatMap(stepsFrom) : [])]);
  // A saga undoes what its errands have started too, and its undo steps may hold sagas of their own.
  for (const step of steps) {
    if (step.kind !== "saga" || isErrand(step)) continue;
    for (const undoing of undoStepsIn(step).flatMap(stepsFrom)) steps.add(undoing);
  }
  const stagesOf = (some: Iterable<Site>): SiteOf<"stage">[] =>
    [...some].filter((step) => step.kind === "stage").filter((step) => !isErrand(step));
  const stages = stagesOf(forward);
  const names = new Set(stagesOf(steps).map(({ name }) => name));
  const stops = stages.length > 0 ? [...names] : [undefined, ...names];
  return { site, windsDown, stages, stops, errands: [...steps].filter(isErrand) };
}

/** The targets of a relay's Choice: the state after it, its stops, its errands if it has any, and its legs. */
export function relayRoutes({ stops, errands }: Relay): Readonly<Record<"firstStop" | "errands" | "legs", number>> {
  return { firstStop: 1, errands: 1 + stops.length, legs: 1 + stops.length + Math.min(errands.length, 1) };
}
