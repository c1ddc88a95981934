// Reads what each step of a run has stored for each item.

import { has } from "../../pipeline/kinds.ts";
import { amendmentOf } from "../../store/amendments.ts";
import type {
  CallEntry,
  Entry,
  ListEntry,
  LoopEntry,
  RoundEntry,
  SleepEntry,
  ToleratedEntry,
} from "../../store/entries.ts";
import { epochFrom, executionOf } from "../../store/epochs.ts";
import type { StoredStep } from "../../store/layout.ts";
import type { RunRecord } from "../../store/runs.ts";
import { isSkimmable, Skim, type SkimmedCalls } from "../../store/skim.ts";
import type { StoredItem, StoredRun } from "../../store/stored-run.ts";
import type { Indices } from "../units.ts";
import { type RoundRange, roundCountOf, roundsToRead, sizeOf } from "./rounds.ts";
import { type Attempts, type Fate, hasUndone, isSaga, Sagas } from "./sagas.ts";
import { type FormerCall, formerEntries, withUndoEntries } from "./undo-entries.ts";

/** A step's entry for one item, and what the scopes around it make of it. */
export interface StepOutcome {
  readonly entry: CallEntry;
  readonly item: readonly number[];
  /** What set the entry aside, if anything did. */
  readonly voidedBy?: "from" | "resume" | "retry" | "poll" | "saga";
  /** Whether a fallback around the step has given a result, or a list has gone on without the item. */
  readonly handled: boolean;
  /** The innermost poll around the step that has asked more than once. */
  readonly poll?: RoundEntry;
  /** Whether a `poll` or `withRetry` has set it aside to call it again, and has not begun that round. */
  readonly isPaused: boolean;
  /** Set if a saga has undone it. */
  readonly undone?: Pick<Fate, "cause">;
  /** Set if it undid or released an earlier attempt of its saga. */
  readonly isEarlier?: boolean;
}

/** A list or a loop that has begun, for one item of the lists around it. */
export interface ListInstance {
  /** The indices of that item. */
  readonly outer: readonly number[];
  readonly entry: ListEntry | LoopEntry;
  /** Its items, or the rounds that it has begun. */
  readonly length: number;
  /** Those of them that were read, which is all but in a long loop. */
  readonly read: readonly RoundRange[];
  /** The calls of the items that are in no step's outcomes, because each succeeded at once. Only a long list has any. */
  readonly plain: readonly SkimmedCalls[];
}

/** What a run has stored, by step id. */
export interface Outcomes {
  readonly steps: ReadonlyMap<string, readonly StepOutcome[]>;
  readonly formerCalls: ReadonlyMap<string, readonly FormerCall[]>;
  /** For each list or loop, the number of items or rounds in all of its instances that have begun. */
  readonly totals: ReadonlyMap<string, number>;
  readonly instances: ReadonlyMap<string, readonly ListInstance[]>;
  /** The lists that the last execution began and did not finish, and the loops that have not finished, unless a handler ended them. */
  readonly openLists: ReadonlySet<string>;
  /** When the last of the run's sleeps ends; 0 if it has none. */
  readonly wakesAt: number;
  readonly sagas: Sagas;
}

/** How much of a run to read. */
export interface Scope {
  /** Reads every item and round, with its result. Otherwise long lists are skimmed, and long loops read in part. */
  readonly isWhole?: boolean;
  /** Where to begin reading a long loop. @default near its end */
  readonly round?: number;
  /** The indices of an item to read. Its rounds take the place of `round`. */
  readonly item?: Indices;
  /** The indices of what failed the run. */
  readonly failedItem?: readonly number[];
}

/** Whether an entry's last call was made by the run's latest execution. */
export function isOfLastExecution({ epoch }: CallEntry | ListEntry, { executions }: RunRecord): boolean {
  return executionOf(epoch) === executions;
}

/** What the steps around an item have come to. */
interface Scopes {
  readonly item: StoredItem;
  readonly outer: Scopes | undefined;
  /** The ids of those that have dealt with a failure. */
  readonly handlers: readonly string[];
  readonly attempts: Attempts;
}

