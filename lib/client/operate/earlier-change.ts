// A rehearsal calls no stage, so an edit that changes the input of an earlier one never reaches the step that is asked for.
import { isNamed } from "../../pipeline/kinds.ts";
import { ancestors, type Site } from "../../pipeline/site.ts";
import { digestOf, type Flow, type ItemVisit } from "../../resume/pass.ts";
import type { CallEntry } from "../../store/entries.ts";
import type { StepDetail } from "../detail.ts";
import { Refusal } from "../refusal.ts";
import type { StepFacts } from "../show/facts.ts";
import { describeIndices } from "../units.ts";

/** A step to which today's code gives an input that it has not had. */
export interface ChangedStep extends Pick<StepDetail, "key" | "name" | "kind" | "units"> {
  readonly item: readonly number[];
}

/** Refuses to recompute an input that depends on such a step. */
export class EarlierChange extends Refusal {
  readonly step: ChangedStep;
  /** All of the run's, which tell whether that one's name is enough. */
  readonly steps: readonly Pick<StepDetail, "name">[];

  constructor(asked: string, step: ChangedStep, steps: readonly StepFacts[]) {
    const which = step.item.length > 0 ? ` (${describeIndices(step.item, step.units)})` : "";
    super(
      "InvalidInput",
      `Today's code gives "${step.name}"${which} an input that it has not had. It comes before "${asked}", and no ` +
        `earlier step is called, so what "${asked}" would get is not known. Recompute the input of "${step.name}" instead.`,
    );
    this.step = step;
    this.steps = steps.map(({ name }) => ({ name }));
  }
}

/** Whether the output of one site may go into the input of a later one. */
function feeds(site: Site, goal: Site): boolean {
  const around = ancestors(goal);
  const common = ancestors(site).find((scope) => around.includes(scope));
  return site !== goal && common !== undefined && ["chain", "saga", "loop"].includes(common.kind);
}

/** Follows a rehearsal on its way to a step. */
export class ChangeFinder {
  /** The first step on the way whose input has changed. */
  found: Promise<ChangedStep | undefined> = Promise.resolve(undefined);
  readonly #feeders: ReadonlyMap<Site | undefined, StepFacts>;

  constructor(steps: readonly StepFacts[], goal: Site) {
    const feeders = steps.filter(({ site, undoing }) => site && isNamed(site) && !undoing && feeds(site, goal));
    this.#feeders = new Map(feeders.map((facts) => [facts.site, facts]));
  }

  see(site: Site, { value }: Flow, { item, indices }: ItemVisit): void {
    const facts = this.#feeders.get(site);
    if (!facts || !value) return;
    const { key, name, kind, units, stored } = facts;
    const had = (stored && (item.entries[stored.id] as CallEntry | undefined))?.input;
    this.found = this.found.then(
      async (first) =>
        first ?? (had === (await digestOf(value)) ? undefined : { key, name, kind, units, item: indices }),
    );
  }
}
