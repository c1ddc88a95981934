// A failed run beside the program that is to resume it. It imports nothing of the product.
import { isDeepStrictEqual } from "node:util";

import {
  contains,
  isBlurred,
  isHeldByList,
  isSameFailure,
  isSamePlace,
  isStage,
  listsOf,
  mayBeUndone,
  stageOf,
} from "./likeness.ts";
import { addressOf, type Place, type Step, type Trace, trace } from "./model.ts";
import { isRejected, type Program, walk } from "./program.ts";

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

export const callsOf = (step: Step, calls: readonly Call[]) => calls.filter(({ address }) => address === step.address);
export const describe = ({ address, work }: Step) => `${address} (${work.trim()})`;

/** Whether a program's own code fails on a step. */
export function rejects(program: Program, step: Step): boolean {
  return step.node.kind === "use" && program.stages[step.node.stage].isPicky && isRejected(step.node.stage, step.input);
}

/** Knows what a failed run did, and what that is in the edited program. */
export class Edit {
  readonly old: Program;
  readonly edited: Program;
  readonly past: Trace;
  readonly pastCalls: readonly Call[];
  readonly finished: Step[];
  readonly handled: Step[];
  /** What had finished in sagas that were undone, and whose failure was then handled. */
  readonly givenUp: Step[];

  constructor(old: Program, past: Trace, calls: readonly Call[], edited: Program) {
    this.old = old;
    this.edited = edited;
    this.past = past;
    this.pastCalls = calls;
    const finished = past.steps.filter((step) => callsOf(step, calls).some(({ hasFinished }) => hasFinished));
    // Beside a failure, a saga may have been cut off before it came to its own.
    this.finished = finished.filter(({ undoneBy, isDormant }) => !undoneBy && !isDormant);
    this.givenUp = finished.filter(
      ({ undoneBy, cleans }) => !cleans && undoneBy?.some(({ handlers }) => handlers.length > 0),
    );
    this.handled = past.steps.filter((step) => step.handlers.length > 0 && callsOf(step, calls).length > 0);
  }

  /** The edited program's steps. A failure that was dealt with stands, unless the log shows a new call. */
  trace(calls: readonly Call[], isRerun = false): Trace {
    const isReopened = ({ node, items }: Place) =>
      walk(node.children[0]).some(({ id, kind }) => {
        const start = addressOf(id, kind === "use" ? items.map(({ index }) => index) : "");
        return calls.some(({ address }) => address.startsWith(start));
      });
    const stands = (step: Step) => {
      const isTwin = this.finished.some(({ work }) => work === step.work);
      // Of two uses with the same work, one that has lost its handler cannot be told from the other.
      const isStillHandled = ({ handlers }: Step) => walk(this.edited.root).some(({ id }) => id === handlers[0]);
      return this.handled.some(
        (old) => isSameFailure(old, step) && (!isTwin || (isSamePlace(old, step) && isStillHandled(old))),
      );
    };
    return trace(this.edited, {
      fails: (step) => rejects(this.edited, step) || (stands(step) && callsOf(step, calls).length === 0),
      keepsDecision: (place) => !(isRerun && isReopened(place)) && this.keepsDecision(place, isReopened(place)),
    });
  }

  keepsDecision(now: Place, isReopened: boolean): boolean {
    const old = this.past.decisions.find((decision) => isSamePlace(decision, now));
    if (!old) return false;
    // A saga that starts again decides again.
    const isRedone = ({ undoneBy = [], handlers }: Step) =>
      undoneBy.some((failure) => failure.handlers.length === 0) && handlers.length > 0;
    if (old.causes.some(isRedone)) return false;
    const [primary, alternative] = now.node.children;
    // Where the model cannot know whether work has been undone, the log says.
    const hasFinished = (step: Step) =>
      isStage(step) && this.finished.includes(step) && (this.isSure(step) || (mayBeUndone(step) && !isReopened));
    // An `orElse` is known by the stages in it. With none of them left, it is another.
    const isKnown = this.past.steps.some(
      (step) => isStage(step) && contains(old.node, step) && contains(now.node, step) && this.inherits(step, step),
    );
    if (isKnown && old.chosen.some((step) => hasFinished(step) && contains(alternative, step))) return true;
    const isUnchanged =
      (isKnown || !walk(old.node).some(({ kind }) => kind === "use")) &&
      isDeepStrictEqual([old.node.children[0], old.input, old.config], [primary, now.input, now.config]) &&
      listsOf(old) === listsOf(now) &&
      old.causes.every((step) => stageOf(this.old, step)?.name === stageOf(this.edited, step)?.name);
    return isUnchanged && old.isComplete && old.causes.every((step) => !step.isOptional && step.attempts === 1);
  }

  /** Gives each old step a new one that is the same work, best rank first. */
  pair(olds: Step[], steps: Step[], rank: (old: Step, now: Step) => number | undefined): Map<Step, Step> {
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
  isSure(old: Step): boolean {
    return (
      !isBlurred(old) &&
      !mayBeUndone(old) &&
      callsOf(old, this.pastCalls).filter((call) => call.hasFinished).length >= old.attempts
    );
  }

  inherits(old: Step, now: Step): boolean {
    const [was, is] = [stageOf(this.old, old), stageOf(this.edited, now)];
    return was?.name === is?.name || was?.name === is?.renamedFrom;
  }

  /** In a list, a step that moves into or out of a saga is refused, and runs again if that is accepted. */
  hasCrossedSaga(old: Step): boolean {
    return contains(this.edited.root, old) && isHeldByList(this.old.root, old) !== isHeldByList(this.edited.root, old);
  }

  isOld(step: Step): boolean {
    return contains(this.old.root, step) && this.inherits(step, step);
  }
}