/** A list that has failed has not gone on without its failed items, and a resume tries them again. */
function isTolerated(
  { term }: ToleratedEntry,
  list: ListEntry | undefined,
  { status, executions }: RunRecord,
): boolean {
  return term <= (list?.endedIn ?? "") || (status !== "FAILED" && executionOf(term) === executions);
}

function scopesAt(
  record: RunRecord,
  sagas: Sagas,
  item: StoredItem,
  steps: readonly StoredStep[],
  outer: Scopes | undefined,
): Scopes {
  const standing = (id: string): Entry | undefined => (sagas.undoers.has(id) ? item.entries[id] : item.counting(id));
  const tolerated = Object.keys(item.entries).filter((id) => {
    const entry = standing(id);
    return entry?.kind === "tolerated" && isTolerated(entry, outer?.item.entries[id] as ListEntry | undefined, record);
  });
  const fallenBack = steps.filter((step) => has(step, "fallsBack") && standing(step.id)?.done).map(({ id }) => id);
  const own = steps.filter((step) => isSaga(step) && item.entries[step.id]).map(({ id }) => [id, item.entries[id]]);
  return {
    item,
    outer,
    handlers: [...(outer?.handlers ?? []), ...tolerated, ...fallenBack],
    attempts: { ...outer?.attempts, ...Object.fromEntries(own) },
  };
}

const isPoll = (step: StoredStep): boolean => has(step, "repeats") && !has(step, "catches");

function pollAround(step: StoredStep, { item, outer }: Scopes): RoundEntry | undefined {
  const id = step.within?.findLast(
    (id) => item.entries[id]?.kind === "round" && isPoll(item.run.steps.get(id) as StoredStep),
  );
  return id === undefined ? outer && pollAround(step, outer) : (item.entries[id] as RoundEntry);
}

/** Whether a scope around a step has ended a round that calls for the step again, and stored nothing of the next. */
function isBetweenRounds(step: StoredStep, entry: CallEntry, { item, outer }: Scopes): boolean {
  const { steps } = item.run;
  const pauses = (scope: StoredStep): boolean =>
    (isPoll(scope) || (has(scope, "repeats") && entry.failure !== undefined)) &&
    (item.counting(scope.id)?.epoch ?? entry.epoch) > entry.epoch &&
    !Object.keys(item.entries).some((id) => steps.get(id)?.within?.includes(scope.id) && item.counting(id));
  const scopes = (step.within ?? []).flatMap((id) => steps.get(id) ?? []);
  return scopes.some(pauses) || (outer !== undefined && isBetweenRounds(step, entry, outer));
}

/** Whether a resume has got by without a step that failed, as it does without an alternative once the primary works. */
function isBypassed(record: RunRecord, item: StoredItem, step: StoredStep, failed: CallEntry): boolean {
  if (record.status === "SUCCEEDED") return true;
  return (step.alternativeOf ?? []).some((scope) => {
    const primary = record.layout
      .filter(({ within, alternativeOf }) => within?.includes(scope) && !alternativeOf?.includes(scope))
      .flatMap(({ id }) => item.counting<CallEntry>(id) ?? []);
    return (
      primary.some(({ epoch }) => executionOf(epoch) > executionOf(failed.epoch)) &&
      !primary.some(({ failure }) => failure)
    );
  });
}

function voidedBy(record: RunRecord, item: StoredItem, step: StoredStep, handled: boolean): StepOutcome["voidedBy"] {
  const { amendments, steps } = item.run;
  const entry = item.entries[step.id] as CallEntry;
  if (item.counting(step.id))
    return entry.failure && !handled && isBypassed(record, item, step, entry) ? "resume" : undefined;
  if (entry.epoch < epochFrom(amendmentOf(amendments, step.id, item.path).generation)) return "from";
  const scopes = (step.within ?? []).flatMap((id) => steps.get(id) ?? []);
  return scopes.some(isPoll) ? "poll" : "retry";
}

/** How many rounds a loop has begun. The one after the last finished never began if the run ended there. */
async function roundsBegun(holder: StoredItem, loop: string, { status }: RunRecord): Promise<number> {
  const count = await roundCountOf(holder, loop);
  if (status === "RUNNING" || holder.entries[loop]?.done) return count;
  const [, last] = (await holder.rounds(loop, count - 1, count).next()).value as [number, StoredItem];
  return Object.keys(last.entries).length > 0 ? count : count - 1;
}

