import { randomUUID } from "node:crypto";
import { namedSteps } from "../pipeline/job.ts";
import { stepKindOf } from "../pipeline/kinds.ts";
import { checkOutput } from "../pipeline/semantics.ts";
import type { NamedSite } from "../pipeline/site.ts";
import { type CallEntry, entryKey } from "../store/entries.ts";
import { wrap } from "../store/envelope.ts";
import { storedName } from "../store/layout.ts";
import { LazyValue } from "../store/lazy-value.ts";
import { answer, type CallbackUse, keepReply, type Reply, takeKeptReply } from "../store/replies.ts";
import { type RunRecord, recordInlineBytes } from "../store/runs.ts";
import type { StoredRun } from "../store/stored-run.ts";
import { wake } from "../store/wake.ts";
import type { Target } from "./deployment.ts";
import { requireRun, storedRunOf } from "./records.ts";
import { Refusal, refuse } from "./refusal.ts";
import {
  isOfOwner,
  listsOfUses,
  meaningOf,
  placeOf,
  requireReplyItem,
  unnamedUnits,
  VagueReply,
} from "./reply-item.ts";
import { isCutOff } from "./show/sagas.ts";
import { hasIndices, type Indices } from "./units.ts";

/** Which of several waiting uses of a callback to answer. */
export interface ReplyOptions {
  /** Inside lists, the item's indices, outermost first. One that is undefined stands for whichever waits. */
  readonly item?: Indices;
  /** The token that `send` was given. A reply with the token of an earlier attempt is refused. */
  readonly token?: string;
}

/** What became of a reply: it answered a callback that was waiting, or is kept until the run gets there. */
export type ReplyResult = "answered" | "kept";

/** A `ReplyResult`, and whether a resume would drop the reply, which is known only by its indices. */
export interface ReplyReceipt {
  readonly result: ReplyResult;
  readonly isOnlyForExecution?: boolean;
}

const ANSWERED = "It has already been answered.";

async function usesOf(
  run: StoredRun,
  record: RunRecord,
  name: string,
  { item = [], token }: ReplyOptions,
): Promise<CallbackUse[]> {
  const found: CallbackUse[] = [];
  for (const step of record.layout.filter((each) => storedName(each) === name)) {
    const isMeant = await meaningOf(record, run, step, item);
    for await (const use of run.store.entries(entryKey(step.id, [])) as AsyncIterable<CallbackUse>) {
      const { entry } = use;
      if (token ? entry.token !== token || !hasIndices(entry.item ?? [], item) : !isMeant(use)) continue;
      // Within its execution, a repeated reply must not be left for the saga's next attempt.
      const isOver = entry.failure || (entry.done && isOfOwner(record, entry));
      if (isOver || !(await isCutOff(run, step, use.path, entry))) found.push(use);
    }
  }
  return found;
}

function answeredAt({ history }: CallEntry): number {
  return Math.max(...history.map(({ startedAt, ms }) => startedAt + ms));
}

function whyNotWaiting(record: RunRecord, uses: readonly CallbackUse[]): string {
  if (uses.some(({ entry }) => entry.failure)) return "It timed out or failed before this reply came.";
  if (uses.some(({ entry }) => entry.done)) return ANSWERED;
  if (record.status !== "RUNNING") return `The run is ${record.status}; resume it to ask again.`;
  return "The run has not reached it, or the item or token is not one that waits.";
}

/** A token exists only once its use has begun, and the code of format 1 looks for no kept reply. */
function mayKeep({ status, format }: RunRecord, { token }: ReplyOptions): boolean {
  return status === "RUNNING" && !token && format !== 1;
}

/** Whether the use that a reply is for has not begun, and may yet. */
function isAhead(
  record: RunRecord,
  run: StoredRun,
  name: string,
  uses: readonly CallbackUse[],
  options: ReplyOptions,
): boolean {
  const { item = [] } = options;
  const depths = listsOfUses(record, run, name).map(({ length }) => length);
  // A reply that names no item must not be left for another use than the one that was meant.
  const fits =
    depths.includes(item.length) && !item.includes(undefined) && (item.length > 0 || Math.max(...depths) === 0);
  if (!fits || !mayKeep(record, options)) return false;
  return !uses.some(({ entry }) => isOfOwner(record, entry) || (entry.done && record.generation === 0));
}

