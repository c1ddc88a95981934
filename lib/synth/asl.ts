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
import { withLine, withQueue } from "./asl-queue.ts";
import {
  errandInput,
  FAIL_AGAIN,
  renderLegs,
  renderRelayErrands,
  renderWatched,
  renderWoundDown,
} from "./asl-relay.ts";
import { catches, renderSupplied, renderTask, variableOf } from "./asl-tasks.ts";
import { TIMED_OUT } from "./error-names.ts";
import { type ChoiceState, isDistributed, type MapState, type ParallelState, reachable, type State } from "./flow.ts";
import { checkDefinitionSize, checkPlan, INLINE_MAP_WIDTH } from "./limits.ts";
import type { Plan } from "./plan.ts";
import type { LaneData, Return, SavedPosition, StateData, Wave } from "./protocol.ts";
import { retriersOf, wholeSeconds } from "./retriers.ts";
import { namer, nameStates } from "./state-names.ts";

/** An Express machine has no history to fill, and no Distributed Map. */
function isRendered({ type }: Renderer, state: State): boolean {
  return type !== "express" || !isDistributed(state);
}

function renderChoice(renderer: Renderer, state: ChoiceState): Asl {
  const { names } = renderer;
  const targets = state.targets.filter((target) => isRendered(renderer, target));
  const rules = targets.map((target, index) => ({
    Condition: expression(`${input("route")} = ${index}`),
    // A supplied state gets the bare input, so our own state waits in a variable.
    ...(target.type === "supplied" && {
      Assign: { [variableOf(renderer, target)]: kept("$states.input") },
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
  const lane = passed<LaneData>("$states.input", "position", "wave", "lane");
  return {
    Type: "Map",
    Items: expression(input("dispatches")),
    ItemSelector: { ...lane, ...errandInput() },
    MaxConcurrency: INLINE_MAP_WIDTH,
    ItemProcessor: { ProcessorConfig: { Mode: "INLINE" }, ...renderGraph(renderer, inner, false) },
    Output: { ...lane, returns: expression("$states.result") } satisfies Template<LaneData>,
  };
}

/** No two Distributed Maps may share a label, and the machine's role finds their children by its first word. */
function labelOf({ plan }: Renderer, state: MapState): string {
  const nth = plan.states
    .filter((other) => isDistributed(other) && (other as MapState).site === state.site)
    .indexOf(state);
  return `list${state.site.id}${nth > 0 ? `x${nth}` : ""}`;
}

function renderMap(renderer: Renderer, state: MapState): Asl {
  if (state.mode === "errands") return renderErrands(renderer, state);
  if (state.mode === "inline" || state.mode === "distributed") return renderLanes(renderer, state);
  const inner = renderGraph(renderer, state.inner, false);
  return state.mode === "legs"
    ? renderLegs(renderer, state, inner, labelOf(renderer, state))
    : renderRelayErrands(renderer, state, inner);
}

function renderLanes(renderer: Renderer, state: MapState): Asl {
  const { mode, inner, next } = state;
  const before: Template<StateData> = { ...kept("$states.input"), asOf: expression(REDRIVES) };
  const distributed = mode === "distributed";
  return {
    Type: "Map",
    ...(distributed && { Label: labelOf(renderer, state) }),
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
      return state.afterWindDown ? renderWoundDown(renderer, state) : renderChoice(renderer, state);
    case "parallel":
      return renderParallel(renderer, state, valueOnly);
    case "map":
      return renderMap(renderer, state);
    case "watched":
      return renderWatched(
        renderer,
        state,
        state.branches.map((branch) => renderGraph(renderer, branch, false)),
      );
    case "failAgain":
      return FAIL_AGAIN;
    case "timedOut":
      return { Type: "Fail", Error: TIMED_OUT };
    case "supplied":
      return renderSupplied(renderer, state);
    case "wait":
      return { Type: "Wait", Seconds: expression(input("wait")), Output: passedOn };
    case "pass":
      return { Type: "Pass", Output: passedOn };
    case "succeed": {
      const errand = expression(inside<SavedPosition>(input("position"), "errand"));
      const returned: Template<Return> = { value: expression(input("value")), errand };
      return {
        Type: "Succeed",
        Output: { report: expression(input("lane")), return: returned, nothing: {} }[state.gives],
      };
    }
  }
}

function renderGraph(renderer: Renderer, start: State, isBranch: boolean): Asl {
  const { names } = renderer;
  const members = reachable(start, (state) => isRendered(renderer, state));
  const states = members.map((state) => {
    const transition = state.next ? { Next: names.get(state.next) } : { End: true };
    const hasTransition = !["choice", "succeed", "timedOut", "failAgain"].includes(state.type);
    return [
      names.get(state),
      { ...renderState(renderer, state, isBranch && !state.next), ...(hasTransition && transition) },
    ];
  });
  return { StartAt: names.get(start), States: withLine(renderer, members, Object.fromEntries(states)) };
}

/** The state machine of a plan. Pure: data in, data out. */
export function synthesize(plan: Plan, bindings: Bindings): Asl {
  checkPlan(plan, bindings.type ?? "standard", bindings.configJson);
  const newName = namer();
  const renderer = { ...bindings, plan, names: nameStates(plan.states, newName), newName };
  const definition = {
    Comment: `stepline job ${plan.job.name}`,
    QueryLanguage: "JSONata",
    ...(plan.job.timeoutMs && !plan.watched && { TimeoutSeconds: wholeSeconds(plan.job.timeoutMs) }),
    ...withQueue(renderer, renderGraph(renderer, plan.start, false)),
  };
  checkDefinitionSize(plan, definition);
  return definition;
}