function append<Value>(groups: Map<string, Value[]>, key: string, value: Value): void {
  const group = groups.get(key) ?? [];
  group.push(value);
  groups.set(key, group);
}

/** Reads a run. */
export async function readOutcomes(run: StoredRun, record: RunRecord, scope: Scope = {}): Promise<Outcomes> {
  const { isWhole, round, item: wanted = [], failedItem = [] } = scope;
  const sagas = new Sagas(run);
  const outcomes = {
    steps: new Map<string, StepOutcome[]>(),
    formerCalls: new Map<string, FormerCall[]>(),
    totals: new Map<string, number>(),
    instances: new Map<string, ListInstance[]>(),
    openLists: new Set<string>(),
    wakesAt: 0,
    sagas,
  };
  const fates: (readonly [StepOutcome, Fate])[] = [];
  const scopesOf = new WeakMap<StoredItem, Scopes>();
  const isHandled = (step: StoredStep, { handlers }: Scopes): boolean =>
    sagas.scopesOver(step).some((id) => handlers.includes(id));
  async function* itemsOf(
    holder: StoredItem,
    list: string,
    outer: readonly number[],
  ): ReturnType<StoredItem["current"]> {
    const entry = holder.entries[list] as ListEntry | LoopEntry;
    const isLoop = entry.kind === "loop";
    const length = isLoop ? await roundsBegun(holder, list, record) : entry.length;
    const read: RoundRange[] =
      isLoop && !isWhole
        ? roundsToRead(holder, list, length, { first: wanted[outer.length] ?? round, failed: failedItem[outer.length] })
        : [[0, length]];
    const skim = !isWhole && isSkimmable(holder, list) ? new Skim(holder, list) : undefined;
    append(outcomes.instances, list, { outer, entry, length, read, plain: skim?.plain ?? [] });
    const counts = holder.counting(list) !== undefined;
    const [step, scopes] = [run.steps.get(list) as StoredStep, scopesOf.get(holder) as Scopes];
    if (counts || sagas.concerns(step, entry, scopes.attempts))
      outcomes.totals.set(list, (outcomes.totals.get(list) ?? 0) + sizeOf(read));
    const hasBegun = isLoop || (isOfLastExecution(entry, record) && entry.manifest);
    if (counts && hasBegun && !entry.value && !isHandled(step, scopes)) outcomes.openLists.add(list);
    for await (const former of formerEntries(sagas, record, holder, list, length))
      append(outcomes.formerCalls, former.step, { path: former.path, entry: former.entry as CallEntry });
    if (isLoop) for (const range of read) yield* holder.rounds(list, ...range);
    else {
      const items = skim?.items() ?? holder.current(list);
      yield* Object.values(scopes.attempts).some(hasUndone) ? withUndoEntries(sagas, holder, list, items) : items;
    }
  }
  await (await run.root()).visit<Scopes>((item, steps, indices, outer) => {
    const scopes = scopesAt(record, sagas, item, steps, outer);
    scopesOf.set(item, scopes);
    for (const step of steps) {
      const entry = item.entries[step.id];
      if (entry?.kind === "call" && has(step, "named")) {
        const handled = isHandled(step, scopes);
        const kept = isWhole || indices.length === 0 ? entry : { ...entry, value: undefined };
        const outcome = {
          entry: kept,
          item: indices,
          handled,
          poll: pollAround(step, scopes),
          isPaused: !handled && isBetweenRounds(step, entry, scopes),
          voidedBy: voidedBy(record, item, step, handled),
        };
        append(outcomes.steps, step.id, outcome);
        const fate = sagas.fateOf(item, step, entry, scopes.attempts);
        if (fate) fates.push([outcome, fate]);
      } else if (entry?.kind === "sleep")
        outcomes.wakesAt = Math.max(outcomes.wakesAt, item.counting<SleepEntry>(step.id)?.until ?? 0);
    }
    return scopes;
  }, itemsOf);
  await sagas.settle();
  for (const [outcome, { stands, isUndone, isEarlier, cause }] of fates)
    Object.assign(outcome, {
      voidedBy: stands ? undefined : "saga",
      undone: isUndone ? { cause } : undefined,
      isEarlier,
    });
  return outcomes;
}
