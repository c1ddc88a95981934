import { type Call, callsOf, describe, type Edit, type Execution } from "./edit.ts";
import {
  contains,
  isBlurred,
  isSameFailure,
  isSamePlace,
  isSameTap,
  isStage,
  listsOf,
  mayBeUndone,
  sharesItems,
} from "./likeness.ts";
import type { Step, Trace } from "./model.ts";
import { keyOf } from "./program.ts";

/** What is wrong with a resume that went ahead unasked. */
export function* faultsOfResume(edit: Edit, resumed: Execution): Generator<string> {
  const { calls } = resumed;
  const now = edit.trace(calls);
  yield* faultsOfExecution(now, resumed);
  const isCalled = (step: Step) => callsOf(step, calls).length > 0;
  const rank = (old: Step, step: Step) =>
    (isCalled(step) && step.attempts === 1 ? 4 : step.isOptional ? 2 : 0) + (isSamePlace(old, step) ? 0 : 1);
  const heirs = edit.pair(edit.finished, now.steps, rank);
  const reused = new Set<Step>();
  for (const [old, step] of heirs) {
    if (!isCalled(step) && edit.inherits(old, step)) reused.add(step);
    if (isCalled(step) && edit.isSure(old) && step.attempts === 1) yield `repeated: ${describe(step)}`;
  }
  const standing = now.steps.filter(
    (step) => step.fails && !isCalled(step) && edit.handled.some((old) => isSameFailure(old, step)),
  );
  for (const step of now.steps) {
    const early = reused.has(step) && isStage(step) && step.after.find((one) => isStage(one) && isCalled(one));
    if (early) yield `out of order: ${describe(early)} ran after ${describe(step)}`;
    if (isCalled(step) || reused.has(step) || step.isOptional || isBlurred(step)) continue;
    if (standing.includes(step) || step.undoneBy?.some((failure) => standing.includes(failure))) continue;
    // A tap only observes: one that is new before finished work, or has seen another value, may be left out.
    const isPassed = [...reused, ...standing].some(({ after }) => after.includes(step));
    const isSealed = now.seals.some(
      (seal) => [...seal.after, ...seal.steps].includes(step) && edit.past.seals.some((old) => isSamePlace(old, seal)),
    );
    if (!isStage(step) && (isPassed || isSealed || edit.finished.some((old) => isSameTap(old, step)))) continue;
    yield `never done: ${describe(step)}`;
  }
  const lost = edit.finished.filter((old) => isStage(old) && edit.isSure(old) && !heirs.has(old));
  for (const old of lost) yield* reasonsToRefuse(edit, old, now, now.steps.filter(isStage).filter(isCalled));
  yield* faultsOfKeys(edit, now, calls, false);
}

/** What is wrong with a resume that ran work again, by `from`. */
export function* faultsOfRerun(edit: Edit, resumed: Execution): Generator<string> {
  const now = edit.trace(resumed.calls, true);
  yield* faultsOfExecution(now, resumed);
  yield* faultsOfKeys(edit, now, resumed.calls, true);
}

/** What is wrong with a resume that went past its problems, by `accept`. Its values may be the old code's. */
export function* faultsOfAcceptance(edit: Edit, { calls, output }: Execution): Generator<string> {
  if (output === undefined && calls.every(({ hasFinished }) => hasFinished)) yield "failed, though no call did";
  if (calls.some(({ hasFinished }) => !hasFinished)) return;
  for (const old of edit.finished.filter((step) => isStage(step) && edit.isSure(step))) {
    const [{ key }] = callsOf(old, edit.pastCalls);
    if (calls.some((call) => call.key === key) && !edit.hasCrossedSaga(old)) yield `repeated: ${describe(old)}`;
  }
}

