// What a run that has not ended is waiting for.

import { isQueued, Queue, queueIdOf } from "../store/queue.ts";
import { RUN_STATUSES, type RunRecord } from "../store/runs.ts";
import type { Target } from "./deployment.ts";
import type { ShownStatus, Wait } from "./detail.ts";
import { isStopPending } from "./pending-stop.ts";
import { runIdAt } from "./schedule/spans.ts";
import { repliesAwaited, signalsAwaited } from "./sharing/awaited.ts";
import { limitsAwaited } from "./sharing/limits.ts";

/** Every status that a run can be shown with. */
export const SHOWN_STATUSES: readonly ShownStatus[] = ["QUEUED", ...RUN_STATUSES];

const MOST_NAMED = 3;

/** Whether a run with this status has yet to end. */
export function isUnderWay(status: ShownStatus): status is "QUEUED" | "RUNNING" {
  return status === "QUEUED" || status === "RUNNING";
}

async function runsAhead({ storage }: Target, record: RunRecord): Promise<Wait[]> {
  if (!isQueued(record)) return [];
  const queue = new Queue(storage, queueIdOf(record));
  const { mayGo, waitingAhead, holders } = await queue.standing(record);
  if (mayGo) return [];
  const next = waitingAhead > 0 ? await queue.nextAhead(record) : undefined;
  const ahead = next === undefined ? holders.map(({ runId }) => runId).sort() : [next];
  const { concurrencyKey: key } = record;
  return [{ kind: "run", ahead, ...(key !== undefined && { key }) }];
}

/** Each makes no request for a job that does not use its feature. */
const FINDERS: readonly ((target: Target, record: RunRecord) => Promise<readonly Wait[]>)[] = [
  runsAhead,
  signalsAwaited,
  repliesAwaited,
  limitsAwaited,
];

/** What a run is waiting for now. */
export async function waitsOf(target: Target, record: RunRecord): Promise<Wait[]> {
  if (record.status !== "RUNNING") return [];
  return (await Promise.all(FINDERS.map((find) => find(target, record)))).flat();
}

/** What a run that the page has set aside is waiting for. */
export async function folderWait(target: Target, record: RunRecord): Promise<Wait> {
  const toStop = await isStopPending(target, record);
  return { kind: "stateFolder", ...(toStop && { toStop: true }) };
}

function some(names: readonly string[]): string {
  const more = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** A wait in words, to follow "waiting for". They hold the user's text as it is. */
export function describeWait(wait: Wait): string {
  switch (wait.kind) {
    case "limit":
      return `limit "${wait.name}"${wait.step === undefined ? "" : ` in ${wait.step}`}`;
    case "reply":
      return `a reply to "${wait.name}"`;
    case "run": {
      const runs = `${wait.ahead.length > 1 ? "one of the runs" : "run"} ${some(wait.ahead)}`;
      return wait.key === undefined ? runs : `${runs}, with the key "${wait.key}"`;
    }
    case "signal":
      return `signal "${wait.name}" with the key "${wait.key}"`;
    case "stateFolder":
      return `the state folder, which a stepline command is using${wait.toStop ? ", to clean up and stop" : ""}`;
    case "upstream": {
      const parts = wait.missing.map(({ start, end }) => `${runIdAt(Number(start))} to ${runIdAt(Number(end))}`);
      const runs = wait.runIds.length > 0 ? ` (not succeeded: ${some(wait.runIds)})` : "";
      return `job "${wait.job}" to cover ${some(parts)}${runs}`;
    }
  }
}
