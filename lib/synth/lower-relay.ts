// The states of a relay: its Lambdas around one Choice. Which of them comes next is decided inside those Lambdas.
import type { Site } from "../pipeline/site.ts";
import type { Catcher, ChoiceState, MapState, Op, State, TaskState } from "./flow.ts";
import { stageAfter } from "./lower-list.ts";
import type { Relay } from "./relay.ts";

/** What lowering a relay takes from the lowering of the rest. */
export interface RelayContext {
  readonly title: string;
  readonly catchers: readonly Catcher[];
  readonly inMapRun: boolean;
  /** The end of the errand that it is, if it is one. An errand pauses where another relay would go on in legs. */
  readonly yieldsTo: State | undefined;
  /** Gives the states of one of its errands. */
  readonly lowerErrand: (site: Site, end: State, inMapRun: boolean) => State;
}

function errandsOf({ site, errands }: Relay, back: State, { title, inMapRun, lowerErrand }: RelayContext): State[] {
  if (errands.length === 0) return [];
  const end: State = { type: "succeed", title: `errand of ${title} done`, gives: "return" };
  const targets = errands.map((errand) => lowerErrand(errand, end, inMapRun));
  const inner: State =
    targets.length > 1 ? { type: "choice", title: `errand of ${title}`, targets } : (targets[0] as State);
  return [{ type: "map", mode: "relayErrands", title: `errands of ${title}`, site, inner, next: back }];
}

/** The targets of the Choice are in the order of `relayRoutes`. */
function statesOf(relay: Relay, exit: State, context: RelayContext, hasLegs: boolean): State {
  const { site, stops } = relay;
  const { title, catchers, yieldsTo } = context;
  const op: Op = { kind: "relay", site, relay };
  const hub: ChoiceState = { type: "choice", title: `next in ${title}`, targets: [] };
  const task = (name: string, more: Partial<TaskState>): TaskState => ({
    type: "task",
    title: name,
    ops: [op],
    catchers,
    yieldsTo,
    next: hub,
    ...more,
  });
  // A rescue evaluates maps and tests again, so one of those can bring it down too.
  const lastResort = task(`giving up ${title}`, {});
  const rescue = task(`crash in ${title}`, { rescue: lastResort });
  const tasks = stops.map((step) => task(step ?? title, { step, rescue: step === undefined ? lastResort : rescue }));
  for (const [index, stop] of tasks.entries()) {
    // Skipping the Choice saves a transition, and is safe: a Lambda that has nothing to do passes the relay on.
    const following = stop.step && stageAfter(relay, stop.step);
    stop.next = (following && tasks.slice(index + 1).find(({ step }) => step === following)) || hub;
  }
  const first = tasks[0] as State;
  hub.targets = [exit, ...tasks, ...errandsOf(relay, tasks.length === 1 ? first : hub, context)];
  hub.pause = { type: "wait", title: `pause in ${title}`, next: hub };
  if (!hasLegs) return first;
  const end: State = { type: "succeed", title: `leg of ${title} done`, gives: "nothing" };
  const inner = statesOf(relay, end, { ...context, catchers: [], inMapRun: true }, false);
  const next = task(`after legs of ${title}`, { rescue: lastResort });
  const legs: MapState = { type: "map", mode: "legs", title: `legs of ${title}`, site, inner, next };
  hub.targets = [...hub.targets, legs];
  return first;
}

/** The states of a relay. */
export function lowerRelay(relay: Relay, next: State, context: RelayContext): State {
  return statesOf(relay, next, context, context.yieldsTo === undefined);
}
