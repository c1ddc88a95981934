// The states of a list. A lane's states are the body's Lambdas around one Choice; which of them comes next, for which
// items, is decided inside those Lambdas.
import { has, traitsOf } from "../pipeline/kinds.ts";
import { ancestors, type Site, type SiteOf } from "../pipeline/site.ts";
import type { Catcher, ChoiceState, MapState, Op, State, TaskState } from "./flow.ts";
import { type ListBody, startsAtOnce } from "./list-body.ts";

/** What lowering a list takes from the lowering of the rest. */
export interface ListContext {
  readonly title: string;
  readonly catchers: readonly Catcher[];
  /** Whether it lies in a Distributed Map, in which no other is opened: it would wait for the quota that this one holds. */
  readonly inMapRun: boolean;
  /** The end of the errand that it is, if it lies in another list. */
  readonly yieldsTo: State | undefined;
  /** Gives the states of a callback, task or list in the body. */
  readonly lowerCallout: (site: Site, end: State, inMapRun: boolean) => State;
}

function task(op: Op, title: string, next: State, more: Partial<TaskState> = {}): TaskState {
  return { type: "task", title, ops: [op], catchers: [], next, ...more };
}

/** The stage that is certain to follow another, if one is. */
export function stageAfter(
  { site, stages }: { readonly site: Site } & Pick<ListBody, "stages">,
  name: string | undefined,
): string | undefined {
  const [use, ...others] = stages.filter((stage) => stage.name === name);
  const next = use && others.length === 0 ? stages[stages.indexOf(use) + 1] : undefined;
  const isCertain = (stage: Site): boolean =>
    ancestors(stage).every(
      (scope) => (traitsOf(scope).children !== "oneOf" && !has(scope, "alternative")) || scope.id < site.id,
    );
  return next && isCertain(use as Site) && isCertain(next) ? next.name : undefined;
}

function errandsOf({ site, errands }: ListBody, back: State, context: ListContext, inMapRun: boolean): State[] {
  if (errands.length === 0) return [];
  const end: State = { type: "succeed", title: `errand of ${site.label} done`, gives: "return" };
  const targets = errands.map((target) =>
    typeof target === "string"
      ? task({ kind: "errand", site }, target, end, { step: target, rescue: end, yieldsTo: end })
      : context.lowerCallout(target, end, inMapRun),
  );
  const inner: State =
    targets.length > 1 ? { type: "choice", title: `errand of ${site.label}`, targets } : (targets[0] as State);
  return [{ type: "map", mode: "errands", title: `errands of ${site.label}`, site, inner, next: back }];
}

function laneOf(body: ListBody, context: ListContext, inMapRun: boolean): State {
  const { site, stops } = body;
  const op: Op = { kind: "lane", site };
  const end: State = { type: "succeed", title: `lane of ${site.label} done`, gives: "report" };
  const hub: ChoiceState = { type: "choice", title: `next in ${site.label}`, targets: [] };
  const rescue = task(op, `crash in ${site.label}`, hub);
  const tasks = stops.map((step) =>
    task(op, step ?? `items of ${site.label}`, hub, {
      step,
      yieldsTo: end,
      rescue: step === undefined ? undefined : rescue,
    }),
  );
  for (const [index, stop] of tasks.entries()) {
    // Skipping the Choice saves a transition, and is safe: a Lambda that has nothing to do passes the lane on.
    const following = stageAfter(body, stop.step);
    stop.next = tasks.slice(index + 1).find(({ step }) => step === following) ?? hub;
  }
  const first = tasks[0] as State;
  hub.targets = [...tasks, ...errandsOf(body, first, context, inMapRun), end];
  hub.pause = { type: "wait", title: `pause in ${site.label}`, next: hub };
  return first;
}

/** The states of a list. The targets of its Choice are in the order of `LIST_ROUTE`. */
export function lowerList(body: ListBody, next: State, context: ListContext): State {
  const { title, catchers, inMapRun, yieldsTo } = context;
  const site: SiteOf<"each"> = body.site;
  const choice: ChoiceState = { type: "choice", title: `items left for ${title}?`, targets: [] };
  const control = task({ kind: "list", site }, `gather ${title}`, choice, { catchers, yieldsTo });
  const mapOf = (mode: MapState["mode"], mapTitle: string): MapState => {
    const inner = laneOf(body, context, inMapRun || mode === "distributed");
    return { type: "map", mode, title: mapTitle, site, inner, next: control };
  };
  const [step] = body.stops;
  const solo = startsAtOnce(body)
    ? task({ kind: "list", site }, step as string, choice, { catchers, yieldsTo, step, rescue: control })
    : undefined;
  const distributed = inMapRun ? [] : [mapOf("distributed", `${title} at scale`)];
  choice.targets = [next, mapOf("inline", title), control, solo ?? control, ...distributed];
  choice.pause = { type: "wait", title: `throttled in ${title}`, next: choice };
  return task({ kind: "split", site }, `split for ${title}`, solo ?? choice, { catchers, yieldsTo });
}
