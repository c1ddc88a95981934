// Lambda cannot be stopped, so work in a saga can outlive its state. Each invocation says that it is at work, and only
// then looks whether it still may; whoever undoes says first that nobody may, and then waits for those at work.

import { randomUUID } from "node:crypto";
import { MOST_RESOURCES } from "../../lib/pipeline/resources.ts";
import { ancestors, listsAround, type Site } from "../../lib/pipeline/site.ts";
import { isOutwaited } from "../../lib/pipeline/undoing.ts";
import { hashText } from "../../lib/store/digest.ts";
import type { ItemPath } from "../../lib/store/entries.ts";
import { sortable } from "../../lib/store/epochs.ts";
import { workingPartition } from "../../lib/store/schema.ts";
import type { Key } from "../../lib/store/table.ts";
import type { LaneData, LaneId, StateData } from "../../lib/synth/protocol.ts";
import type { Whereabouts } from "../shared/position.ts";
import type { Session } from "../shared/session.ts";

/** An invocation or a task that may be at work, with the lane that it is, or that has handed it a saga to undo. */
interface Worker extends Key, Partial<LaneId> {
  readonly execution: number;
  readonly site: number;
  readonly path: string;
  /** Identifies its state, and the lane or errand that it was for. */
  readonly strand: string;
  readonly hostId?: string;
  /** Marks a task. If its state is cut off after all, an undo waits until this time: as long as a Lambda can run. */
  readonly until?: number;
}

const partitionOf = ({ store }: Session): string => workingPartition(store.common.pk);

function strandOf(task: number, data: StateData | LaneData): string {
  const { path, errand } = data.position;
  return hashText(JSON.stringify([task, path, errand?.number, "lane" in data && data.lane.number]));
}

/** Those that have not ended, and whose Lambda has not timed out. The sort key starts with that time, and tasks come after all times. */
async function atWork(session: Session): Promise<Worker[]> {
  const found: Worker[] = [];
  for await (const item of session.store.table.between(partitionOf(session), sortable(Date.now(), 9), "~")) {
    if (item.hostId === session.hostId) found.push(item as unknown as Worker);
  }
  return found;
}

/** Word is deleted, or each item of a list would read that of all the items before it. */
async function end({ store }: Session, { pk, sk }: Key): Promise<void> {
  await store.table.delete({ pk, sk });
}

/** Does an invocation's work, with word of it in the table. It gives `work` the key of that word. */
export async function whilePresent<Result>(
  session: Session,
  [task, site]: readonly [index: number, site: Site],
  data: StateData | LaneData,
  work: (presence: string) => Promise<Result>,
): Promise<Result> {
  const { store, run, hostId } = session;
  if (data.crashedIn !== undefined) {
    const strand = strandOf(data.crashedIn, data);
    const dead = (await atWork(session)).findLast((worker) => worker.strand === strand);
    if (dead) await end(session, dead);
  }
  const key = { pk: partitionOf(session), sk: `${sortable(Date.now() + session.remainingMs(), 9)} ${randomUUID()}` };
  const where = { execution: run.execution, site: site.id, path: data.position.path.join(".") };
  const lane = "lane" in data ? { wave: data.wave.id, lane: data.lane.number } : data.position.errand?.sentBy;
  const worker: Worker = { ...key, ...where, ...lane, strand: strandOf(task, data), hostId };
  await store.table.put({ ...store.common, ...worker }, ["attribute_not_exists(#pk)"]);
  try {
    return await work(key.sk);
  } finally {
    // Word that stays only makes an undo wait until this Lambda's timeout.
    await end(session, key).catch(() => {});
  }
}

/** Leaves word that a task in a saga or in its undo steps is at work, or no longer. */
export async function noteTask(session: Session, site: Site, { path }: Whereabouts, isAtWork: boolean): Promise<void> {
  const { store, run, hostId } = session;
  if (!ancestors(site).some((scope) => scope.kind === "saga" && scope.role !== "implicit")) return;
  const strand = hashText(JSON.stringify([site.id, path]));
  const key = { pk: partitionOf(session), sk: `task ${run.execution} ${strand}` };
  const until = Date.now() + MOST_RESOURCES.timeoutMs;
  const worker = { execution: run.execution, site: site.id, path: path.join("."), strand, hostId, until };
  await (isAtWork ? store.table.set(key, { ...worker, ttl: store.common.ttl }) : end(session, key));
}

/** Whether a task that must not be cut off is at work in this execution. */
export async function hasOutwaitedTasks(session: Session): Promise<boolean> {
  const { plan, run } = session;
  return (await atWork(session)).some(
    ({ until, execution, site }) => until && execution === run.execution && isOutwaited(plan.sites[site] as Site),
  );
}

/** Whether another invocation may be at work in a site, for the item with this path. */
export async function isAtWorkIn(session: Session, site: Site, path: ItemPath): Promise<boolean> {
  const { plan, run, presence } = session;
  const prefix = path.map((id) => `${id}.`).join("");
  const isInside = (worker: Worker): boolean => {
    const own = plan.sites[worker.site] as Site;
    return [own, ...ancestors(own)].includes(site) && `${worker.path}.`.startsWith(prefix);
  };
  const workers = await atWork(session);
  const self = workers.find(({ sk }) => sk === presence);
  // Step Functions may have given up on an earlier invocation of the relay that asks.
  const isTwin = (worker: Worker): boolean => worker.site === self?.site && worker.path === self.path;
  // Or on one of a lane that had the item in hand: the one that has sent the relay, or any of an earlier wave.
  const heldItem = (worker: Worker): boolean =>
    self?.wave !== undefined &&
    worker.site === listsAround(site).at(-1)?.id &&
    worker.path === path.slice(0, -1).join(".") &&
    (worker.wave !== self.wave || worker.lane === self.lane);
  // The site numbers of an earlier execution mean nothing, and none of its work is wanted any more.
  const others = workers.filter(
    (worker) =>
      worker !== self && (worker.execution < run.execution || isTwin(worker) || heldItem(worker) || isInside(worker)),
  );
  // These tasks have lost their states, so nobody else takes their word back.
  const givenUp = others.filter(({ until = Infinity }) => until <= Date.now());
  await Promise.all(givenUp.map((worker) => end(session, worker)));
  return others.length > givenUp.length;
}
