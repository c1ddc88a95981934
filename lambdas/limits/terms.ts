// Jobs on one table may be deployed from different apps, so that only the table sees that they disagree about a limit.
import { type Limit, limitsDiffer, termsOf } from "../../lib/pipeline/limit.ts";
import { limitPrefix } from "../../lib/store/limits.ts";
import type { Fields } from "../../lib/store/table.ts";
import { writeLog } from "../shared/log.ts";
import type { Session } from "../shared/session.ts";

const NOTE_EVERY_MS = 3_600_000;
const REMEMBERED_MS = 86_400_000;

/** When this process last told the table about each limit. */
const notedAt = new Map<string, number>();

/**
 * Notes that a job uses a limit, or says why it must not. A job that has used the limit before is only warned: while
 * a change is deployed, old runs go on with the old bounds.
 */
export async function registerUse({ store, plan, run }: Session, limit: Limit): Promise<string | undefined> {
  const [now, job, terms] = [Date.now(), plan.job.name, termsOf(limit)];
  if ((notedAt.get(limit.name) ?? -Infinity) > now - NOTE_EVERY_MS) return undefined;
  const pk = `${limitPrefix(limit.name)}users`;
  const users: Fields[] = [];
  for await (const user of store.table.query(pk, "")) users.push(user);
  const own = users.find(({ sk }) => sk === job);
  const rival = users.find((user) => user !== own && user.terms !== terms && Number(user.at) > now - REMEMBERED_MS);
  if (rival) {
    const other = `${rival.terms} in job "${rival.sk}", which has used it on this table in the last day`;
    const message = limitsDiffer(limit.name, `${terms} in job "${job}"`, other);
    if (!own) return message;
    writeLog({ job, run: run.id }, "WARN", message);
  }
  if (own?.terms !== terms || Number(own.at) < now - NOTE_EVERY_MS) {
    const isNewest = "attribute_not_exists(#at) OR #at <= :now";
    await store.table.put({ pk, sk: job, terms, at: now }, [isNewest, { ":now": now }]);
  }
  notedAt.set(limit.name, now);
  return undefined;
}
