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

/** Keeps a reply for a callback that the run has not reached. False if one is kept already. */
export function keepReply(store: RunStore, to: Addressee, reply: Reply): Promise<boolean> {
  const kept = { ...store.common, ...keptKey(store, to), reply: JSON.stringify(reply) };
  return store.table.put(kept, [
    "attribute_not_exists(#pk) OR #takenIn < :execution OR (#reply = :reply AND attribute_not_exists(#takenIn))",
    { ":execution": to.execution, ":reply": kept.reply },
  ]);
}

function pinKey({ common }: RunStore, { step, path }: Place): Key {
  return { pk: common.pk, sk: `!replyFor|${entryKey(step, path)}` };
}

/** Notes which item a kept reply is for, so that a later execution finds it wherever the item is then. */
export async function pinReply(store: RunStore, place: Place, to: Addressee): Promise<void> {
  await store.table.put({ ...store.common, ...pinKey(store, place), to: JSON.stringify(to) });
}

/** Where a use's replies may be kept, the latest first: under its indices, and where an earlier execution pinned one. */
async function addressesOf(store: RunStore, place: Place, to: Addressee, amendments: Amendments): Promise<Addressee[]> {
  const pin = to.execution > 1 && to.item.length > 0 ? await store.table.get(pinKey(store, place)) : undefined;
  const earlier = pin && (JSON.parse(pin.to as string) as Addressee);
  // A generation is numbered by the execution that began it.
  const { generation } = amendmentOf(amendments, place.step, place.path);
  return earlier && earlier.execution < to.execution && earlier.execution >= generation ? [to, earlier] : [to];
}

/** Whether a reply may have been kept for a callback. */
export async function hasKeptReply(
  store: RunStore,
  place: Place,
  to: Addressee,
  amendments: Amendments,
): Promise<boolean> {
  const addresses = await addressesOf(store, place, to, amendments);
  return addresses.length > 1 || (await store.table.get(keptKey(store, to))) !== undefined;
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
  let latest: Reply | undefined;
  // One that a later reply has replaced is taken too, or it would answer the next attempt.
  for (const to of await addressesOf(store, use, { name, item: entry.item ?? [], execution }, amendments)) {
    const kept = await store.table.update(
      keptKey(store, to),
      ["SET #takenBy = :by, #takenIn = :in", { ...taker, ":in": execution }],
      ["attribute_exists(#reply) AND (attribute_not_exists(#takenBy) OR #takenBy = :by)", taker],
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
