// The Maps of a relay, and the Parallel in which a run is watched for a stop or a timeout.

import { touchesSaga } from "../pipeline/undoing.ts";
import { catchersOf } from "./asl-catch.ts";
import {
  type Asl,
  expression,
  input,
  inside,
  kept,
  merged,
  passed,
  type Renderer,
  type Template,
} from "./asl-parts.ts";
import { BRANCH_FAILED, STOPPED, TIMED_OUT, UNDO_FIRST } from "./error-names.ts";
import type { ChoiceState, MapState, State, WatchedState } from "./flow.ts";
import { INLINE_MAP_WIDTH } from "./limits.ts";
import type { Dispatch, RelayData, RunHeader, SavedPosition, StateData } from "./protocol.ts";

const relayField = (field: keyof RelayData): string => inside<RelayData>(input("relay"), field);
const carriedOn = (): Template<StateData> => passed<StateData>("$states.input", "position", "value", "relay");

/** What an errand starts with. */
export function errandInput(): Template<StateData> {
  const dispatch = "$states.context.Map.Item.Value";
  return {
    ...passed<Dispatch>(dispatch, "route", "value"),
    position: expression(`$merge([${input("position")}, ${inside<Dispatch>(dispatch, "position")}])`),
  };
}

/** Runs a relay's errands side by side. A branch that fails ends the others. */
export function renderRelayErrands({ names }: Renderer, { next }: MapState, errand: Asl): Asl {
  const back = { ...carriedOn(), route: expression(relayField("back")), wait: 0 };
  return {
    Type: "Map",
    Items: expression(input("dispatches")),
    ItemSelector: errandInput(),
    MaxConcurrency: INLINE_MAP_WIDTH,
    ItemProcessor: { ProcessorConfig: { Mode: "INLINE" }, ...errand },
    Output: { ...back, returns: expression("$states.result") } satisfies Template<StateData>,
    Catch: [{ ErrorEquals: [BRANCH_FAILED], Output: back, Next: names.get(next as State) }],
  };
}

/** Runs a relay in child executions, one after another. Each takes over from the last through the table. */
export function renderLegs({ names }: Renderer, { next }: MapState, leg: Asl, label: string): Asl {
  const ended = { ...kept("$states.input"), relay: expression(merged<RelayData>(input("relay"), { leg: "'ended'" })) };
  return {
    Type: "Map",
    Label: label,
    Items: expression(input("legs")),
    ItemSelector: { ...kept("$states.input"), relay: expression(merged<RelayData>(input("relay"), { leg: "'new'" })) },
    MaxConcurrency: 1,
    ItemProcessor: { ProcessorConfig: { Mode: "DISTRIBUTED", ExecutionType: "STANDARD" }, ...leg },
    Output: ended,
    // The next state goes on from the last leg that ended well.
    Catch: [{ ErrorEquals: ["States.ALL"], Output: ended, Next: names.get(next as State) }],
  };
}

const RUN = inside<SavedPosition>(input("position"), "run");
const HALTED_BY = inside<RunHeader>(RUN, "haltedBy");

function positionWith(changes: Partial<Record<keyof RunHeader, string>>): string {
  return expression(merged<SavedPosition>(input("position"), { run: merged<RunHeader>(RUN, changes) }));
}

/**
 * After winding down, a run that had failed fails with the same error. One that was halted gets here only if it had
 * succeeded, and one that only had sagas to undo first begins.
 */
export function renderWoundDown({ names }: Renderer, { targets }: ChoiceState): Asl {
  const [failed, succeeded, watched] = targets.map((target) => names.get(target));
  const Condition = expression([STOPPED, TIMED_OUT].map((name) => `${HALTED_BY}.Error = '${name}'`).join(" or "));
  const begin = {
    Condition: expression(`${HALTED_BY}.Error = '${UNDO_FIRST}'`),
    Output: { position: positionWith({ haltedBy: "null", undoesFirst: "false" }), value: expression(input("value")) },
    Next: watched,
  };
  return { Type: "Choice", Choices: [{ Condition, Next: succeeded }, begin], Default: failed };
}

/** Fails with the error that the run was winding down for. */
export const FAIL_AGAIN: Asl = {
  Type: "Fail",
  Error: expression(`${HALTED_BY}.Error`),
  Cause: expression(`${HALTED_BY}.Cause`),
};

/** Runs the job beside the state that watches it. A failure that no Lambda of ours has seen may leave a saga under way too. */
export function renderWatched({ names, plan }: Renderer, { rescue }: WatchedState, branches: readonly Asl[]): Asl {
  const position = positionWith({ haltedBy: "$merge([{'Cause': ''}, $states.errorOutput])" });
  const halted = { position, value: { value: null } };
  return {
    Type: "Parallel",
    Branches: branches,
    Output: expression("$states.result[0].output"),
    Catch: catchersOf(touchesSaga(plan.root) ? ["States.ALL"] : [STOPPED, TIMED_OUT], {
      Output: halted,
      Next: names.get(rescue),
    }),
  };
}
