// Judges a resume by its log of calls, against the rules in docs/resuming.md. It imports nothing of the product.
import { isDeepStrictEqual } from "node:util";
import {
  contains,
  isBlurred,
  isHeldByList,
  isSameFailure,
  isSamePlace,
  isSameTap,
  isStage,
  listsOf,
  mayBeUndone,
  sharesItems,
  stageOf,
  usesPrevious,
} from "./likeness.ts";
import { addressOf, type Place, type Seal, type Step, type Trace, trace } from "./model.ts";
import { isRejected, keyOf, PREVIOUS, type Program, walk } from "./program.ts";

/** A call of a stage, callback or tap. The log has them in the order in which they began. */
export interface Call {
  readonly address: string;
  readonly input: string;
  readonly config?: number;
  readonly key?: string;
  hasFinished: boolean;
}

/** An execution that went ahead. `output` is missing if it failed. */
export interface Execution {
  readonly calls: readonly Call[];
  readonly output?: string;
}

const callsOf = (step: Step, calls: readonly Call[]) => calls.filter(({ address }) => address === step.address);
const describe = ({ address, work }: Step) => `${address} (${work.trim()})`;

/** Whether a program's own code fails on a step. */
export function rejects(program: Program, step: Step): boolean {
  return step.node.kind === "use" && program.stages[step.node.stage].isPicky && isRejected(step.node.stage, step.input);
}

/** Knows what a failed run did, and what the edited program may do with it. */
export class Oracle {
  readonly #old: Program;
  readonly #new: Program;
  readonly #past: Trace;
  readonly #pastCalls: readonly Call[];
  readonly #finished: Step[];
  readonly #handled: Step[];
  /** What had finished in sagas that were undone, and whose failure was then handled. */
  readonly #givenUp: Step[];

