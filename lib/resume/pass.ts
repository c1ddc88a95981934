// What the parts of a rehearsal hand to each other.
import type { Context } from "../pipeline/context.ts";
import type { StageError } from "../pipeline/errors.ts";
import { isInTable, type Site, type SiteOf } from "../pipeline/site.ts";
import type { ItemPath, SagaState } from "../store/entries.ts";
import { UNKNOWN_CONFIG } from "../store/layout.ts";
import type { LazyValue } from "../store/lazy-value.ts";
import type { Hindsight } from "../store/leases.ts";
import type { OwedUndos } from "../store/owed-undos.ts";
import type { RunStore } from "../store/run-store.ts";
import type { StoredItem } from "../store/stored-run.ts";
import type { Findings } from "./findings.ts";
import type { Successions } from "./successions.ts";
import type { UnknownConfigs } from "./unknown-configs.ts";

/** Why nothing from here on should have finished. */
export interface Obstacle {
  /** A step before has not finished; a route goes another way; or a map or test now throws. */
  readonly reason: "unfinished" | "bypassed" | "failing";
  readonly cause: Site;
  /** The steps after or beside an unfinished cause that have not finished either. */
  readonly others?: readonly Site[];
  /** The error that the cause is known to end in. */
  readonly error?: StageError;
}

/** What goes into a step or comes out of it. A value can be unknown only behind an obstacle. */
export interface Flow {
  readonly value?: LazyValue;
  readonly obstacle?: Obstacle;
}

/** The item that a step is rehearsed for. */
export interface ItemVisit {
  readonly item: StoredItem;
  readonly indices: readonly number[];
  /** Collects the steps that would run for this item. */
  readonly toRun: Set<Site>;
  /** Collects the ids of the lists that have been rehearsed for it. */
  readonly lists: Set<string>;
  /** A failure here has been dealt with, so nothing would run, and stored failures stand. */
  readonly handled?: boolean;
  /** Whether it lies in a finished round or a released resource, where nothing would run whatever the code now has. */
  readonly isClosed?: () => boolean;
  /** It is the work of a saga that was undone, and whose failure was handled. */
  readonly isUndone?: boolean;
  /** The nearest saga around it would go on from where it is. */
  readonly isInOpenSaga?: boolean;
  /** The sagas and resources around it. Each collects the finished steps that it would not know to undo. */
  readonly sagas?: readonly {
    readonly id: string;
    readonly status?: SagaState["status"];
    readonly unlisted: Map<Site, StoredItem>;
    /** It would learn of these, unless work beside them failed first. */
    readonly unreached: Map<Site, StoredItem>;
  }[];
  /** It lies in a branch of a route that waits for unfinished work. */
  readonly mayBePassedBy?: boolean;
  /** What would come of the steps that later ones need, and the item around this one, which has more of those. */
  readonly results: Map<Site, Flow>;
  readonly outer?: ItemVisit;
}

/** An item before its rehearsal. */
export function visitTo(
  item: StoredItem,
  indices: readonly number[] = [],
  handled?: boolean,
  outer?: ItemVisit,
): ItemVisit {
  return { ...outer, item, indices, toRun: new Set(), lists: new Set(), handled, results: new Map(), outer };
}

type Rehearse<Kind extends Site["kind"]> = (
  pass: RehearsalPass,
  site: SiteOf<Kind>,
  flow: Flow,
  visit: ItemVisit,
) => Promise<Flow>;

/** What one pass over a run works with. */
export interface RehearsalPass {
  readonly store: RunStore;
  readonly sites: readonly Site[];
  readonly findings: Findings;
  readonly successions: Successions;
  readonly unknownConfigs: UnknownConfigs;
  /** Collects the entry keys of the sagas under way that the run is sure to go on in. */
  readonly continued: Set<string>;
  readonly owed: OwedUndos;
  /** The execution that would resume the run. */
  readonly execution: number;
  /** Whether items whose failure was tolerated or handled are to be tried again. */
  readonly repairs: boolean;
  readonly hindsight: Hindsight;
  readonly idOf: (site: Site) => string;
  /** The steps of the code that the run has met, by stored id. */
  readonly matched: ReadonlyMap<string, Site>;
  /** Whether maps, tests and taps are known to be as the run last saw them. */
  readonly isUnedited: boolean;
  /** For a tap, those that cannot be told from it, itself included. */
  readonly twins: ReadonlyMap<Site, readonly Site[]>;
  /** By the stored id of a removed tap, a new one in another list that looks like it. */
  readonly movedTaps: ReadonlyMap<string, Site>;
  /** By the stored id of a removed tap, a remaining one that might as well be it. */
  readonly survivors: ReadonlyMap<string, Site>;
  /** The steps that have moved into the alternative of an `orElse`, where their work would keep its primary from running. */
  readonly madeAlternatives: ReadonlySet<Site>;
  /** The stored steps that a site might be, if there is any doubt. */
  readonly rivalsOf: (site: Site) => readonly string[];
  /** The names of the steps that an `ifConfig` leaves out. */
  readonly unchosen: ReadonlySet<string>;
  readonly contextOf: (site: Site, path: ItemPath) => Context;
  /** Told of what goes into each step. */
  readonly onStep?: (site: Site, flow: Flow, visit: ItemVisit) => void;
  /** The run's input, and the previous output if it has taken that. */
  readonly runInput: LazyValue;
  readonly previous: LazyValue | undefined;
  /** Handed in, because they call back for the steps inside. */
  readonly rehearseList: Rehearse<"each">;
  readonly rehearseLoop: Rehearse<"loop">;
  readonly rehearseSaga: Rehearse<"saga">;
  readonly rehearseUndo: Rehearse<"undo">;
}

/** Whether a step has moved into or out of a saga in a list, which keeps its entries elsewhere than the list does. */
export function hasChangedHands({ run, path }: StoredItem, id: string, site: Site): boolean {
  const step = run.steps.get(id);
  return path.length > 0 && !!step && step.config !== UNKNOWN_CONFIG && run.isInTable(step) !== isInTable(site);
}

/** The digest of a value, if it is known and can be stored. */
export async function digestOf(value: LazyValue | undefined): Promise<string | undefined> {
  return value?.digest().catch(() => undefined);
}

/** The unfinished steps of an obstacle, each of which a refusal names; or one undefined, if it has none. */
export function causesOf(obstacle: Obstacle | undefined, { findings }: RehearsalPass): (Site | undefined)[] {
  if (obstacle?.reason !== "unfinished") return [undefined];
  // Accepting one keeps the finished work, which would then hide those that are not accepted.
  const causes = [obstacle.cause, ...(obstacle.others ?? [])];
  return causes.sort((a, b) => Number(findings.accepts(a)) - Number(findings.accepts(b)));
}

/** Of two obstacles side by side, the one that decides: an error ends the work beside it. */
export function firstObstacle(a: Obstacle | undefined, b: Obstacle | undefined): Obstacle | undefined {
  if (a?.reason === "unfinished" && b?.reason === "unfinished" && !a.error && !b.error) {
    return withUnfinished(a, b.cause, ...(b.others ?? []));
  }
  return a?.error || !b?.error ? (a ?? b) : b;
}

/** An obstacle with more unfinished steps, each of which a refusal has to name. */
export function withUnfinished(obstacle: Obstacle, ...sites: readonly Site[]): Obstacle {
  const { reason, cause, others = [] } = obstacle;
  const added = sites.filter((site) => site !== cause && !others.includes(site));
  return reason === "unfinished" && added.length > 0 ? { ...obstacle, others: [...others, ...added] } : obstacle;
}
