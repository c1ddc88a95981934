// Tells which log lines are about a step or an item. A resume may give an item another index, so lines have its id too.
import { keyPrefix, nameOf } from "../../pipeline/site.ts";
import { loadDroppedIds } from "../../store/manifest.ts";
import { isExpired, type RunRecord } from "../../store/runs.ts";
import type { StoredRun } from "../../store/stored-run.ts";
import type { Target } from "../deployment.ts";
import { storedRunOf, storeOf } from "../records.ts";
import { hasIndices, type Indices } from "../units.ts";
import { levelAt } from "./locate.ts";
import { askedUses, type LogFilter } from "./log-filter.ts";

/** What a line says of whom it is about. */
export interface Subject {
  readonly stage?: string;
  /** The step's id, unless that is the first use of `stage`. */
  readonly stepId?: string;
  readonly item?: readonly number[];
  /** The ids of the items and rounds that `item` counts, joined by dots. */
  readonly itemId?: string;
}

/** What an index of a list or loop stands for now. */
interface Place {
  readonly id: string | undefined;
  /** The ids of the items that the list no longer has. Their lines stay at the index that they were logged at. */
  readonly dropped: ReadonlySet<string>;
}

/** The places of some indices in nested lists. They end before one that is left open. */
async function placesAt(run: StoredRun, lists: readonly string[], indices: Indices): Promise<readonly Place[]> {
  const places: Place[] = [];
  let item = await run.root();
  for (const [depth, list] of lists.entries()) {
    const [index, entry] = [indices[depth], item.entries[list]];
    if (index === undefined || !entry) break;
    ({ item } = await levelAt(item, list, index));
    const dropped = entry.kind === "list" ? await loadDroppedIds(run.store, entry) : [];
    places.push({ id: item.path.at(-1), dropped: new Set(dropped) });
  }
  return places;
}

/** Whether a line's item is at some indices: by its ids as far as the lists still have them, and then as it was logged. */
function isAt(indices: Indices, places: readonly Place[], item: readonly number[], itemId: Subject["itemId"]): boolean {
  const ids = itemId ? String(itemId).split(".") : [];
  const known = places.slice(0, ids.length);
  const other = known.findIndex(({ id }, depth) => id !== ids[depth]);
  if (other >= 0 && !known[other]?.dropped.has(ids[other] as string)) return false;
  const followed = other < 0 ? known.length : other;
  return hasIndices(item.slice(followed), indices.slice(followed));
}

function stepIdOf({ stage, stepId }: Subject): string {
  return stepId ?? firstUseOf(stage);
}

function firstUseOf(stage: Subject["stage"]): string {
  return `${keyPrefix(String(stage))}1`;
}

/** Makes a function that gives the key which a line's step has now, unless that is the first use of its stage. */
export async function laterUseFinder(
  target: Target,
  record: RunRecord,
): Promise<(line: Subject) => string | undefined> {
  const amendments = isExpired(record, target.now()) ? undefined : record.amendments;
  const { aliases } = await storeOf(target, record).amendments(amendments);
  const keys = new Map(Object.entries(aliases).map(([key, id]) => [id, key]));
  return (line) => {
    const key = keys.get(stepIdOf(line)) ?? String(stepIdOf(line)).replace(/@\d+$/, "");
    // A stage that has been renamed keeps the name that it logged under.
    return nameOf(key) === line.stage && key !== firstUseOf(line.stage) ? key : undefined;
  };
}

/** Makes a function that gives the indices which a line's item has now, if the line passes a filter. */
export async function subjectMatcher(
  target: Target,
  record: RunRecord,
  filter: LogFilter,
): Promise<(line: Subject) => readonly number[] | undefined> {
  // What a stage prints as JSON keeps its own fields, whatever they hold.
  const itemOf = ({ item }: Subject): readonly number[] => (Array.isArray(item) ? item : []);
  if (filter.step === undefined && [filter.item ?? [], filter.round ?? []].flat().length === 0) return itemOf;
  const run = record.executions > 1 && !isExpired(record, target.now()) && (await storedRunOf(target, record));
  const uses = askedUses(target, record, filter, run ? run.amendments.aliases : {});
  const places = new Map<string, readonly Place[]>();
  for (const { lists, indices } of uses)
    if (run && indices && !places.has(lists.join())) places.set(lists.join(), await placesAt(run, lists, indices));
  return (line) => {
    const { stage, itemId } = line;
    const stepId = stepIdOf(line);
    const item = itemOf(line);
    const { lists = [], indices } =
      uses.find(({ id }) => id === stepId) ??
      uses.find(({ id, name, lists }) => id === undefined && name === stage && lists.length === item.length) ??
      {};
    if (!indices || !isAt(indices, places.get(lists.join()) ?? [], item, itemId)) return undefined;
    return item.map((index, depth) => indices[depth] ?? index);
  };
}
