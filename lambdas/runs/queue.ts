// A run's own part in a job's `concurrency`: it takes a place or waits for one, and passes it on when it has succeeded.
import { concurrencyKeyOf } from "../../lib/pipeline/concurrency.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import { dismiss, type Observer } from "../../lib/store/dismiss.ts";
import { startRequestOf } from "../../lib/store/envelope.ts";
import { rankFrom, sortable, termFrom } from "../../lib/store/epochs.ts";
import { machineArnOf } from "../../lib/store/events.ts";
import { ServiceFault } from "../../lib/store/fault.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { isQueued, Queue, type QueuedRecord, queueIdOf } from "../../lib/store/queue.ts";
import { RunStore } from "../../lib/store/run-store.ts";
import { type RunRecord, Runs } from "../../lib/store/runs.ts";
import { moveLine, passOn } from "../../lib/store/turns.ts";
import { QUEUED, STILL_RUNNING } from "../../lib/synth/error-names.ts";
import type { RunHeader, Start } from "../../lib/synth/protocol.ts";
import { writeLog } from "../shared/log.ts";
import type { Host, Session } from "../shared/session.ts";
import { Ready, routed } from "../shared/thrown.ts";

/** What a record says of its run's queue. Each execution works it out anew, since the code may have changed. */
export async function queueFields(
  { plan: { job }, storage }: Host,
  { runId, input, expiresAt }: { readonly runId: string; readonly input: Ref; readonly expiresAt?: number },
): Promise<Pick<RunRecord, "concurrencyKey" | "concurrencyLimit">> {
  const value = job.concurrency?.key && (await LazyValue.ofRef(new RunStore(storage, runId, expiresAt), input).value());
  return { concurrencyKey: concurrencyKeyOf(job, value), concurrencyLimit: job.concurrency?.limit };
}

function rankNow({ executions }: QueuedRecord, redrives: number): string {
  return rankFrom(termFrom(executions, redrives), sortable(Date.now(), 9));
}

/** Takes the run's place, if its job has places. Without one it joins the line, and throws `otherwise`. */
export async function takePlace(host: Host, record: RunRecord, redrives: number, otherwise = QUEUED): Promise<void> {
  if (!isQueued(record)) return;
  const rank = rankNow(record, redrives);
  const queue = new Queue(host.storage, queueIdOf(record));
  if (await queue.enter(record, host.hostId)) return;
  await queue.wait(record, { rank });
  throw routed(otherwise, { message: `Run "${record.runId}" is queued behind other runs.` });
}

/** A redrive goes on in the middle of the machine, so its state is retried until the run has a place again. */
export async function retakePlace(host: Host, { id }: RunHeader, redrives: number): Promise<void> {
  const record = host.plan.job.concurrency && (await new Runs(host.storage).get(id));
  if (record) await takePlace(host, record, redrives, STILL_RUNNING);
}

function observerIn({ storage, hostId }: Host, execution: string): Observer {
  return { storage, hostId, now: Date.now, stateMachineArn: machineArnOf(execution) };
}

/** Leaves the token that wakes a queued run, and says whether its turn has come meanwhile. */
async function leaveToken(host: Host, record: QueuedRecord, redrives: number, token: string): Promise<boolean> {
  const queue = new Queue(host.storage, queueIdOf(record));
  await queue.wait(record, { rank: rankNow(record, redrives), token });
  const { mayGo, waitingAhead, holders } = await queue.standing(record);
  if (mayGo) return true;
  // Only queues in which a run waits are swept, so the first to come may find a holder that ended long ago.
  // And a deploy may have taken the sweep away, so a run that looks again does its work.
  const [isFirst, isBack] = [waitingAhead === 0, host.retries > 0];
  const observer = observerIn(host, record.owner.arn);
  const [holder] = isFirst || isBack ? holders : [];
  const fate = holder && (await dismiss(observer, queue, { holder }));
  if (isFirst && fate === "gone") return true;
  if (isFirst && fate === "lingering")
    throw routed(STILL_RUNNING, { message: `A call of run "${holder?.runId}" may still be going on.` });
  if (isBack) await moveLine(observer, queue, async () => !host.signal.aborted);
  else writeLog({ job: host.storage.job, run: record.runId }, "INFO", "Queued behind other runs.");
  return false;
}

/** Has a queued run wait, or sends it back to take its place. */
export async function standBy(host: Host, start: Start, redrives: number, token: string): Promise<void> {
  const record = await new Runs(host.storage).get(startRequestOf(start.input, start.name).runId);
  if (!isQueued(record) || record.owner.arn !== start.execution) throw new Ready();
  if (await leaveToken(host, record, redrives, token)) throw new Ready();
}

/** Passes on the place of a run that has succeeded. A fault must not fail it now, and the sweep makes up for one. */
export async function leavePlace(session: Session): Promise<void> {
  const { storage, run } = session;
  try {
    const record = await new Runs(storage).get(run.id);
    if (isQueued(record)) await passOn({ ...observerIn(session, run.owner), succeeded: run.owner }, record, true);
  } catch (error) {
    if (!(error instanceof ServiceFault)) throw error;
    writeLog({ job: storage.job, run: run.id }, "WARN", `${error.message} The run's place is passed on later.`);
  }
}
