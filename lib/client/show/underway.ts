// A stage stores nothing until its call ends, so only the execution's history knows that it has begun.
import { isNamed, walk } from "../../pipeline/node.ts";
import type { Site } from "../../pipeline/site.ts";
import { isExpress } from "../../store/owner.ts";
import type { RunRecord } from "../../store/runs.ts";
import { nestedGraphs, reachable, runsUserCode, type State } from "../../synth/flow.ts";
import type { Plan } from "../../synth/plan.ts";
import { nameStates } from "../../synth/state-names.ts";
import type { Target } from "../deployment.ts";

/** When each state that has not been left began its latest attempt, by name. */
async function openStates({ clients }: Target, executionArn: string): Promise<Map<string, number>> {
  const { historyOf } = await import("../history.ts");
  const open = new Map<string, number>();
  const stateOf = new Map<number | undefined, string | undefined>();
  for (const event of (await historyOf(clients, executionArn)) ?? []) {
    const name = event.stateEnteredEventDetails?.name ?? stateOf.get(event.previousEventId);
    stateOf.set(event.id, name);
    if (name && (event.stateEnteredEventDetails || event.type === "TaskScheduled"))
      open.set(name, Number(event.timestamp));
    if (event.stateExitedEventDetails?.name) open.delete(event.stateExitedEventDetails.name);
  }
  return open;
}

function sitesOf(state: State): Site[] {
  if (state.type === "map") return walk<Site>(state.site).filter(isNamed);
  return state.type === "task" ? state.ops.filter(runsUserCode).map(({ site }) => site) : [];
}

/** The steps that the run's last execution is in, or was in when it ended, each with the time that it got there. */
export async function stepsUnderway(
  target: Target,
  plan: Plan,
  { status, owner }: RunRecord,
): Promise<Map<string, number>> {
  if (status === "SUCCEEDED" || isExpress(owner.arn)) return new Map();
  const open = await openStates(target, owner.arn);
  const names = nameStates(plan.states);
  // An aborted branch never leaves its state, so a state counts only while the one around it does.
  const under = (start: State): [string, number][] =>
    reachable(start).flatMap((state) => {
      const since = open.get(names.get(state) as string);
      if (since === undefined) return [];
      return [
        ...sitesOf(state).map(({ key }): [string, number] => [key, since]),
        ...nestedGraphs(state).flatMap(under),
      ];
    });
  return new Map(under(plan.start));
}
