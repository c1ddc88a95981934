// Replies to callbacks. The table, not Step Functions, decides between two replies, or a reply and the timeout.
import { type Amendments, amendmentOf } from "./amendments.ts";
import type { Ref } from "./blobs.ts";
import { type CallEntry, entryKey } from "./entries.ts";
import { executionOf, RANKS, type Term } from "./epochs.ts";
import { endedRankOfFormat1 } from "./format1.ts";
import type { FoundEntry, RunStore } from "./run-store.ts";
import type { Key } from "./table.ts";

/** A reply. Its id tells it from an equal one that got there first. */
export interface Reply {
  readonly id: string;
  readonly value: Ref;
}

/** One use of a callback, for one item. */
export type CallbackUse = FoundEntry & { readonly entry: CallEntry & { readonly id?: string } };

/** Which callback a reply is kept for, and in which execution that is. */
export interface Addressee {
  readonly name: string;
  readonly item: readonly number[];
  readonly execution: number;
}

/** A callback's step, and the ids of its item. */
export type Place = Pick<FoundEntry, "step" | "path">;

function keptKey({ common }: RunStore, { name, item, execution }: Addressee): Key {
  // After a resume, the same indices may be those of another item.
  const which = item.length > 0 ? `${item.join(".")}@${execution}` : "";
  return { pk: common.pk, sk: `!reply|${which}|${name}` };
}

function placeKey({ common }: RunStore, { step, path }: Place): Key {
  return { pk: common.pk, sk: `!replyFor|${entryKey(step, path)}` };
}

/**
 * Keeps a reply for a callback that the run has not reached. False if one is kept already.
 * With a `place` it follows its item, wherever a retry or a resume puts that.
 */
export async function keepReply(store: RunStore, to: Addressee, reply: Reply, place?: Place): Promise<boolean> {
  if (place && (await store.table.get(keptKey(store, to)))?.reply) return false;
  const address = place ? { ...placeKey(store, place), keptIn: to.execution } : keptKey(store, to);
  const kept = { ...store.common, ...address, reply: JSON.stringify(reply) };
  return store.table.put(kept, [
    "attribute_not_exists(#reply) OR #takenIn < :execution OR " +
      "(attribute_not_exists(#takenIn) AND (#reply = :reply OR #keptIn < :execution))",
    { ":execution": to.execution, ":reply": kept.reply },
  ]);
}

/** Drops the replies that are kept only by their indices for some callbacks, in the lists inside one item. */
export async function dropRepliesByIndex(
  { table, common }: RunStore,
  names: readonly string[],
  { item, execution }: Omit<Addressee, "name">,
): Promise<void> {
  for await (const kept of table.query(common.pk, `!reply|${item.map((index) => `${index}.`).join("")}`)) {
    const sk = kept.sk as string;
    if (kept.reply && names.some((name) => sk.endsWith(`@${execution}|${name}`)))
      await table.update({ pk: common.pk, sk }, ["REMOVE #reply"], ["attribute_not_exists(#takenBy)"]);
  }
}

/** Where a use's replies may be kept. One under its indices is of this execution, so it stands. */
function keysOf(store: RunStore, place: Place, to: Addressee): Key[] {
  return to.item.length > 0 ? [keptKey(store, to), placeKey(store, place)] : [keptKey(store, to)];
}

/** Whether a reply may have been kept for a callback. */
export async function hasKeptReply(store: RunStore, place: Place, to: Addressee): Promise<boolean> {
  return (await Promise.all(keysOf(store, place, to).map((key) => store.table.get(key)))).some(Boolean);
}

/** The reply that was kept for a callback, if no other use or round has taken it. It is then this one's. */
export async function takeKeptReply(
  store: RunStore,
  name: string,
  use: CallbackUse,
  amendments: Amendments,
): Promise<Reply | undefined> {
  const { step, path, entry } = use;
  const execution = executionOf(entry.term as Term);
  const taker = { ":by": `${entryKey(step, path)}|${entry.epoch}` };
  // A generation is numbered by the execution that began it.
  const { generation } = amendmentOf(amendments, step, path);
  let latest: Reply | undefined;
  // One that a later reply has replaced is taken too, or it would answer the next attempt.
  for (const key of keysOf(store, use, { name, item: entry.item ?? [], execution })) {
    const kept = await store.table.update(
      key,
      ["SET #takenBy = :by, #takenIn = :in", { ...taker, ":in": execution }],
      [
        "attribute_exists(#reply) AND (attribute_not_exists(#takenBy) OR #takenBy = :by) AND " +
          "(attribute_not_exists(#keptIn) OR #keptIn >= :generation)",
        { ...taker, ":generation": generation },
      ],
    );
    latest ??= kept && JSON.parse(kept.reply as string);
  }
  return latest;
}

/** Stores a reply as the result of a use that waits, and gives the entry that stands. */
export function answer(
  store: RunStore,
  { step, path, entry }: CallbackUse,
  reply: Reply,
  now: number,
): Promise<CallbackUse["entry"]> {
  const history = entry.history.map((call) =>
    call === entry.history.at(-1) ? { ...call, ms: Math.max(0, now - call.startedAt) } : call,
  );
  const rank = store.table.format === 1 ? endedRankOfFormat1(entry) : RANKS.ended(entry.epoch, entry.term as Term);
  return store.put(step, path, { ...entry, ...reply, rank, done: true, history });
}
