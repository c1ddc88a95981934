// A lane takes one range of a list through the body. Its states are the body's Lambdas around one Choice; which of
// them comes next, for which items, is decided by stepping through the body's own graph inside those Lambdas.
import type { Site, SiteOf } from "../pipeline/site.ts";
import { type CalloutState, type ChoiceState, reachable, type State, type TaskState } from "./flow.ts";

/** Somewhere a lane can go: the Lambda of the stage with this name, the control function, or a callout. */
export type Stop = string | undefined | CalloutState;

/** The body of a list, ready to be stepped through. */
export interface ListBody {
  readonly site: SiteOf<"each">;
  /** Every state of the body, starting with the first. An item's progress is an index into these. */
  readonly states: readonly State[];
  /** Where an item goes when a scope handles its error, by the id of the scope. */
  readonly jumps: ReadonlyMap<number, State>;
  /** The targets of the lane's Choice. One past the last ends the lane. */
  readonly stops: readonly Stop[];
  /** Whether a lane must finish one item before it starts the next. */
  readonly oneAtATime: boolean;
}

/** The stage that is certain to be the next one called from this state on, if any. */
export function nextStage(from: State | undefined): string | undefined {
  let state = from;
  while (state?.type === "task" && state.step === undefined) state = state.next;
  return state?.type === "task" ? state.step : undefined;
}

function hasDeadline(site: Site): boolean {
  return site.kind === "retry" && site.policies.some(({ deadlineMs }) => deadlineMs !== undefined);
}

/** Whether a state is about time, which items that queue behind each other in a batch would distort. */
function watchesClock(state: State): boolean {
  if (state.type === "task") return state.ops.some(({ site }) => hasDeadline(site));
  return state.type === "wait" || state.type === "callout";
}

/** Lists the states and stops of a body. */
export function listBody(site: SiteOf<"each">, start: State, jumps: ReadonlyMap<number, State>): ListBody {
  const states = reachable(start, ...jumps.values());
  const stages = states
    .flatMap((state) => (state.type === "task" ? state.ops : []))
    .flatMap((op) => (op.kind === "stage" ? [op.site] : []))
    .sort((a, b) => a.id - b.id);
  const functions = stages.length > 0 ? new Set(stages.map(({ name }) => name)) : [undefined];
  const stops = [...functions, ...states.filter((state) => state.type === "callout")];
  return { site, states, jumps, stops, oneAtATime: site.concurrency === 1 || states.some(watchesClock) };
}

/** The graph that each child of the list's Map runs. `lowerCallout` gives the states of a callout. */
export function laneGraph({ site, states, stops }: ListBody, lowerCallout: (site: Site, back: State) => State): State {
  const hub: ChoiceState = { type: "choice", title: `next in ${site.label}`, targets: [] };
  const laneTask = (title: string): TaskState => ({
    type: "task",
    title,
    ops: [{ kind: "lane", site }],
    catchers: [],
    next: hub,
  });
  const rescue = laneTask(`crash in ${site.label}`);
  const tasks = stops
    .filter((stop) => typeof stop !== "object")
    .map(
      (step): TaskState =>
        step === undefined ? laneTask(`items of ${site.label}`) : { ...laneTask(step), step, rescue },
    );
  for (const [index, task] of tasks.entries()) {
    // Skipping the Choice saves a transition, and is safe: a Lambda that has nothing to do passes the lane on.
    const [use, ...otherUses] = states.filter(
      (state) => state.type === "task" && task.step && state.step === task.step,
    );
    const following = otherUses.length === 0 ? nextStage(use?.next) : undefined;
    task.next = tasks.slice(index + 1).find(({ step }) => step === following) ?? hub;
  }
  const first = tasks[0] as State;
  const callouts = stops.filter((stop) => typeof stop === "object").map((stop) => lowerCallout(stop.site, first));
  hub.targets = [...tasks, ...callouts, { type: "succeed", title: `range of ${site.label} done` }];
  hub.pause = { type: "wait", title: `pause in ${site.label}`, next: hub };
  return first;
}
