// The control function's part in the line for a limit, which a stage's own Lambda has sent its Task to.
import { LimitLine } from "../../lib/store/limit-line.ts";
import { readWaitNote, writeWaitNote } from "../../lib/store/limits.ts";
import { type Session, termOf } from "../shared/session.ts";
import { asleepUntil, type Caller, keyOf } from "./waiter.ts";

/** Leaves the token that wakes a Task. False if it is not waiting for a limit. */
export async function joinLine(session: Session, caller: Caller, token: string): Promise<boolean> {
  const { table, common } = session.store;
  const key = { ...common, sk: keyOf(caller) };
  const note = await readWaitNote(table, key);
  if (note?.term !== termOf(session) || !note.away?.inLine || !note.waiting) return false;
  if (session.retries > 0)
    await writeWaitNote(table, key, { ...note, waiting: { ...note.waiting, until: asleepUntil() } });
  const line = new LimitLine(session.storage, note.waiting.limit);
  await line.join(key, note, note.away.since, token);
  // One at the front is woken at once, and the line moves even if a deploy has taken the sweep away.
  await line.move(Date.now());
  return true;
}