/** If the wait has just ended, the state that handles the timeout finds the stored reply and goes on with it. */
async function wakeWith({ clients }: Target, { token, value }: CallEntry): Promise<void> {
  const action = "wake the run. The reply is stored: send it again to wake it";
  await wake(clients, action, token as string, wrap({ reply: value }));
}

function refuseSeveral(name: string, waiting: readonly CallbackUse[]): never {
  const items = waiting.map(({ entry }) => entry.item?.join(".")).slice(0, 10);
  const which = items[0] ? `the item (${items.join(", ")})` : "the token";
  throw new Refusal("ReplyRefused", `"${name}" is waiting in ${waiting.length} places. Name ${which}.`);
}

/** Answers a callback, or keeps the reply until the run reaches it. */
export async function replyTo(
  target: Target,
  runId: string,
  name: string,
  value: unknown,
  options: ReplyOptions,
): Promise<ReplyReceipt> {
  const step = namedSteps(target.job.pipeline.node).get(name);
  if (!step || stepKindOf(step) !== "callback")
    throw new Refusal("ReplyRefused", `Job "${target.job.name}" has no callback "${name}".`);
  const record = await requireRun(target, runId);
  const run = await storedRunOf(target, record);
  const { store } = run;
  const notWaiting = (why: string): Refusal =>
    new Refusal("ReplyRefused", `"${name}" in run "${runId}" is not waiting for a reply. ${why}`);
  const save = async (): Promise<Reply> => ({
    id: randomUUID(),
    value: await LazyValue.ofValue(store, await checkOutput(step as NamedSite, value)).ref(
      recordInlineBytes(undefined),
    ),
  });

  let uses = await usesOf(run, record, name, options);
  if (uses.length === 0) await requireReplyItem(record, run, name, options.item ?? []);
  let reply = isAhead(record, run, name, uses, options) ? await save().catch(refuse) : undefined;
  const to = { name, item: (options.item ?? []) as number[], execution: record.executions };
  const place = reply && (await placeOf(record, run, name, to.item));
  const receipt: ReplyReceipt = { result: "kept", isOnlyForExecution: to.item.length > 0 && !place };
  if (reply) {
    if (!(await keepReply(store, to, reply, place))) throw notWaiting(ANSWERED);
    // A callback begins before it looks for a kept reply, so either it finds this one, or this finds it.
    uses = await usesOf(run, record, name, options);
    const hasBegun = uses.some(({ entry }) => isOfOwner(record, entry) && !entry.done && !entry.failure);
    if (!hasBegun) return receipt;
  }

  const current = uses.filter(({ entry }) => record.status === "RUNNING" && !entry.failure && isOfOwner(record, entry));
  const [waiting, ...others] = current.filter(({ entry }) => !entry.done);
  if (!waiting) {
    // Whoever stored the latest reply may have died before waking the run.
    const [answered] = current.map(({ entry }) => entry).sort((a, b) => answeredAt(b) - answeredAt(a));
    if (answered) await wakeWith(target, answered);
    const refusal = notWaiting(whyNotWaiting(record, uses));
    const missing = mayKeep(record, options) ? unnamedUnits(record, run, name, options.item ?? []) : [];
    throw missing.length > 0 ? new VagueReply(refusal, missing) : refusal;
  }
  if (others.length > 0) return reply ? receipt : refuseSeveral(name, [waiting, ...others]);

  const isKept = reply !== undefined;
  reply ??= await save().catch(refuse);
  const kept = await takeKeptReply(store, name, waiting, run.amendments);
  // Another use has taken it.
  if (isKept && !kept) return receipt;
  const winner = await answer(store, waiting, kept ?? reply, target.now());
  if (winner.id === (kept ?? reply).id) await wakeWith(target, winner);
  if (winner.id !== reply.id) throw notWaiting(whyNotWaiting(record, [{ ...waiting, entry: winner }]));
  return { result: "answered" };
}
