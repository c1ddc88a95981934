// Gives the runs of a queue their turns. None of this asks the job's code, so a queue drains whatever is deployed meanwhile.
import { dismiss, type Observer } from "./dismiss.ts";
import { Queue, type QueuedRecord, queueIdOf, type Ticket } from "./queue.ts";
import { wake } from "./wake.ts";

const TICKETS_AT_ONCE = 4;

async function wakeRun({ storage }: Observer, { runId, token }: Ticket): Promise<boolean> {
  return token !== undefined && wake(storage.clients, `wake run "${runId}"`, token);
}

/** Wakes the runs whose turn it is, and gives the tickets of those that were not waiting to be woken. */
async function wakeNext(observer: Observer, queue: Queue): Promise<Ticket[]> {
  const placed = new Set((await queue.holders()).map(({ runId }) => runId));
  const silent: Ticket[] = [];
  for await (const ticket of queue.tickets(TICKETS_AT_ONCE)) {
    if (placed.has(ticket.runId)) continue;
    if (placed.size >= ticket.limit) break;
    placed.add(ticket.runId);
    if (!(await wakeRun(observer, ticket))) silent.push(ticket);
  }
  return silent;
}

/** Wakes the runs whose turn it is, past any that have ended in the line. `mayAsk` paces and ends the looks at those. */
export async function moveLine(observer: Observer, queue: Queue, mayAsk: () => Promise<boolean>): Promise<void> {
  for (let hasMoved = true; hasMoved; ) {
    hasMoved = false;
    for (const ticket of await wakeNext(observer, queue)) {
      if (!(await mayAsk())) return;
      if ((await dismiss(observer, queue, { ticket })) === "gone") hasMoved = true;
    }
  }
}

/**
 * Passes on the place or the turn of a run that has ended. False if it is not over yet. After the last try, the first in
 * line is woken to see to that itself.
 */
export async function passOn(observer: Observer, record: QueuedRecord, isLastTry: boolean): Promise<boolean> {
  const queue = new Queue(observer.storage, queueIdOf(record));
  const [holders, ticket] = await Promise.all([queue.holders(), queue.ticketOf(record)]);
  const holder = holders.find(({ runId }) => runId === record.runId);
  const fate = await dismiss(observer, queue, { holder, ticket });
  if (fate === "gone") await wakeNext(observer, queue);
  const first = fate === "lingering" && isLastTry && (await queue.tickets(1).next()).value;
  if (first) await wakeRun(observer, first);
  return fate === "gone";
}
