// What a refusal says. Each function describes one way in which an edit does not fit finished work.

import { FatalError } from "../pipeline/errors.ts";
import { isNamed } from "../pipeline/kinds.ts";
import { walk } from "../pipeline/node.ts";
import type { Site } from "../pipeline/site.ts";
import type { ResumeProblem } from "../store/runs.ts";
import type { Succession } from "./successions.ts";

/** The first stage, callback or task in a step. */
function nameIn(site: Site): string | undefined {
  return walk(site).find(isNamed)?.name;
}

/** What `--accept` calls a step. */
export function handleOf(site: Site): string {
  return nameIn(site) ?? site.key;
}

/** What has become of an undo or release: it is gone, has got another config, or one stage has replaced another. */
export type UndoChange = "gone" | "config" | { readonly was: string; readonly is: string };

function describeUndoChange(name: string, change: UndoChange): string {
  if (change === "gone") return "is gone from it. If this is accepted, that does not run.";
  if (change === "config") return "has got another config. If this is accepted, that runs with a new idempotency key.";
  return (
    `is now "${change.is}". If that is the same stage, give it { renamedFrom: ${JSON.stringify(change.was)} }. ` +
    `If this is accepted instead, it runs for what "${name}" has done, with a new idempotency key.`
  );
}

/** The ways in which an edit can fail to fit. A string is the name of finished work. */
export const PROBLEMS = {
  input: (site: Site): ResumeProblem => ({
    reason: "input",
    step: handleOf(site),
    from: nameIn(site),
    message: `"${site.label}" finished on a different input than it would get now, so a map before it has been edited or is not pure. If this is accepted, its old result stays.`,
  }),
  needs: (site: Site): ResumeProblem => ({
    reason: "input",
    step: handleOf(site),
    from: nameIn(site),
    message: `"${site.label}" finished with other needs than it would get now.`,
  }),
  round: (loop: Site, unfinished: Site | undefined): ResumeProblem => ({
    reason: unfinished ? "order" : "input",
    step: handleOf(unfinished ?? loop),
    from: nameIn(loop),
    message: `A round of "${loop.label}" has finished${unfinished ? ` without "${unfinished.label}"` : ", and would now give another result"}. If this is accepted, finished rounds stay as they are.`,
  }),
  repairInLoop: (loop: Site): ResumeProblem => ({
    reason: "handled",
    step: handleOf(loop),
    from: nameIn(loop),
    message: `"${loop.label}" has gone on from a failure, on which its later rounds depend, so that cannot be repaired by itself.`,
  }),
  released: (resource: Site): ResumeProblem => ({
    reason: "input",
    step: handleOf(resource),
    from: nameIn(resource),
    message: `"${resource.label}" has finished and given up its resource, and would now do other work or give another result.`,
  }),
  owed: (saga: Site): ResumeProblem => ({
    reason: "route",
    step: handleOf(saga),
    message: `"${saga.label}" is neither complete nor undone, and the run would no longer come to it. If this is accepted, it is undone first.`,
  }),
  lateUndo: (undo: Site): ResumeProblem => ({
    reason: "moved",
    step: handleOf(undo),
    from: nameIn(undo),
    message:
      `"${handleOf(undo)}" has finished in a list, a fan-out, a round or a resource, and its undo or saga is new. ` +
      "If this is accepted, a failure may not undo that work, and the saga's next attempt repeats it.",
  }),
  unlistedUndo: (undo: Site): ResumeProblem => ({
    reason: "moved",
    step: handleOf(undo),
    message:
      `"${handleOf(undo)}" has begun, and has got its undo, or moved into its saga, while that saga is neither complete nor undone. ` +
      "If this is accepted, that work is undone out of order or not at all, and the saga's next attempt repeats it.",
  }),
  droppedFromSaga: (list: Site): ResumeProblem => ({
    reason: "items",
    step: handleOf(list),
    message: `"${list.label}" has lost an item whose work has begun, and its saga would finish without undoing that.`,
  }),
  undoChanged: (name: string, change: UndoChange): ResumeProblem => ({
    reason: "undo",
    step: name,
    message: `The saga or resource that "${name}" was in is neither complete nor undone, and what undoes or releases "${name}" ${describeUndoChange(name, change)}`,
  }),
  firstTimeStays: (name: string): ResumeProblem => ({
    reason: "undo",
    step: name,
    message:
      `The saga in which "${name}" has finished would run again, and "${name}" has got or lost its undo, or lies in a saga or resource that it was not in. ` +
      `If this is accepted, a failure may not undo what "${name}" did the first time.`,
  }),
  acrossUndone: (site: Site): ResumeProblem => ({
    reason: "moved",
    step: handleOf(site),
    from: nameIn(site),
    message: `"${site.label}" has finished, and has moved into or out of a saga that has been undone. If this is accepted, it runs again.`,
  }),
  movedSaga: (site: Site): ResumeProblem => ({
    reason: "moved",
    step: handleOf(site),
    from: nameIn(site),
    message: `"${site.label}" has finished for an item, and has moved into or out of a saga. If this is accepted, it runs again.`,
  }),
  items: (list: Site, finished: string): ResumeProblem => ({
    reason: "items",
    step: handleOf(list),
    from: finished,
    message:
      `Items for which "${finished}" has finished are gone from "${list.label}", and new ones have come, which may be ` +
      "the same items with other content. Give the list a key, so that it can tell. If this is accepted instead, only the new items run.",
  }),
  order: (unfinished: Site, finished: Site): ResumeProblem => ({
    reason: "order",
    step: handleOf(unfinished),
    from: nameIn(unfinished) ?? nameIn(finished),
    message: `"${unfinished.label}" has not finished, but now comes before "${finished.label}", which has.`,
  }),
  error: (failing: Site, error: Error, finished: Site): ResumeProblem => ({
    reason: "error",
    step: handleOf(finished),
    from: nameIn(finished),
    message: `"${failing.label}" now fails before "${finished.label}", which has finished, with ${error.name}: ${error.message}`,
  }),
  route: (route: string, finished: string): ResumeProblem => ({
    reason: "route",
    step: finished,
    from: finished,
    message: `"${route}" would now take another branch, but "${finished}" has already run.`,
  }),
  bypassed: (route: Site, finished: Site): ResumeProblem => ({
    ...PROBLEMS.route(route.label, nameIn(finished) ?? finished.label),
    step: handleOf(finished),
    from: nameIn(finished),
  }),
  removed: ({ name: finished, heir, isCertain }: Succession): ResumeProblem => ({
    reason: "removed",
    step: handleOf(heir),
    from: finished,
    message:
      `"${finished}" has finished and is gone, and the new "${heir.label}" ${isCertain ? "would" : "might"} get its input. ` +
      `If that is the same stage, give it { renamedFrom: ${JSON.stringify(finished)} }.`,
  }),
  moved: (site: Site): ResumeProblem => ({
    reason: "moved",
    step: handleOf(site),
    from: nameIn(site),
    message: `"${site.label}" has finished work in this run, but has moved into, out of or to another list or loop.`,
  }),
  madeAlternative: (site: Site): ResumeProblem => ({
    reason: "moved",
    step: handleOf(site),
    from: nameIn(site),
    message: `"${site.label}" has finished in this run, but has moved into the alternative of an orElse.`,
  }),
  config: (site: Site): ResumeProblem => ({
    reason: "config",
    step: handleOf(site),
    from: nameIn(site),
    message: `"${site.label}" finished with another config than provide gives it now. If this is accepted, its result stays.`,
  }),
  branch: (site: Site, formerKeys: string): ResumeProblem => ({
    reason: "config",
    step: handleOf(site),
    from: nameIn(site),
    message:
      `"${site.label}" has finished in the branch "${formerKeys}", which no longer uses it so, and another branch ` +
      "gives it a new config. If this is accepted, it runs in that branch.",
  }),
  handled: (scope: Site): ResumeProblem => ({
    reason: "handled",
    step: handleOf(scope),
    from: nameIn(scope),
    message: `"${scope.label}" has dealt with a failure, and the steps that led to that, or their input, have changed.`,
  }),
  alternative: (primary: Site, finished: string): ResumeProblem => ({
    reason: "handled",
    step: handleOf(primary),
    from: finished,
    message: `"${primary.label}" would run, but "${finished}" has already finished as its alternative.`,
  }),
  twinTap: (site: Site, twins: readonly Site[], finished: number): ResumeProblem => ({
    reason: "tap",
    step: site.key,
    message:
      `Of ${twins.length} taps that look like "${site.label}", ${finished} finished, and the edit may have moved them. ` +
      `Accept "${site.key}" only if the one that is now number ${twins.indexOf(site) + 1} has finished: ` +
      "those that are accepted are skipped, and the others run.",
  }),
  unknownConfig: (site: Site): ResumeProblem => ({
    reason: "config",
    step: handleOf(site),
    from: nameIn(site),
    message:
      `"${site.label}" finished under stepline 0.1.0, which did not store which of its uses had which config. Accept ` +
      "this only if none has been moved, added or removed since: they then keep their results by their order.",
  }),
  unknownItems: (list: Site): ResumeProblem => ({
    reason: "items",
    step: handleOf(list),
    message:
      `The items of "${list.label}" have changed, and stepline 0.1.0 did not store those that had not finished. If ` +
      "this is accepted, one that was killed in a call may be called again with another idempotency key.",
  }),
  removedTap: (site: Site): ResumeProblem => ({
    reason: "tap",
    step: site.key,
    message:
      `A tap that looks like "${site.label}" is gone, and only one of the two has finished. ` +
      "If this is accepted, the later one is taken to be gone.",
  }),
} as const;

/** A problem with its remedies, for those who see only an error's message. */
function withRemedies({ message, step, from }: ResumeProblem): string {
  const again = from === undefined ? "" : `resume from "${from}" (--from) to run that work again, or `;
  return `${message} Undo that change, or ${again}accept "${step}" (--accept) to go on as edited.`;
}

/** The error of a resume whose finished work no longer fits the code. */
export function resumeRefused(...problems: readonly ResumeProblem[]): FatalError {
  return new FatalError("ResumeRefused", problems.map(withRemedies).join("\n"));
}
