import type { Acceptance, ProblemReason } from "../store/runs.ts";

const EDITS: Readonly<Record<ProblemReason, string>> = {
  input: "it had finished on another input",
  items: "finished items were gone and new ones had come",
  order: "it came before finished work",
  removed: "it took the place of a finished stage",
  moved: "it had moved into or out of a list, loop, saga or alternative",
  config: "it had finished with another config",
  route: "the run took another branch after it had run",
  handled: "a failure of it had been dealt with",
  error: "a step before it failed",
  undo: "what undoes or releases it had changed",
  tap: "it could not be told from a finished tap",
};

/** A problem that a resume went past, as a sentence. */
export function describeAcceptance({ execution, step, reason }: Acceptance): string {
  return `Execution ${execution} accepted "${step}", although ${EDITS[reason]}.`;
}
