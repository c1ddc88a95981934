// Which item or round a request means when it leaves some indices open.
import { Refusal } from "../refusal.ts";
import type { StepFacts } from "../show/facts.ts";
import { failedItems, inListOrder } from "../show/listed.ts";
import { describeIndices, hasIndices, type Indices } from "../units.ts";

type Item = readonly number[];

/** What there is to choose from besides the step's own failures. */
export interface Choices {
  /** The items that the step has a call for, among those that were asked for. */
  readonly called: readonly Item[];
  /** The indices of what failed the run. */
  readonly failed: Item | undefined;
}

/** The last round that a step was called in, if only loops are around it. */
function latestRound({ units }: StepFacts, called: readonly Item[]): Item | undefined {
  return units.includes("item") ? undefined : called.at(-1);
}

/** The only call of a step, or that of an undo step for the item that failed the run. */
function tellingCall({ undoing, list }: StepFacts, { called, failed }: Choices): Item | undefined {
  if (called.length === 1 && !list?.instances.some(({ plain }) => plain.length > 0)) return called[0];
  return undoing && failed && called.find((item) => item.join() === failed.join());
}

function completed(facts: StepFacts, given: Indices, choices: Choices): Indices {
  const likely = [
    facts.blamed?.item,
    ...failedItems(facts).map(({ item }) => item),
    latestRound(facts, choices.called),
    tellingCall(facts, choices),
  ];
  const found = likely.find((item) => item && hasIndices(item, given));
  // An item that has not failed is looked for in the round that has.
  return found ?? given.map((index, depth) => index ?? (facts.units[depth] === "round" ? likely[0]?.[depth] : index));
}

/** All the indices of a step, or a refusal that names some which it has. */
export function indicesFor(facts: StepFacts, given: Indices, choices: Choices): Item {
  const { kind, name, blamed, units, lists } = facts;
  const depth = lists.length;
  const indices = given.length < depth || given.includes(undefined) ? completed(facts, given, choices) : given;
  if (kind === "inline" && blamed?.item && !hasIndices(blamed.item, indices)) {
    const failed = describeIndices(blamed.item, units);
    throw new Refusal("InvalidInput", `"${name}" stores nothing, so only where it failed can be shown: ${failed}.`);
  }
  const isIndex = (index: number | undefined): index is number => Number.isInteger(index) && (index as number) >= 0;
  if (indices.length === depth && indices.every(isIndex)) return indices;
  if (depth === 0) throw new Refusal("InvalidInput", `"${name}" is not in a list, so it has no items.`);
  const [example = lists.map((_, at) => (isIndex(given[at]) ? given[at] : 0))] = choices.called.toSorted(inListOrder);
  const scopes = depth === 1 ? "a list or loop" : `${depth} lists or loops`;
  throw new Refusal(
    "InvalidInput",
    `"${name}" is in ${scopes}. Say which item or round, such as ${describeIndices(example, units)}.`,
  );
}
