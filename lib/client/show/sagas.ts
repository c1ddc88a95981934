// What the sagas around a step make of its entry. Undoing sets all of them aside, those of the undo steps too.
import { pool } from "../../pipeline/eventually.ts";
import { has } from "../../pipeline/kinds.ts";
import { amendmentOf } from "../../store/amendments.ts";
import {
  type CallEntry,
  type Entry,
  entryKey,
  type ItemPath,
  type RoundEntry,
  type UndoEntry,
  undoIdOf,
} from "../../store/entries.ts";
import { executionOf } from "../../store/epochs.ts";
import type { Failure } from "../../store/failure.ts";
import { childrenOf, hasUndoStep, type StoredStep, undoingSteps } from "../../store/layout.ts";
import { OwedUndos } from "../../store/owed-undos.ts";
import { TRANSFERS } from "../../store/run-store.ts";
import type { StoredItem, StoredRun } from "../../store/stored-run.ts";

/** The entries of the sagas and resources around an item, by step id. */
export type Attempts = Readonly<Record<string, RoundEntry>>;

/** What has become of a call in a saga. */
export interface Fate {
  /** Its entry is still what happened: it is the failure that was undone, a part of the undoing, or not undone yet. */
  stands?: boolean;
  isUndone?: boolean;
  /** It undid or released an attempt after which its saga has begun again. */
  isEarlier?: boolean;
  /** The failure for which its saga was undone. */
  cause?: Failure;
}

/** Undoing that may not have been done, for one step and item. */
interface Debt {
  /** Whether its saga will still do it. */
  readonly isDue: boolean;
  readonly scope: string;
  readonly path: ItemPath;
  readonly fates: Fate[];
  readonly cause: Failure | undefined;
}

/** Whether a saga has ended its latest attempt by undoing it, or is doing so. Its `round` is then that of the next. */
export function isUndone({ saga }: RoundEntry): boolean {
  return saga?.status === "undoing" || saga?.status === "undone";
}

/** Whether a saga has ever begun to undo an attempt. */
export function hasUndone(entry: RoundEntry): boolean {
  return entry.round > 0 || isUndone(entry);
}

/** Whether a saga that has set an entry aside has had another attempt. Of one that failed too, only the execution is known. */
function hasBegunSince(entry: RoundEntry, { epoch }: Entry): boolean {
  const { again, endedIn } = entry.saga ?? {};
  return !isUndone(entry) || Boolean(again && endedIn && executionOf(endedIn) > executionOf(epoch));
}

/** Whether a step is a `saga` or a `withResource`, and not the implicit saga around a list or fan-out. */
export const isSaga = ({ kind, role }: StoredStep): boolean => kind === "saga" && role !== undefined;

/** Follows a reading of a run, and notes what its sagas have undone and still owe. */
export class Sagas {
  /** For each step that undoes or releases, the id of its `undo` or `withResource`. */
  readonly undoers = new Map<string, string>();
  /** Those scopes whose undo step is owed, or would be after a stop. */
  readonly owed = new Set<string>();
  /** Set if undoing has begun and not ended. */
  undoing: { readonly cause: Failure | undefined } | undefined;
  readonly #run: StoredRun;
  /** For each step that can be undone, the innermost scope that would do it. */
  readonly #undoneBy = new Map<string, StoredStep>();
  readonly #debts = new Map<string, Debt>();

  constructor(run: StoredRun) {
    this.#run = run;
    const layout = [...run.steps.values()];
    for (const scope of layout.filter(hasUndoStep)) {
      for (const [id, child] of childrenOf(layout, scope)) if (child === 0) this.#undoneBy.set(id, scope);
      for (const { id } of undoingSteps(layout, scope)) this.undoers.set(id, scope.id);
    }
  }

  /** Whether a saga has set an entry aside, or it is a part of the undoing. */
  concerns(step: StoredStep, entry: Entry, attempts: Attempts): boolean {
    return this.undoers.has(step.id) || this.#voiders(step, entry, attempts).length > 0;
  }

  /** The scopes around a step whose handlers and retries see its errors. Those outside an undo step do not. */
  scopesOver({ id, within = [] }: StoredStep): readonly string[] {
    return within.slice(within.indexOf(this.undoers.get(id) ?? "") + 1);
  }

