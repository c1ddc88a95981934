// Tells which log lines are about a step or an item. A resume may give an item another index, so lines have its id too.
import { namedSteps } from "../../pipeline/job.ts";
import { keyPrefix, nameOf } from "../../pipeline/site.ts";
import { storedName } from "../../store/layout.ts";
import { isExpired, type RunRecord } from "../../store/runs.ts";
import type { StoredRun } from "../../store/stored-run.ts";
import type { Target } from "../deployment.ts";
import { storedRunOf } from "../records.ts";
import { Refusal } from "../refusal.ts";
import type { Indices } from "../units.ts";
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

/** The ids that some indices now stand for, in the lists around a step. They end before one that is left open. */
async function idsAt(run: StoredRun, stepId: string, indices: Indices): Promise<readonly string[]> {
  const step = run.steps.get(stepId);
  let item = await run.root();
  for (const [depth, list] of (step ? run.listsAround(step) : []).entries()) {
    const index = indices[depth];
    if (index === undefined || !item.entries[list]) break;
    ({ item } = await levelAt(item, list, index));
  }
  return item.path;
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
  const paths = new Map<string, readonly string[]>();
  if (run && indices.length > 0) for (const { id } of uses) paths.set(id, await idsAt(run, id, indices));
  return ({ stage: name, stepId = `${keyPrefix(String(name))}1`, item: logged, itemId }) => {
    if (keyId ? stepId !== keyId : (stage ?? name) !== name) return undefined;
    // What a stage prints as JSON keeps its own fields, whatever they hold.
    const item: readonly number[] = Array.isArray(logged) ? logged : [];
    const [wanted = [], own] = [paths.get(stepId), itemId && String(itemId).split(".")];
    const isAt = (index: number | undefined, depth: number): boolean =>
      own && depth < wanted.length ? own[depth] === wanted[depth] : index === undefined || item[depth] === index;
    return indices.every(isAt) ? item.map((index, depth) => indices[depth] ?? index) : undefined;
  };
}
