// What the oracle asks of steps and places, and when two of them are the same.
import type { Item, Place, Step } from "./model.ts";
import { keyOf, type Program, walk } from "./program.ts";

export const isStage = ({ node }: Place) => node.kind === "use";
export const stageOf = ({ stages }: Program, { node }: Place) => (node.kind === "use" ? stages[node.stage] : undefined);
export const listsOf = ({ items }: Place) => items.map(({ list }) => list.id).join();
export const contains = (node: Place["node"], step: Step) => walk(node).some(({ id }) => id === step.node.id);

const isSaga = ({ kind }) => kind === "saga" || kind === "resource";

/** Whether the nearest list around a node has it to itself: no loop or saga lies between them, nor a fan-out with a saga. */
export function isHeldByList(node: Place["node"], step: Step, isHeld = false): boolean {
  if (node.id === step.node.id) return isHeld;
  const takesOver =
    isSaga(node) || ["loop", "paginate"].includes(node.kind) || (node.kind === "all" && walk(node).some(isSaga));
  return node.children.some((child) => isHeldByList(child, step, node.kind === "list" || (isHeld && !takesOver)));
}

export const usesPrevious = ({ root }: Program) => walk(root).some(({ kind }) => kind === "previous");

export const mayBeUndone = ({ isInSaga, isOptional }: Step) => isInSaga && isOptional;

/** A tap is not told its item, so the log cannot say for which of two equal items it ran. */
export const isBlurred = (step: Step) =>
  !isStage(step) && step.items.some(({ among, content }) => among.indexOf(content) !== among.lastIndexOf(content));

function isSameItem(old: Item, now: Item): boolean {
  // Today's key is asked about yesterday's items too.
  if (now.list.hasKey) return keyOf(old.content) === keyOf(now.content) && old.ordinal === 0;
  return old.content === now.content && old.ordinal === now.ordinal;
}

/** Whether two places are for the same item of each list that is around both. */
export const sharesItems = (old: Place, now: Place) =>
  old.items.every((item) => now.items.every((other) => other.list.id !== item.list.id || isSameItem(item, other)));
export const isSamePlace = (old: Place, now: Place) => old.node.id === now.node.id && sharesItems(old, now);
/** A round that has not ended may have got another input. */
export const isSameTap = (old: Place, now: Place) =>
  isSamePlace({ ...old, items: old.items.filter((item) => !now.items.some((other) => isSameRound(item, other))) }, now);
const isSameRound = (old: Item, now: Item) =>
  old.list.kind !== "list" && old.list.id === now.list.id && old.index === now.index;

/** To give a stage its first need is to fix it, and a failure that was dealt with outlasts a fix. */
export const isSameFailure = (old: Step, now: Step) => old.work === (old.need ? now.work : now.work.split(" +")[0]);
