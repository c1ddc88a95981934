// A run's own part in a job's `concurrency`: it takes a place or waits for one, and passes it on when it has succeeded.
import { concurrencyKeyOf } from "../../lib/pipeline/concurrency.ts";
import { pool } from "../../lib/pipeline/eventually.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import { hashText } from "../../lib/store/digest.ts";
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
import { wake } from "../../lib/store/wake.ts";
import { QUEUED, STILL_RUNNING } from "../../lib/synth/error-names.ts";
import type { RunHeader, Start } from "../../lib/synth/protocol.ts";
import { writeLog } from "../shared/log.ts";
import type { Host, Session } from "../shared/session.ts";
import { Ready, routed } from "../shared/thrown.ts";

const WAKES_AT_ONCE = 16;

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

const queued = (runId: string): Error => routed(QUEUED, { message: `Run "${runId}" is queued behind other runs.` });

/** Takes the run's place, if its job has places. Without one it joins the line, and is sent to sleep. */
export async function takePlace(host: Host, record: RunRecord, redrives: number): Promise<void> {
  if (!isQueued(record)) return;
  const rank = rankNow(record, redrives);
  const queue = new Queue(host.storage, queueIdOf(record));
  if (await queue.enter(record, host.hostId)) return;
  await queue.wait(record, { rank });
  throw queued(record.runId);
}

/** A redrive goes on in the middle of the machine, in any function. Only the control function deals in tickets. */
export async function retakePlace({ plan, storage, hostId }: Host, { id }: RunHeader): Promise<void> {
  const record = plan.job.concurrency && (await new Runs(storage).get(id));
  if (isQueued(record) && !(await new Queue(storage, queueIdOf(record)).enter(record, hostId, false))) throw queued(id);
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

/** Has a Task of a redriven run sleep. False once the run has its place, which wakes its other branches too. */
export async function awaitPlace(session: Session, token: string): Promise<boolean> {
  const { plan, storage, store, run, hostId } = session;
  const record = plan.job.concurrency && (await new Runs(storage).get(run.id));
  if (!isQueued(record)) return false;
  // A ticket has one token, and any number of branches may sleep. Each is listed before it looks, so none is missed.
  const prefix = `!queued|${run.execution}|`;
  await store.table.put({ ...store.common, sk: prefix + hashText(token), token }, ["attribute_not_exists(#pk)"]);
  while (!(await new Queue(storage, queueIdOf(record)).enter(record, hostId))) {
    if (!(await leaveToken(session, record, run.redrives, token))) return true;
  }
  const others: string[] = [];
  for await (const item of store.table.query(store.common.pk, prefix)) {
    if (item.token !== token) others.push(item.token as string);
  }
  await pool(others.length, WAKES_AT_ONCE, (at) => wake(storage.clients, `wake run "${run.id}"`, others[at] as string));
  return false;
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