/** The rows of the table that refuse, for finished work that the edited program has no place for. */
function* reasonsToRefuse(edit: Edit, old: Step, now: Trace, called: Step[]): Generator<string> {
  const isRemoved = !contains(edit.edited.root, old) || !edit.inherits(old, old);
  for (const step of called) {
    const isSameUse = step.node.id === old.node.id && edit.inherits(old, step);
    const wasSwapped = old.items.some((item, depth) => {
      const other = step.items[depth];
      if (other?.list.id !== item.list.id || other.list.hasKey || item.list.hasKey) return false;
      if (item.list.kind !== "list" && other.index !== item.index) return false;
      const isAmongSame = sharesItems({ ...old, items: old.items.slice(0, depth) }, step);
      return isAmongSame && !other.among.includes(item.content) && !item.among.includes(other.content);
    });
    const pair = `${describe(old)} had finished, and ${describe(step)} ran`;
    if (isSameUse && step.config === old.config && wasSwapped) yield `items swapped: ${pair}`;
    // A list has no name. One with a key in place of another is the same code as one whose items have been replaced.
    const hasOtherKey = old.items.some((item, depth) => {
      const other = step.items[depth];
      return other?.list.hasKey && other.list.id !== item.list.id && keyOf(other.content) !== keyOf(item.content);
    });
    // Taking a use out of its list reads as its removal, if the stage had an unfinished use where it now is.
    const isOtherUse =
      listsOf(old) !== listsOf(step) &&
      edit.past.steps.some((other) => other.fails && edit.inherits(other, step) && listsOf(other) === listsOf(step));
    if (!sharesItems(old, step) || hasOtherKey || (isSameUse && isOtherUse)) continue;
    if (isSameUse && (step.config === old.config || step.input === old.input)) yield `input changed: ${pair}`;
    if (isRemoved && !edit.isOld(step) && step.input === old.input) yield `replaced: ${pair}`;
  }
  for (const { branch, chosen, ...place } of edit.past.decisions) {
    if (branch === undefined || !chosen.includes(old) || isRemoved) continue;
    const other = now.decisions.find((decision) => isSamePlace(place, decision) && decision.branch !== branch);
    if (other?.chosen.every((step) => !step.isOptional) && !now.failures) yield `passed by: ${describe(old)}`;
  }
}

function* faultsOfKeys(edit: Edit, now: Trace, calls: readonly Call[], isRerun: boolean): Generator<string> {
  const keyed = (steps: Step[], log: readonly Call[]) =>
    steps.filter(isStage).flatMap((step) => callsOf(step, log).map(({ key }) => ({ step, key })));
  const fresh = keyed(now.steps, calls);
  const earlier = keyed(edit.past.steps, edit.pastCalls);
  for (const { step, key } of fresh) {
    // Each attempt of a saga has keys of its own.
    const isRedone = step.isInSaga && step.attempts > 1;
    if (fresh.some((other) => (other.step === step ? other.key !== key && !isRedone : other.key === key)))
      yield `key shared: ${describe(step)}`;
    for (const { step: old, key: oldKey } of earlier) {
      const isSameUse = edit.inherits(old, step) && old.config === step.config;
      const isSameWork = isSameUse && old.work === step.work;
      const pair = `${describe(old)} to ${describe(step)}`;
      if (oldKey === key) {
        const isOver = old.undoneBy
          ? !old.isOptional && !old.isUnacquired
          : edit.finished.includes(old) && edit.isSure(old) && step.attempts === 1;
        const hasHeir = now.steps.some((other) => other.work === old.work && isSamePlace(old, other));
        const isCorrected = isSameUse && sharesItems(old, step) && !hasHeir;
        if (isOver || !(isSameWork || isCorrected)) yield `key passed: from ${pair}`;
      } else if (!isRerun && isSameWork && isSamePlace(old, step) && listsOf(old) === listsOf(step)) {
        const isAlone = now.steps.filter(({ work }) => work === old.work).length === 1;
        const hadTwin = edit.past.steps.some((other) => other !== old && other.work === old.work);
        const isRekeyed = old.items.some(({ list }, depth) => list.hasKey !== step.items[depth].list.hasKey);
        const isNewWork = old.undoneBy || mayBeUndone(old) || isRedone;
        if (isAlone && !hadTwin && !isRekeyed && !isNewWork) yield `key changed: from ${pair}`;
      }
    }
  }
}

/** How an execution departs from the program: in its outcome, or by calls that the program does not make. */
export function* faultsOfExecution({ steps, value }: Trace, { calls, output }: Execution): Generator<string> {
  if (output !== value) yield `wrong result: ${output ?? "a failure"} instead of ${value ?? "a failure"}`;
  if (output === undefined && calls.every(({ hasFinished }) => hasFinished)) yield "failed, though no call did";
  for (const [position, call] of calls.entries()) {
    const step = steps.find(({ address }) => address === call.address);
    if (step?.input !== call.input || step.config !== call.config) yield `stray call: ${call.address} on ${call.input}`;
    else if (isBlurred(step)) continue;
    // Only the first attempt of a `withRetry` around a decision is bound by it.
    else if (step.isBarred && callsOf(step, calls).length >= step.attempts)
      yield `decision dropped: ${describe(step)} ran`;
    else if (callsOf(step, calls).length > step.attempts) yield `called twice: ${describe(step)}`;
    else if (step.attempts === 1) {
      const later = calls.slice(position);
      const late = step.after.find((one) => !one.isOptional && !isBlurred(one) && callsOf(one, later).length > 0);
      if (late) yield `out of order: ${describe(late)} ran after ${describe(step)}`;
    }
  }
}