  constructor(old: Program, past: Trace, calls: readonly Call[], edited: Program) {
    this.#old = old;
    this.#new = edited;
    this.#past = past;
    this.#pastCalls = calls;
    const finished = past.steps.filter((step) => callsOf(step, calls).some(({ hasFinished }) => hasFinished));
    // Beside a failure, a saga may have been cut off before it came to its own.
    this.#finished = finished.filter(({ undoneBy, isDormant }) => !undoneBy && !isDormant);
    this.#givenUp = finished.filter(
      ({ undoneBy, cleans }) => !cleans && undoneBy?.some(({ handlers }) => handlers.length > 0),
    );
    this.#handled = past.steps.filter((step) => step.handlers.length > 0 && callsOf(step, calls).length > 0);
  }

  /** Whether the edits leave all finished work as it was, apart from items that were dropped. */
  mustGoOn(): boolean {
    const { steps, seals, decisions } = this.#trace([]);
    const done = [...this.#finished, ...this.#handled, ...this.#givenUp];
    const heirs = this.#pair(done, steps, (old, now) => (isSamePlace(old, now) ? 0 : undefined));
    const settled = new Set(
      [...heirs].filter(([old]) => old.fails || this.#givenUp.includes(old) || this.#isSure(old)).map(([, now]) => now),
    );
    const isPending = (step: Step) =>
      isStage(step) &&
      !step.isDormant &&
      !(step.cleans && step.undoneBy) &&
      !settled.has(step) &&
      !(step.isBarred && this.#isOld(step));
    const holds = (old: Seal) =>
      seals.some(
        (now) =>
          isSamePlace(old, now) &&
          now.outcome === old.outcome &&
          listsOf(old) === listsOf(now) &&
          ![...now.after, ...now.steps].some(isPending),
      );
    if (!this.#past.seals.every(holds)) return false;
    // A round that has not ended is unfinished work even if it has no stage, and so is a `previous` that was not taken.
    const isBare = (now: Seal) => !now.steps.some((step) => isStage(step) && !step.cleans);
    if (seals.some((now) => isBare(now) && !this.#past.seals.some((old) => isSamePlace(old, now)))) return false;
    if (done.some((old) => this.#hasCrossedSaga(old))) return false;
    // A handler gets the input too, so what it gave is known to hold only for that.
    const hasOtherInput = (old: Place) => decisions.some((now) => isSamePlace(old, now) && now.input !== old.input);
    if (this.#past.decisions.some((old) => old.node.kind === "onFailure" && hasOtherInput(old))) return false;
    if (usesPrevious(this.#new) && !this.#finished.some(({ need }) => need === PREVIOUS)) return false;
    return done.every((old) => {
      const now = heirs.get(old);
      if (!now) return this.#wasDropped(old, steps, isPending) && !this.#mayHaveHeir(old, steps);
      // Without its saga, work that was undone would be taken to stand.
      if (old.undoneBy && !now.undoneBy) return false;
      if (old.handlers.some((id, index) => now.handlers[index] !== id)) return false;
      return this.#inherits(old, now) && listsOf(old) === listsOf(now) && !now.after.some(isPending);
    });
  }

  /** What is wrong with a resume that went ahead unasked. */
  *faultsOf(resumed: Execution): Generator<string> {
    const { calls } = resumed;
    const now = this.#trace(calls);
    yield* faultsOfExecution(now, resumed);
    const isCalled = (step: Step) => callsOf(step, calls).length > 0;
    const rank = (old: Step, step: Step) =>
      (isCalled(step) && step.attempts === 1 ? 4 : step.isOptional ? 2 : 0) + (isSamePlace(old, step) ? 0 : 1);
    const heirs = this.#pair(this.#finished, now.steps, rank);
    const reused = new Set<Step>();
    for (const [old, step] of heirs) {
      if (!isCalled(step) && this.#inherits(old, step)) reused.add(step);
      if (isCalled(step) && this.#isSure(old) && step.attempts === 1) yield `repeated: ${describe(step)}`;
    }
    const standing = now.steps.filter(
      (step) => step.fails && !isCalled(step) && this.#handled.some((old) => isSameFailure(old, step)),
    );
    for (const step of now.steps) {
      const early = reused.has(step) && isStage(step) && step.after.find((one) => isStage(one) && isCalled(one));
      if (early) yield `out of order: ${describe(early)} ran after ${describe(step)}`;
      if (isCalled(step) || reused.has(step) || step.isOptional || isBlurred(step)) continue;
      if (standing.includes(step) || step.undoneBy?.some((failure) => standing.includes(failure))) continue;
      // A tap only observes: one that is new before finished work, or has seen another value, may be left out.
      const isPassed = [...reused, ...standing].some(({ after }) => after.includes(step));
      const isSealed = now.seals.some(
        (seal) =>
          [...seal.after, ...seal.steps].includes(step) && this.#past.seals.some((old) => isSamePlace(old, seal)),
      );
      if (!isStage(step) && (isPassed || isSealed || this.#finished.some((old) => isSameTap(old, step)))) continue;
      yield `never done: ${describe(step)}`;
    }
    const lost = this.#finished.filter((old) => isStage(old) && this.#isSure(old) && !heirs.has(old));
    for (const old of lost) yield* this.#reasonsToRefuse(old, now, now.steps.filter(isStage).filter(isCalled));
    yield* this.#faultsOfKeys(now, calls, false);
  }

  /** What is wrong with a resume that ran work again, by `from`. */
  *faultsOfRerun(resumed: Execution): Generator<string> {
    const now = this.#trace(resumed.calls, true);
    yield* faultsOfExecution(now, resumed);
    yield* this.#faultsOfKeys(now, resumed.calls, true);
  }

  /** What is wrong with a resume that went past its problems, by `accept`. Its values may be the old code's. */
  *faultsOfAcceptance({ calls, output }: Execution): Generator<string> {
    if (output === undefined && calls.every(({ hasFinished }) => hasFinished)) yield "failed, though no call did";
    if (calls.some(({ hasFinished }) => !hasFinished)) return;
    for (const old of this.#finished.filter((step) => isStage(step) && this.#isSure(step))) {
      const [{ key }] = callsOf(old, this.#pastCalls);
      if (calls.some((call) => call.key === key) && !this.#hasCrossedSaga(old)) yield `repeated: ${describe(old)}`;
    }
  }

  /** The edited program's steps. A failure that was dealt with stands, unless the log shows a new call. */
  #trace(calls: readonly Call[], isRerun = false): Trace {
    const isReopened = ({ node, items }: Place) =>
      walk(node.children[0]).some(({ id, kind }) => {
        const start = addressOf(id, kind === "use" ? items.map(({ index }) => index) : "");
        return calls.some(({ address }) => address.startsWith(start));
      });
    const stands = (step: Step) => {
      const isTwin = this.#finished.some(({ work }) => work === step.work);
      // Of two uses with the same work, one that has lost its handler cannot be told from the other.
      const isStillHandled = ({ handlers }: Step) => walk(this.#new.root).some(({ id }) => id === handlers[0]);
      return this.#handled.some(
        (old) => isSameFailure(old, step) && (!isTwin || (isSamePlace(old, step) && isStillHandled(old))),
      );
    };
    return trace(this.#new, {
      fails: (step) => rejects(this.#new, step) || (stands(step) && callsOf(step, calls).length === 0),
      keepsDecision: (place) => !(isRerun && isReopened(place)) && this.#keepsDecision(place, isReopened(place)),
    });
  }

  #keepsDecision(now: Place, isReopened: boolean): boolean {
    const old = this.#past.decisions.find((decision) => isSamePlace(decision, now));
    if (!old) return false;
    // A saga that starts again decides again.
    const isRedone = ({ undoneBy = [], handlers }: Step) =>
      undoneBy.some((failure) => failure.handlers.length === 0) && handlers.length > 0;
    if (old.causes.some(isRedone)) return false;
    const [primary, alternative] = now.node.children;
    // Where the model cannot know whether work has been undone, the log says.
    const hasFinished = (step: Step) =>
      isStage(step) && this.#finished.includes(step) && (this.#isSure(step) || (mayBeUndone(step) && !isReopened));
    // An `orElse` is known by the stages in it. With none of them left, it is another.
    const isKnown = this.#past.steps.some(
      (step) => isStage(step) && contains(old.node, step) && contains(now.node, step) && this.#inherits(step, step),
    );
    if (isKnown && old.chosen.some((step) => hasFinished(step) && contains(alternative, step))) return true;
    const isUnchanged =
      (isKnown || !walk(old.node).some(({ kind }) => kind === "use")) &&
      isDeepStrictEqual([old.node.children[0], old.input, old.config], [primary, now.input, now.config]) &&
      listsOf(old) === listsOf(now) &&
      old.causes.every((step) => stageOf(this.#old, step)?.name === stageOf(this.#new, step)?.name);
    return isUnchanged && old.isComplete && old.causes.every((step) => !step.isOptional && step.attempts === 1);
  }

  /** Gives each old step a new one that is the same work, best rank first. */
  #pair(olds: Step[], steps: Step[], rank: (old: Step, now: Step) => number | undefined): Map<Step, Step> {
    const pairs = olds
      .flatMap((old) => steps.filter(({ work }) => work === old.work).map((now) => ({ old, now, by: rank(old, now) })))
      .filter(({ by }) => by !== undefined);
    const heirs = new Map<Step, Step>();
    for (const { old, now } of pairs.sort((a, b) => a.by - b.by)) {
      if (!heirs.has(old) && ![...heirs.values()].includes(now)) heirs.set(old, now);
    }
    return heirs;
  }

  /** Whether a step finished in the last attempt of each `withRetry`, the only one that counts. */
  #isSure(old: Step): boolean {
    return (
      !isBlurred(old) &&
      !mayBeUndone(old) &&
      callsOf(old, this.#pastCalls).filter((call) => call.hasFinished).length >= old.attempts
    );
  }

  #inherits(old: Step, now: Step): boolean {
    const [was, is] = [stageOf(this.#old, old), stageOf(this.#new, now)];
    return was?.name === is?.name || was?.name === is?.renamedFrom;
  }

  /** In a list, a step that moves into or out of a saga is refused, and runs again if that is accepted. */
  #hasCrossedSaga(old: Step): boolean {
    return contains(this.#new.root, old) && isHeldByList(this.#old.root, old) !== isHeldByList(this.#new.root, old);
  }

  #isOld(step: Step): boolean {
    return contains(this.#old.root, step) && this.#inherits(step, step);
  }

  /** Whether a step's stage is gone, and a new one has come that might get its input. */
  #mayHaveHeir(old: Step, steps: Step[]): boolean {
    return isStage(old) && !this.#isOld(old) && steps.some((step) => isStage(step) && !this.#isOld(step));
  }

  /** Whether a step's item has left its list, with no unknown item that could be it. */
  #wasDropped(old: Step, steps: Step[], isPending: (step: Step) => boolean): boolean {
    return old.items.some((item, depth) => {
      const outer = { ...old, items: old.items.slice(0, depth) };
      const now = steps.find((step) => step.items[depth]?.list.id === item.list.id && sharesItems(outer, step));
      if (!now || !contains(now.items[depth].list, old)) return false;
      const { among, list } = now.items[depth];
      // Without the item, what handled its failure outside the list would not be called.
      if (old.handlers.some((id) => !walk(item.list).some((node) => node.id === id))) return false;
      // Behind unfinished work, nobody can know yet what the list will hold.
      if (now.after.some((step) => isPending(step) && !contains(list, step))) return false;
      if (list.hasKey && item.list.hasKey) return !among.map(keyOf).includes(keyOf(item.content));
      const left = among.filter((content) => content === item.content).length;
      return left <= item.ordinal && among.every((content) => item.among.includes(content));
    });
  }

  /** The rows of the table that refuse, for finished work that the edited program has no place for. */
  *#reasonsToRefuse(old: Step, now: Trace, called: Step[]): Generator<string> {
    const isRemoved = !contains(this.#new.root, old) || !this.#inherits(old, old);
    for (const step of called) {
      const isSameUse = step.node.id === old.node.id && this.#inherits(old, step);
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
        this.#past.steps.some(
          (other) => other.fails && this.#inherits(other, step) && listsOf(other) === listsOf(step),
        );
      if (!sharesItems(old, step) || hasOtherKey || (isSameUse && isOtherUse)) continue;
      if (isSameUse && (step.config === old.config || step.input === old.input)) yield `input changed: ${pair}`;
      if (isRemoved && !this.#isOld(step) && step.input === old.input) yield `replaced: ${pair}`;
    }
    for (const { branch, chosen, ...place } of this.#past.decisions) {
      if (branch === undefined || !chosen.includes(old) || isRemoved) continue;
      const other = now.decisions.find((decision) => isSamePlace(place, decision) && decision.branch !== branch);
      if (other?.chosen.every((step) => !step.isOptional) && !now.failures) yield `passed by: ${describe(old)}`;
    }
  }

  *#faultsOfKeys(now: Trace, calls: readonly Call[], isRerun: boolean): Generator<string> {
    const keyed = (steps: Step[], log: readonly Call[]) =>
      steps.filter(isStage).flatMap((step) => callsOf(step, log).map(({ key }) => ({ step, key })));
    const fresh = keyed(now.steps, calls);
    const earlier = keyed(this.#past.steps, this.#pastCalls);
    for (const { step, key } of fresh) {
      // Each attempt of a saga has keys of its own.
      const isRedone = step.isInSaga && step.attempts > 1;
      if (fresh.some((other) => (other.step === step ? other.key !== key && !isRedone : other.key === key)))
        yield `key shared: ${describe(step)}`;
      for (const { step: old, key: oldKey } of earlier) {
        const isSameUse = this.#inherits(old, step) && old.config === step.config;
        const isSameWork = isSameUse && old.work === step.work;
        const pair = `${describe(old)} to ${describe(step)}`;
        if (oldKey === key) {
          const isOver = old.undoneBy
            ? !old.isOptional && !old.isUnacquired
            : this.#finished.includes(old) && this.#isSure(old) && step.attempts === 1;
          const hasHeir = now.steps.some((other) => other.work === old.work && isSamePlace(old, other));
          const isCorrected = isSameUse && sharesItems(old, step) && !hasHeir;
          if (isOver || !(isSameWork || isCorrected)) yield `key passed: from ${pair}`;
        } else if (!isRerun && isSameWork && isSamePlace(old, step) && listsOf(old) === listsOf(step)) {
          const isAlone = now.steps.filter(({ work }) => work === old.work).length === 1;
          const hadTwin = this.#past.steps.some((other) => other !== old && other.work === old.work);
          const isRekeyed = old.items.some(({ list }, depth) => list.hasKey !== step.items[depth].list.hasKey);
          const isNewWork = old.undoneBy || mayBeUndone(old) || isRedone;
          if (isAlone && !hadTwin && !isRekeyed && !isNewWork) yield `key changed: from ${pair}`;
        }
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
