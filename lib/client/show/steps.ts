// Lines up the steps of the code with those of the run, and finds the one that failed it.

import { has, isNamed, stepKindOf } from "../../pipeline/kinds.ts";
import { listsAround, type Site } from "../../pipeline/site.ts";
import { layoutOf } from "../../resume/describe.ts";
import { matchSteps } from "../../resume/match.ts";
import type { Failure } from "../../store/failure.ts";
import { type Layout, type StoredStep, storedName } from "../../store/layout.ts";
import type { RunRecord } from "../../store/runs.ts";
import type { StoredRun } from "../../store/stored-run.ts";
import type { Plan } from "../../synth/plan.ts";
import { unitsOf } from "../units.ts";
import { isPlainItem, type StepFacts } from "./facts.ts";
import { isOfLastExecution, type Outcomes, type StepOutcome } from "./outcomes.ts";
import { sizeOf } from "./rounds.ts";

/** What has been read about a run. */
export interface Sources {
  readonly plan: Plan;
  readonly record: RunRecord;
  readonly run: StoredRun;
  readonly outcomes: Outcomes;
  readonly failure: Failure | undefined;
  readonly until: number;
}

/** The stored step of each site: as the last resume found it, unless the code has changed since. */
function storedSteps({ plan, record, run }: Sources): (site: Site) => StoredStep | undefined {
  const aliased = ({ key }: Site): string => run.amendments.aliases[key] ?? key;
  const outline = (layout: Layout): string =>
    JSON.stringify(layout.filter(({ gone }) => !gone).map(({ words: _, ...step }) => step));
  if (outline(layoutOf(plan.sites, aliased)) === outline(record.layout)) return (site) => run.steps.get(aliased(site));
  const { ids } = matchSteps(plan.sites, record.layout, { acceptsConfig: () => true });
  return ({ key }) => run.steps.get(ids.get(key) ?? "");
}

function allSteps(sources: Sources): StepFacts[] {
  const { plan, record, run, outcomes, failure, until } = sources;
  const { sagas } = outcomes;
  const factsOf = (
    step: Pick<StepFacts, "key" | "name" | "kind" | "site">,
    stored: StoredStep | undefined,
  ): StepFacts => {
    const lists = stored ? run.listsAround(stored) : [];
    const [outermost] = lists;
    const undone = run.steps.get(sagas.undoers.get(stored?.id ?? "") ?? "");
    const around = lists.flatMap((id) => outcomes.instances.get(id) ?? []);
    const list = outermost !== undefined && {
      total: outcomes.totals.get(lists.at(-1) as string) ?? 0,
      instances: (outcomes.instances.get(lists.at(-1) as string) ?? []).map((instance) => ({
        ...instance,
        plain: instance.plain.filter((calls) => calls.step === stored?.id),
      })),
      isLoop: run.steps.get(lists.at(-1) as string)?.kind === "loop",
      unreadRounds: around.reduce((sum, { length, read }) => sum + length - sizeOf(read), 0),
      isOpen: !undone && outcomes.openLists.has(outermost),
      leads: record.layout.find((other) => has(other, "named") && other.within?.includes(outermost)) === stored,
    };
    return {
      ...step,
      stored,
      lists,
      record,
      until,
      outcomes: outcomes.steps.get(stored?.id ?? "") ?? [],
      formerCalls: outcomes.formerCalls.get(stored?.id ?? "") ?? [],
      units: unitsOf(stored || !step.site ? lists.flatMap((id) => run.steps.get(id) ?? []) : listsAround(step.site)),
      undoing: undone && { role: undone.kind === "undo" ? "undo" : "release", isOwed: sagas.owed.has(undone.id) },
      list: list || undefined,
    };
  };
  const storedOf = storedSteps(sources);
  const inlineFacts = (site: Site): StepFacts => ({
    ...factsOf({ key: site.key, name: site.label, kind: "inline", site }, undefined),
    lists: listsAround(site).flatMap((list) => storedOf(list)?.id ?? []),
  });
  const current = plan.sites
    .filter((site) => isNamed(site) || site.label === failure?.stage)
    .map((site) =>
      isNamed(site)
        ? factsOf({ key: site.key, name: site.label, kind: stepKindOf(site), site }, storedOf(site))
        : inlineFacts(site),
    );
  const shown = new Set(plan.sites.map(storedOf));
  const keys = new Set(current.map(({ key }) => key));
  const removed = record.layout.filter((step) => outcomes.steps.has(step.id) && !shown.has(step));
  return [
    ...current,
    ...removed.map((step) =>
      factsOf({ key: keys.has(step.id) ? `${step.id}@0` : step.id, name: storedName(step), kind: "removed" }, step),
    ),
  ];
}

/** A failure has only the name of its step, which may have several uses. */
function culpritOf(steps: readonly StepFacts[], { stage, item = [] }: Failure): StepFacts | undefined {
  const uses = steps.filter(({ name }) => name === stage);
  const outcomeOf = ({ outcomes }: StepFacts): StepOutcome | undefined =>
    outcomes.find((outcome) => !outcome.voidedBy && outcome.item.join() === item.join());
  const isOpen = (step: StepFacts): boolean =>
    !outcomeOf(step)?.entry.done && !outcomeOf(step)?.handled && !isPlainItem(step, item);
  const called = uses.filter(
    (step) => isOpen(step) && outcomeOf(step) && isOfLastExecution((outcomeOf(step) as StepOutcome).entry, step.record),
  );
  return called.find((step) => outcomeOf(step)?.entry.failure) ?? called[0] ?? uses.find(isOpen);
}

/** The steps to show, in execution order. */
export function stepsOf(sources: Sources): StepFacts[] {
  const { failure } = sources;
  const steps = allSteps(sources);
  const culprit = failure && culpritOf(steps, failure);
  return steps.flatMap((step) =>
    step === culprit ? { ...step, blamed: failure } : step.kind === "inline" ? [] : step,
  );
}
