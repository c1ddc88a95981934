// Tells which log lines are about a step or an item. A resume may give an item another index, so lines have its id too.
import { namedSteps } from "../../pipeline/job.ts";
import { keyPrefix, nameOf } from "../../pipeline/site.ts";
import { storedName } from "../../store/layout.ts";
import { loadDroppedIds } from "../../store/manifest.ts";
import { isExpired, type RunRecord } from "../../store/runs.ts";
import type { StoredRun } from "../../store/stored-run.ts";
import type { Target } from "../deployment.ts";
import { storedRunOf } from "../records.ts";
import { Refusal } from "../refusal.ts";
import { hasIndices, type Indices } from "../units.ts";
import { levelAt } from "./locate.ts";

/** What a line says of whom it is about. */
export interface Subject {
  readonly stage?: string;
  /** The step's id, unless that is the first use of `stage`. */
  readonly stepId?: string;
  readonly item?: readonly number[];
  /** The ids of the items and rounds that `item` counts, joined by dots. */
  readonly itemId?: string;
}

function stageNamed({ job }: Target, record: RunRecord, step: string): string {
  const names = new Set([...namedSteps(job.pipeline.node).keys(), ...record.layout.map(storedName).filter(Boolean)]);
  const found = [step, nameOf(step)].find((name) => names.has(name));
  if (found !== undefined) return found;
  const listed = [...names].map((name) => `"${name}"`).join(", ");
  throw new Refusal("InvalidInput", `Run "${record.runId}" has no step "${step}". Its steps are ${listed}.`);
}

/** What an index of a list or loop stands for now. */
interface Place {
  readonly id: string | undefined;
  /** The ids of the items that the list no longer has. Their lines stay at the index that they were logged at. */
  readonly dropped: ReadonlySet<string>;
}

/** The places of some indices, in the lists around a step. They end before one that is left open. */
async function placesAt(run: StoredRun, stepId: string, indices: Indices): Promise<readonly Place[]> {
  const step = run.steps.get(stepId);
  const places: Place[] = [];
  let item = await run.root();
  for (const [depth, list] of (step ? run.listsAround(step) : []).entries()) {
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

/** Makes a function that gives the indices which a line's item has now, if the line is about this step and item. */
export async function subjectMatcher(
  target: Target,
  record: RunRecord,
  step: string | undefined,
  indices: Indices,
): Promise<(line: Subject) => readonly number[] | undefined> {
  const stage = step === undefined ? undefined : stageNamed(target, record, step);
  const wasResumed = step !== undefined && record.executions > 1 && !isExpired(record, target.now());
  const run = wasResumed ? await storedRunOf(target, record) : undefined;
  const keyId = step === stage ? undefined : (run?.amendments.aliases[step as string] ?? step);
  const uses = record.layout.filter((use) => (keyId ? use.id === keyId : storedName(use) === stage));
  const places = new Map<string, readonly Place[]>();
  if (run && indices.length > 0) for (const { id } of uses) places.set(id, await placesAt(run, id, indices));
  return ({ stage: name, stepId = `${keyPrefix(String(name))}1`, item: logged, itemId }) => {
    if (keyId ? stepId !== keyId : (stage ?? name) !== name) return undefined;
    // What a stage prints as JSON keeps its own fields, whatever they hold.
    const item: readonly number[] = Array.isArray(logged) ? logged : [];
    const isWanted = isAt(indices, places.get(stepId) ?? [], item, itemId);
    return isWanted ? item.map((index, depth) => indices[depth] ?? index) : undefined;
  };
}
