// Reads what each step of a run has stored for each item.
import { has } from "../../pipeline/kinds.ts";
import { amendmentOf } from "../../store/amendments.ts";
import type { CallEntry, ListEntry, LoopEntry, RoundEntry, SleepEntry } from "../../store/entries.ts";
import { epochFrom, executionOf } from "../../store/epochs.ts";
import type { StoredStep } from "../../store/layout.ts";
import type { RunRecord } from "../../store/runs.ts";
import { isSkimmable, Skim, type SkimmedCalls } from "../../store/skim.ts";
import type { StoredItem, StoredRun } from "../../store/stored-run.ts";

/** A step's entry for one item, and what the scopes around it make of it. */
export interface StepOutcome {
  readonly entry: CallEntry;
  readonly item: readonly number[];
  /** What set the entry aside, if anything did. */
  readonly voidedBy?: "from" | "resume" | "retry" | "poll";
  /** Whether a fallback around the step has given a result, or a list has gone on without the item. */
  readonly handled: boolean;
  /** The sagas around it whose latest attempt is being undone, or has been. That sets aside all of their entries. */
  readonly undone: readonly RoundEntry[];
}

/** A list or a loop that has begun, for one item of the lists around it. */
export interface ListInstance {
  /** The indices of that item. */
  readonly outer: readonly number[];
  readonly entry: ListEntry | LoopEntry;
  /** Its items, or the rounds that it has begun. */
  readonly length: number;
  /** The calls of the items that are in no step's outcomes, because each succeeded at once. Only a long list has any. */
  readonly plain: readonly SkimmedCalls[];
}

/** What a run has stored, by step id. */
export interface Outcomes {
  readonly steps: ReadonlyMap<string, readonly StepOutcome[]>;
  /** For each list or loop, the number of items or rounds in all of its instances that have begun. */
  readonly totals: ReadonlyMap<string, number>;
  readonly instances: ReadonlyMap<string, readonly ListInstance[]>;
  /** The lists that the last execution began and did not finish, and the loops that have not finished. */
  readonly openLists: ReadonlySet<string>;
  /** When the last of the run's sleeps ends; 0 if it has none. */
  readonly wakesAt: number;
}

/** Whether an entry's last call was made by the run's latest execution. */
export function isOfLastExecution({ epoch }: CallEntry | ListEntry, { executions }: RunRecord): boolean {
  return executionOf(epoch) === executions;
}

/** Whether a saga has ended its latest attempt by undoing it, or is doing so. Its `round` is then that of the next. */
export function isUndone({ saga }: RoundEntry): boolean {
  return saga?.status === "undoing" || saga?.status === "undone";
}

/** What the steps around an item have come to. */
interface Scopes {
  /** The ids of those that have dealt with a failure. */
  readonly handlers: readonly string[];
  readonly undone: readonly (readonly [id: string, saga: RoundEntry])[];
}

function scopesAt(item: StoredItem, steps: readonly StoredStep[], outer: Scopes | undefined): Scopes {
  const tolerated = Object.keys(item.entries).filter((id) => item.counting(id)?.kind === "tolerated");
  const fallenBack = steps.filter((step) => has(step, "fallsBack") && item.finished(step.id)).map(({ id }) => id);
  const undone = steps.flatMap(({ id, role }) => {
    const entry = role === undefined ? undefined : item.counting<RoundEntry>(id);
    return entry && isUndone(entry) ? [[id, entry] as const] : [];
  });
  return {
    handlers: [...(outer?.handlers ?? []), ...tolerated, ...fallenBack],
    undone: [...(outer?.undone ?? []), ...undone],
  };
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
  return scopes.some((scope) => has(scope, "repeats") && !has(scope, "catches")) ? "poll" : "retry";
}

/** Reads a run. Unless `withValues`, the results of the items of lists are left out, and long lists are skimmed. */
export async function readOutcomes(run: StoredRun, record: RunRecord, withValues = false): Promise<Outcomes> {
  const outcomes = {
    steps: new Map<string, StepOutcome[]>(),
    totals: new Map<string, number>(),
    instances: new Map<string, ListInstance[]>(),
    openLists: new Set<string>(),
    wakesAt: 0,
  };
  async function* itemsOf(
    holder: StoredItem,
    list: string,
    outer: readonly number[],
  ): ReturnType<StoredItem["current"]> {
    const entry = holder.entries[list] as ListEntry | LoopEntry;
    const length = entry.kind === "loop" ? await holder.roundCount(list) : entry.length;
    const skim = !withValues && isSkimmable(holder, list) ? new Skim(holder, list) : undefined;
    const instances = outcomes.instances.get(list) ?? [];
    instances.push({ outer, entry, length, plain: skim?.plain ?? [] });
    outcomes.instances.set(list, instances);
    if (holder.counting(list)) {
      outcomes.totals.set(list, (outcomes.totals.get(list) ?? 0) + length);
      const hasBegun = entry.kind === "loop" || (isOfLastExecution(entry, record) && entry.manifest);
      if (hasBegun && !entry.value) outcomes.openLists.add(list);
    }
    yield* skim?.items() ?? (entry.kind === "loop" ? holder.rounds(list, 0, length) : holder.current(list));
  }
  await (await run.root()).visit<Scopes>((item, steps, indices, outer) => {
    const scopes = scopesAt(item, steps, outer);
    for (const step of steps) {
      const entry = item.entries[step.id];
      if (entry?.kind === "call" && has(step, "named")) {
        const handled = step.within?.some((id) => scopes.handlers.includes(id)) ?? false;
        const undone = scopes.undone.flatMap(([id, saga]) => (step.within?.includes(id) ? saga : []));
        const kept = withValues || indices.length === 0 ? entry : { ...entry, value: undefined };
        const found = outcomes.steps.get(step.id) ?? [];
        found.push({ entry: kept, item: indices, handled, undone, voidedBy: voidedBy(record, item, step, handled) });
        outcomes.steps.set(step.id, found);
      } else if (entry?.kind === "sleep")
        outcomes.wakesAt = Math.max(outcomes.wakesAt, item.counting<SleepEntry>(step.id)?.until ?? 0);
    }
    return scopes;
  }, itemsOf);
  return outcomes;
}
