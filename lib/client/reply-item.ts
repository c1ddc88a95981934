// Whether a run can still come to the item that a reply names.
import type { CallEntry, ItemPath, ListEntry, LoopEntry } from "../store/entries.ts";
import { executionOf } from "../store/epochs.ts";
import { type StoredStep, storedName } from "../store/layout.ts";
import type { CallbackUse, Place } from "../store/replies.ts";
import type { RunRecord } from "../store/runs.ts";
import type { StoredItem, StoredRun } from "../store/stored-run.ts";
import { count } from "./count.ts";
import type { Unit } from "./detail.ts";
import { levelAt } from "./operate/locate.ts";
import { Refusal } from "./refusal.ts";
import { describeIndices, hasIndices, type Indices, unitsOf } from "./units.ts";

/** Refuses a reply that nothing waits for, and that leaves too much open to be kept. */
export class VagueReply extends Refusal {
  /** What it would have to name. */
  readonly missing: readonly Unit[];

  constructor({ message }: Refusal, missing: readonly Unit[]) {
    super("ReplyRefused", `${message} A reply is kept for later only if it names the ${missing.join(" and the ")}.`);
    this.missing = missing;
  }
}

function stepsNamed({ layout }: RunRecord, name: string): StoredStep[] {
  return layout.filter((step) => storedName(step) === name && !step.gone);
}

/** For each use of a callback, the lists and loops around it. */
export function listsOfUses(record: RunRecord, run: StoredRun, name: string): (readonly string[])[] {
  return stepsNamed(record, name).map((step) => run.listsAround(step));
}

function unitsOfLists(run: StoredRun, lists: readonly string[]): Unit[] {
  return unitsOf(lists.flatMap((list) => run.steps.get(list) ?? []));
}

/** What a reply leaves open, of the indices of the first use that it may be for. */
export function unnamedUnits(record: RunRecord, run: StoredRun, name: string, item: Indices): Unit[] {
  const lists = listsOfUses(record, run, name).find(({ length }) => length >= Math.max(item.length, 1)) ?? [];
  return [...new Set(unitsOfLists(run, lists).filter((_, depth) => item[depth] === undefined))];
}

/** How far a list or loop has come, and whether that is all. Undefined if it has not begun on the run's present code. */
async function extentIn(
  { unchangedSince = 1 }: RunRecord,
  holder: StoredItem,
  list: string,
): Promise<{ readonly length: number; readonly isFinal: boolean } | undefined> {
  const entry = holder.counting<ListEntry | LoopEntry>(list);
  if (entry?.kind === "loop") return { length: await holder.roundCount(list), isFinal: entry.done === true };
  return entry && executionOf(entry.term) >= unchangedSince ? { length: entry.length, isFinal: true } : undefined;
}

/** Why one use of a step has no such item, if that is known yet. */
async function whyMissing(
  record: RunRecord,
  run: StoredRun,
  lists: readonly string[],
  item: Indices,
): Promise<string | undefined> {
  const units = unitsOfLists(run, lists);
  let holder = await run.root();
  for (const [depth, list] of lists.entries()) {
    const [index, extent, unit] = [item[depth], await extentIn(record, holder, list), units[depth]];
    if (index === undefined || !extent || (index >= extent.length && !extent.isFinal)) return undefined;
    if (!Number.isInteger(index) || index < 0 || index >= extent.length) {
      const named = describeIndices(item.slice(0, depth + 1) as number[], units);
      return `${named}: its ${unit === "round" ? "loop" : "list"} has ${count(extent.length, unit)}, counted from 0`;
    }
    if (depth + 1 < lists.length) holder = (await levelAt(holder, list, index)).item;
  }
  return undefined;
}

/** Refuses an item or round that no use of a callback has or can get. */
export async function requireReplyItem(record: RunRecord, run: StoredRun, name: string, item: Indices): Promise<void> {
  if (item.length === 0) return;
  const uses = listsOfUses(record, run, name).filter((lists) => lists.length >= item.length);
  const reasons = await Promise.all(uses.map((lists) => whyMissing(record, run, lists, item)));
  if (reasons.length > 0 && reasons.every(Boolean))
    throw new Refusal("ReplyRefused", `"${name}" has no ${reasons[0]}.`);
}

/** The step and the item that some indices mean, if that is known already. A round has only its number to be known by. */
export async function placeOf(
  record: RunRecord,
  run: StoredRun,
  name: string,
  item: readonly number[],
): Promise<Place | undefined> {
  const [step, ...others] = stepsNamed(record, name).filter((use) => run.listsAround(use).length === item.length);
  const lists = step ? run.listsAround(step) : [];
  if (!step || others.length > 0 || unitsOfLists(run, lists).at(-1) !== "item") return undefined;
  const path = await pathOf(record, run, lists, item);
  return path && { step: step.id, path };
}

async function pathOf(
  record: RunRecord,
  run: StoredRun,
  lists: readonly string[],
  item: readonly number[],
): Promise<ItemPath | undefined> {
  let holder = await run.root();
  for (const [depth, list] of lists.entries()) {
    const [index, extent] = [item[depth] as number, await extentIn(record, holder, list)];
    if (!extent || !Number.isInteger(index) || index < 0 || index >= extent.length) return undefined;
    holder = (await levelAt(holder, list, index)).item;
  }
  return holder.path;
}

/** Whether a use of a callback began in the run's latest execution. */
export function isOfOwner({ executions }: RunRecord, { term }: CallEntry): boolean {
  return term !== undefined && executionOf(term) === executions;
}

/** Tells the uses of a step that some indices mean. An entry has those of its own attempt, and a retry or a resume may have moved its item. */
export async function meaningOf(
  record: RunRecord,
  run: StoredRun,
  step: StoredStep,
  item: Indices,
): Promise<(use: CallbackUse) => boolean> {
  const lists = run.listsAround(step);
  const byIndices = ({ entry }: CallbackUse): boolean => hasIndices(entry.item ?? [], item);
  const isExact = item.length === lists.length && !item.includes(undefined);
  if (!isExact || !unitsOfLists(run, lists).includes("item")) return byIndices;
  const path = await pathOf(record, run, lists, item as number[]);
  const { unchangedSince = 1 } = record;
  return (use) =>
    path
      ? String(use.path) === String(path)
      : byIndices(use) && use.entry.term !== undefined && executionOf(use.entry.term) >= unchangedSince;
}
