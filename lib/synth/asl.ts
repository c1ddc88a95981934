// Renders a plan as JSONata-mode ASL. States pass what protocol.ts declares; no expression looks inside the user's data.

import {
  type Asl,
  type Bindings,
  expression,
  input,
  inside,
  kept,
  listed,
  merged,
  passed,
  REDRIVES,
  type Renderer,
  type Template,
} from "./asl-parts.ts";
import { withQueue } from "./asl-queue.ts";
import { catches, renderSupplied, renderTask, variableOf } from "./asl-tasks.ts";
import { type ChoiceState, type MapState, type ParallelState, reachable, type State } from "./flow.ts";
import { checkDefinitionSize, checkPlan, INLINE_MAP_WIDTH } from "./limits.ts";
import type { Plan } from "./plan.ts";
import type { Dispatch, LaneData, Return, SavedPosition, StateData, Wave } from "./protocol.ts";
import { retriersOf } from "./retriers.ts";
import { nameStates } from "./state-names.ts";

/** An Express machine has no history to fill, and no Distributed Map. */
function isRendered({ type }: Renderer, state: State): boolean {
  return type !== "express" || state.type !== "map" || state.mode !== "distributed";
}

function renderChoice(renderer: Renderer, state: ChoiceState): Asl {
  const { names } = renderer;
  const targets = state.targets.filter((target) => isRendered(renderer, target));
  const rules = targets.map((target, index) => ({
    Condition: expression(`${input("route")} = ${index}`),
    // A supplied state gets the bare input, so our own state waits in a variable.
    ...(target.type === "supplied" && {
      Assign: { [variableOf(target)]: kept("$states.input") },
      Output: expression(input("plain")),
    }),
    Next: names.get(target),
  }));
  const pauses = state.pause ? [{ Condition: expression(`${input("wait")} > 0`), Next: names.get(state.pause) }] : [];
  return { Type: "Choice", Choices: [...pauses, ...rules.slice(1)], Default: names.get(targets[0] as State) };
}

function renderParallel(renderer: Renderer, state: ParallelState, valueOnly: boolean): Asl {
  const { site } = state;
  const value =
    site.kind === "retry" ? expression("$states.result[0]") : { of: site.id, parts: expression("$states.result") };
  return {
    Type: "Parallel",
    Branches: state.branches.map((branch) => renderGraph(renderer, branch, true)),
    Output: valueOnly ? value : { ...passed<StateData>("$states.input", "position"), value },
    ...listed("Retry", site.kind === "retry" ? retriersOf(site) : []),
    ...listed("Catch", catches(renderer, state)),
  };
}

function renderErrands(renderer: Renderer, { inner }: MapState): Asl {
  const dispatch = "$states.context.Map.Item.Value";
  const lane = passed<LaneData>("$states.input", "position", "wave", "lane");
  return {
    Type: "Map",
    Items: expression(input("dispatches")),
    ItemSelector: {
      ...lane,
      ...passed<Dispatch>(dispatch, "route", "value"),
      position: expression(`$merge([${input("position")}, ${inside<Dispatch>(dispatch, "position")}])`),
    },
    MaxConcurrency: INLINE_MAP_WIDTH,
    ItemProcessor: { ProcessorConfig: { Mode: "INLINE" }, ...renderGraph(renderer, inner, false) },
    Output: { ...lane, returns: expression("$states.result") } satisfies Template<LaneData>,
  };
}

function renderLanes(renderer: Renderer, { site, mode, inner, next }: MapState): Asl {
  const before: Template<StateData> = { ...kept("$states.input"), asOf: expression(REDRIVES) };
  const distributed = mode === "distributed";
  return {
    Type: "Map",
    ...(distributed && { Label: `list${site.id}` }),
    Items: expression(input("lanes")),
    ItemSelector: {
      ...passed<LaneData>("$states.input", "position", "wave"),
      lane: expression("$states.context.Map.Item.Value"),
    } satisfies Template<LaneData>,
    MaxConcurrency: distributed ? expression(inside<Wave>(input("wave"), "lanes")) : INLINE_MAP_WIDTH,
    ItemProcessor: {
      ProcessorConfig: distributed ? { Mode: "DISTRIBUTED", ExecutionType: "STANDARD" } : { Mode: "INLINE" },
      ...renderGraph(renderer, inner, false),
    },
    Output: { ...before, reports: expression("$states.result") } satisfies Template<StateData>,
    // A Distributed Map hides its child's error. The next state finds it in the store, and fails with it.
    Catch: [
      {
        ErrorEquals: ["States.ALL"],
        Output: { ...before, crash: expression("$states.errorOutput") } satisfies Template<StateData>,
        Next: renderer.names.get(next as State),
      },
    ],
  };
}

/** `valueOnly` marks the end of a branch, which leaves the position out so that the joined result stays small. */
function renderState(renderer: Renderer, state: State, valueOnly: boolean): Asl {
  const passedOn = expression(valueOnly ? input("value") : merged<StateData>("$states.input", { wait: "0" }));
  switch (state.type) {
    case "task":
      return renderTask(renderer, state, valueOnly ? ".value" : "");
    case "choice":
      return renderChoice(renderer, state);
    case "parallel":
      return renderParallel(renderer, state, valueOnly);
    case "map":
      return state.mode === "errands" ? renderErrands(renderer, state) : renderLanes(renderer, state);
    case "supplied":
      return renderSupplied(renderer, state);
    case "wait":
      return { Type: "Wait", Seconds: expression(input("wait")), Output: passedOn };
    case "pass":
      return { Type: "Pass", Output: passedOn };
    case "succeed": {
      const errand = expression(inside<SavedPosition>(input("position"), "errand"));
      const returned: Template<Return> = { value: expression(input("value")), errand };
      return { Type: "Succeed", Output: state.gives === "report" ? expression(input("lane")) : returned };
    }
  }
}

function renderGraph(renderer: Renderer, start: State, isBranch: boolean): Asl {
  const { names } = renderer;
  const states = reachable(start)
    .filter((state) => isRendered(renderer, state))
    .map((state) => {
      const transition = state.next ? { Next: names.get(state.next) } : { End: true };
      const hasTransition = state.type !== "choice" && state.type !== "succeed";
      return [
        names.get(state),
        { ...renderState(renderer, state, isBranch && !state.next), ...(hasTransition && transition) },
      ];
    });
  return { StartAt: names.get(start), States: Object.fromEntries(states) };
}

/** The state machine of a plan. Pure: data in, data out. */
export function synthesize(plan: Plan, bindings: Bindings): Asl {
  checkPlan(plan, bindings.type ?? "standard", bindings.configJson);
  const renderer = { ...bindings, plan, names: nameStates(plan.states) };
  const definition = {
    Comment: `stepline job ${plan.job.name}`,
    QueryLanguage: "JSONata",
    ...withQueue(renderer, renderGraph(renderer, plan.start, false)),
  };
  checkDefinitionSize(plan, definition);
  return definition;
}