  /** What has become of a call. It is complete once `settle` has resolved. */
  fateOf(item: StoredItem, step: StoredStep, entry: CallEntry, attempts: Attempts): Fate | undefined {
    const [scope, voiders] = [this.#undoneBy.get(step.id), this.#voiders(step, entry, attempts)];
    if (this.undoers.has(step.id))
      return {
        stands: !this.#isRetried(item, step, entry),
        isEarlier: voiders.some((saga) => hasBegunSince(saga, entry)),
      };
    // A saga that is undone by the one around it keeps the state that it had.
    const status = voiders[0]?.saga?.status;
    if (!status) {
      if (scope && !scope.gone && this.#isAtStake(scope, entry, attempts)) this.owed.add(scope.id);
      return undefined;
    }
    const failures = voiders.filter(isUndone).flatMap(({ saga }) => saga?.failure ?? []);
    const isCause = failures.some(
      ({ stage, item }) => stage === entry.failure?.stage && String(item) === String(entry.failure.item),
    );
    const fate = { stands: isCause, isUndone: !isCause && scope !== undefined, cause: failures.at(-1) };
    if (scope && (status === "undoing" || this.#mayBeLeftOut(item, step, entry, scope))) {
      const path = item.path.slice(0, this.#run.listsAround(scope).length);
      const key = entryKey(scope.id, path);
      const isDue = status === "undoing" && !scope.gone;
      const debt = this.#debts.get(key) ?? { isDue, scope: scope.id, path, fates: [], cause: fate.cause };
      this.#debts.set(key, debt);
      debt.fates.push(fate);
    }
    return fate;
  }

  /** Looks up how far the sagas that are undoing have come. */
  async settle(): Promise<void> {
    const [debts, owedUndos] = [[...this.#debts.values()], new OwedUndos(this.#run.store)];
    await pool(debts.length, TRANSFERS, async (at) => {
      const { isDue, scope, path, fates, cause } = debts[at] as Debt;
      const entry = await this.#run.store.get<UndoEntry>(undoIdOf(scope), path);
      const wasNotAcquired = this.#run.steps.get(scope)?.kind === "saga" && !entry?.output;
      if (wasNotAcquired) return;
      if (!entry?.undone) for (const fate of fates) Object.assign(fate, { stands: true, isUndone: false });
      if (!entry || !isDue || (await owedUndos.countFor(scope, path, entry)) === 0) return;
      this.owed.add(scope);
      this.undoing ??= { cause };
    });
  }

  /** The sagas that have moved on since an entry was written, outermost first. */
  #voiders({ within = [] }: StoredStep, { epoch }: Entry, attempts: Attempts): RoundEntry[] {
    return within.flatMap((id) => attempts[id] ?? []).filter((saga) => hasUndone(saga) && saga.epoch > epoch);
  }

  /** Whether an edit may have kept a saga from undoing a call: its undo is gone, or it came after the call. */
  #mayBeLeftOut({ path }: StoredItem, step: StoredStep, { epoch }: Entry, scope: StoredStep): boolean {
    const { generation } = amendmentOf(this.#run.amendments, step.id, path);
    const { kept } = amendmentOf(this.#run.amendments, scope.id, path);
    return scope.gone === true || Math.max(generation, kept) > executionOf(epoch);
  }

  #isAtStake(scope: StoredStep, { done }: CallEntry, attempts: Attempts): boolean {
    if (scope.kind === "undo") return (scope.within ?? []).some((id) => attempts[id]?.saga?.status === "open");
    const status = attempts[scope.id]?.saga?.status;
    if (status === "releasing") this.undoing ??= { cause: undefined };
    return status === "releasing" || (status === "open" && done === true);
  }

  #isRetried({ entries }: StoredItem, step: StoredStep, { epoch }: CallEntry): boolean {
    const repeats = (id: string): boolean => has(this.#run.steps.get(id) as StoredStep, "repeats");
    return this.scopesOver(step).some((id) => repeats(id) && (entries[id]?.epoch ?? epoch) > epoch);
  }
}

/** Whether a saga has been undone since a step in it began to wait, so that nothing waits there any more. */
export async function isCutOff(run: StoredRun, step: StoredStep, path: ItemPath, { epoch }: Entry): Promise<boolean> {
  const scopes = new Sagas(run).scopesOver(step).flatMap((id) => run.steps.get(id) ?? []);
  for (const saga of scopes.filter(isSaga)) {
    const entry = await run.store.get<RoundEntry>(saga.id, path.slice(0, run.listsAround(saga).length));
    if (entry && entry.epoch > epoch) return true;
  }
  return false;
}
