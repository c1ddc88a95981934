// Moves a job's queues on, from outside its runs.
import { dismiss } from "../../store/dismiss.ts";
import { isQueued, Queue, queueIdOf, type Ticket } from "../../store/queue.ts";
import { wake } from "../../store/wake.ts";
import type { Target } from "../deployment.ts";
import { quota } from "../quota.ts";
import { runIdOf, type StatusChange } from "../status-event.ts";

const TICKETS_AT_ONCE = 4;
// Of the account's 15 calls of DescribeExecution a second, a sweep leaves some to resumes and listings.
const awaitTurnToDescribe = quota(100, 100);

/** Wakes the runs whose turn it is, and gives the tickets of those that were not waiting to be woken. */
async function wakeNext({ clients }: Target, queue: Queue): Promise<Ticket[]> {
  const placed = new Set((await queue.holders()).map(({ runId }) => runId));
  const silent: Ticket[] = [];
  for await (const ticket of queue.tickets(TICKETS_AT_ONCE)) {
    const { runId, limit, token } = ticket;
    if (placed.has(runId)) continue;
    if (placed.size >= limit) break;
    placed.add(runId);
    if (!token || !(await wake(clients, `wake run "${runId}"`, token))) silent.push(ticket);
  }
  return silent;
}

/** Passes on the place or the turn of the run that an execution owned. False if the run is not over yet. */
export async function passOnPlace(target: Target, ended: StatusChange): Promise<boolean> {
  const runId = runIdOf(ended);
  const record = runId === undefined ? undefined : await target.runs.get(runId);
  if (!isQueued(record) || record.owner.arn !== ended.executionArn) return true;
  const queue = new Queue(target.storage, queueIdOf(record));
  const [holders, ticket] = await Promise.all([queue.holders(), queue.ticketOf(record)]);
  const holder = holders.find((other) => other.runId === runId);
  const succeeded = ended.status === "SUCCEEDED" ? ended.executionArn : undefined;
  if (!(await dismiss({ ...target, succeeded }, queue, { holder, ticket }))) return false;
  await wakeNext(target, queue);
  return true;
}

/** Does for a queue whatever a lost event or a lost wake-up has left undone, while there is time. */
export async function sweepQueue(target: Target, id: string, hasTime: () => boolean): Promise<void> {
  const queue = new Queue(target.storage, id);
  for (const holder of await queue.holders()) {
    await awaitTurnToDescribe(target);
    await dismiss(target, queue, { holder });
  }
  for (let hasMoved = true; hasMoved && hasTime(); ) {
    hasMoved = false;
    for (const ticket of await wakeNext(target, queue)) {
      await awaitTurnToDescribe(target);
      if (await dismiss(target, queue, { ticket })) hasMoved = true;
    }
  }
}
