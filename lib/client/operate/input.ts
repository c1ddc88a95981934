// Finds the input of a call. An entry has only its digest, unless the call failed; the value itself is mostly elsewhere.
import type { Ref } from "../../store/blobs.ts";
import { PREVIEW_LENGTH, type UndoEntry, undoIdOf } from "../../store/entries.ts";
import { LazyValue } from "../../store/lazy-value.ts";
import type { Target } from "../deployment.ts";
import { Refusal } from "../refusal.ts";
import type { ItemOptions, Level, Located } from "./locate.ts";
import { inputOfToday, recompute } from "./recompute.ts";
import { undoInputOf, undoneWork } from "./undone-work.ts";

/** Which input of a step. */
export interface InputOptions extends ItemOptions {
  /** Takes the input that today's maps make of the stored results before the step. @default the input that it had */
  readonly recompute?: boolean;
  /** With `recompute`, the item's index in today's list, or one for each list around it. @default it is found, if that is certain */
  readonly movedTo?: number | readonly number[];
}

/** The input of a step. */
export interface FoundInput {
  readonly value: LazyValue;
  /** Set if it is not known to be what the step was given, but is what today's code would give it. */
  readonly isRecomputed: boolean;
}

/** The stored values that a call may have been given as they are, the likeliest first. */
function candidates({ entry, levels }: Located): Ref[] {
  const isWhole = entry?.preview !== undefined && entry.preview.length < PREVIEW_LENGTH;
  const around = levels
    .toReversed()
    .flatMap(({ item, content }) => [
      content,
      ...Object.values(item.entries).map((other) => ("value" in other ? other.value : undefined)),
    ]);
  return [entry?.given, isWhole ? { json: entry.preview as string } : undefined, ...around].flatMap((ref) => ref ?? []);
}

/** What the undo steps around a step have been given, and the steps that they undo. */
async function undoValues(located: Located): Promise<LazyValue[]> {
  const { reading, facts, levels } = located;
  const { run } = reading;
  const undone = await undoneWork(located);
  const lazy = (ref: Ref): LazyValue => LazyValue.ofRef(run.store, ref);
  const scopes = (facts.stored?.within ?? []).flatMap((id) => run.steps.get(id) ?? []);
  const values: LazyValue[] = [];
  for (const scope of scopes.filter(({ kind }) => kind === "undo" || kind === "saga")) {
    const { path } = (levels[run.listsAround(scope).length] as Level).item;
    const entry = scope === undone?.owner ? undone.entry : await run.store.get<UndoEntry>(undoIdOf(scope.id), path);
    if (!entry) continue;
    values.push(lazy(entry.input), await undoInputOf(run.store, entry), ...(entry.output ? [lazy(entry.output)] : []));
  }
  return values;
}

async function withDigest(values: readonly LazyValue[], digest: string): Promise<LazyValue | undefined> {
  for (const value of values) if ((await value.digest()) === digest) return value;
  return undefined;
}

async function storedInput(located: Located): Promise<LazyValue | undefined> {
  const { reading, entry } = located;
  if (!entry) return undefined;
  const around = candidates(located).map((ref) => LazyValue.ofRef(reading.run.store, ref));
  return (await withDigest(around, entry.input)) ?? withDigest(await undoValues(located), entry.input);
}

/** The input that a step had, or else would have. Undefined if that depends on work that has not finished. */
export async function findInput(
  target: Target,
  located: Located,
  options: InputOptions,
): Promise<FoundInput | undefined> {
  const { facts, entry } = located;
  const movedTo = [options.movedTo ?? []].flat();
  if (movedTo.length > 0 && !options.recompute)
    throw new Refusal("InvalidInput", "Where an item has moved to matters only if its input is recomputed.");
  const value = options.recompute
    ? await inputOfToday(target, located, movedTo)
    : ((await storedInput(located)) ?? (facts.site && (await recompute(target, located, facts.site))));
  return value && { value, isRecomputed: (await value.digest()) !== entry?.input };
}
