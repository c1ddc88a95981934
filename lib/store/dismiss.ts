// A run that dies cannot free its own place, so whoever finds that a run is over does it.
import { MOST_RESOURCES } from "../pipeline/resources.ts";
import { callMayBeRunning, type Hindsight, laneMayBeRunning } from "./leases.ts";
import { type ExecutionState, ownerState } from "./owner.ts";
import { type Holder, isQueued, type Queue, queueIdOf, type Ticket } from "./queue.ts";
import { type JobStorage, RunStore } from "./run-store.ts";
import { type RunRecord, Runs } from "./runs.ts";
import { StoredItem, StoredRun } from "./stored-run.ts";

/** One who looks at the runs in a queue. */
export interface Observer {
  readonly storage: JobStorage;
  readonly stateMachineArn: string;
  readonly now: () => number;
  readonly hostId?: string;
  /** An execution that has closed its run as succeeded, and so calls nothing more. */
  readonly succeeded?: string;
}

/** What a run has in a queue, as it was read before the run was looked at. */
export interface Presence {
  readonly holder?: Holder;
  readonly ticket?: Ticket;
}

// A Lambda that was invoked as its execution ended has no lease until it has started, which can take this long.
const STARTUP_MS = 10_000;

async function hasOpenCalls(storage: JobStorage, record: RunRecord, hindsight: Hindsight): Promise<boolean> {
  const store = new RunStore(storage, record.runId, record.expiresAt);
  const run = new StoredRun(store, record.layout, await store.amendments(record.amendments));
  let isOpen = false;
  run.onOpenLane = (page) => {
    isOpen ||= laneMayBeRunning(page, hindsight);
  };
  for await (const { step, path, entry } of store.entries()) {
    if (entry.kind === "list" && entry.endedIn !== entry.term) {
      for await (const _ of new StoredItem(run, path, { [step]: entry }, []).items(step)) if (isOpen) break;
    }
    if (isOpen || callMayBeRunning(entry, hindsight)) return true;
  }
  return false;
}

async function stateOf(observer: Observer, record: RunRecord): Promise<ExecutionState> {
  // As for a resume, STOPPED in a record means that StopExecution was accepted, which DescribeExecution may not show yet.
  const isKnown = record.status === "STOPPED" || record.owner.arn === observer.succeeded;
  if (isKnown) return { status: record.status, endedAt: record.ending?.endedAt };
  return ownerState(observer.storage.clients, observer.stateMachineArn, record, observer.now());
}

/** Whether a Lambda of a run whose execution has ended may still be at work. */
async function mayBeWorking(
  { storage, now, hostId }: Observer,
  record: RunRecord,
  holder: Holder,
  { status, endedAt = record.owner.startedAt }: ExecutionState,
): Promise<boolean> {
  const sinceMs = now() - endedAt;
  if (holder.hostId !== hostId || sinceMs > MOST_RESOURCES.timeoutMs + STARTUP_MS) return false;
  const wasCutOff = [status, record.status].some((ended) => ended === "STOPPED" || ended === "TIMED_OUT");
  const hasSiblings = record.layout.some(({ kind, branch }) => kind === "each" || branch !== undefined);
  // An execution that ends by itself has waited for its only branch, but not for the calls of an earlier one.
  if (!wasCutOff && !hasSiblings && !record.interrupted) return false;
  if (sinceMs < STARTUP_MS && status !== "SUCCEEDED") return true;
  const interrupted = wasCutOff ? record.executions : record.interrupted;
  return hasOpenCalls(storage, record, { now: now(), hostId, interrupted });
}

/** What became of a run in a queue. A lingering one has ended, and keeps its place while its calls may be going on. */
export type Fate = "running" | "lingering" | "gone";

/** Takes a run out of a queue, if it has ended and its calls are over. */
export async function dismiss(observer: Observer, queue: Queue, { holder, ticket }: Presence): Promise<Fate> {
  const runId = (holder ?? ticket)?.runId;
  const record = runId === undefined ? undefined : await new Runs(observer.storage).get(runId);
  // A resume on other code may have moved the run to another queue, or to none.
  if (isQueued(record) && queueIdOf(record) === queue.id) {
    const state = await stateOf(observer, record);
    if (state.status === "RUNNING") return "running";
    if (holder && (await mayBeWorking(observer, record, holder, state))) return "lingering";
  }
  if (ticket) await queue.drop(ticket);
  if (holder) await queue.free(holder);
  return "gone";
}
