// What a run's loops, sagas and `previous` add to the run as a whole.
import { usesPrevious } from "../../pipeline/needs.ts";
import type { KeptEntry } from "../../store/entries.ts";
import { PREVIOUS } from "../../store/previous.ts";
import type { Cleanup, LoopDetail, RunDetail } from "../detail.ts";
import { runErrorOf } from "../outcome.ts";
import type { Reading } from "./reading.ts";
import { sizeOf } from "./rounds.ts";

function cleanupOf({ record, steps, outcomes: { sagas } }: Reading, isStopPending: boolean): Cleanup | undefined {
  const owed = steps.filter(({ undoing }) => undoing?.isOwed);
  // What began last is undone first, so a resource outlasts the sagas in its body.
  const scopes = record.layout.flatMap(({ id }) => (sagas.owed.has(id) ? id : [])).reverse();
  const inOrder = scopes.flatMap((scope) => owed.filter(({ stored }) => sagas.undoers.get(stored?.id ?? "") === scope));
  if (inOrder.length === 0 && !isStopPending) return undefined;
  const cause = sagas.undoing?.cause;
  return {
    owed: [...new Set(inOrder.map(({ name }) => name))],
    hasBegun: sagas.undoing !== undefined,
    ...(isStopPending && { isStopPending }),
    ...(cause && { cause: runErrorOf(cause) }),
  };
}

function longLoopsOf({ run, steps, outcomes }: Reading): LoopDetail[] {
  return [...outcomes.instances].flatMap(([id, instances]) => {
    const name = `${run.steps.get(id)?.role} of ${steps.find(({ lists }) => lists.includes(id))?.name ?? "maps"}`;
    return instances
      .filter(({ length, read }) => sizeOf(read) < length)
      .map(({ outer, length, read, entry }) => ({
        name,
        item: outer,
        rounds: length,
        read,
        absorbed: entry.absorbed ?? 0,
      }));
  });
}

/** Each field is absent in a run that does not use its feature, which then costs no request. */
export async function flowOf(
  reading: Reading,
  isStopPending: boolean,
): Promise<Pick<RunDetail, "previous" | "cleanup" | "longLoops">> {
  const taken = usesPrevious(reading.plan.root) && (await reading.run.store.get<KeptEntry>(PREVIOUS, []));
  const [cleanup, longLoops] = [cleanupOf(reading, isStopPending), longLoopsOf(reading)];
  return {
    ...(taken && { previous: { runId: taken.from } }),
    ...(cleanup && { cleanup }),
    ...(longLoops.length > 0 && { longLoops }),
  };
}
