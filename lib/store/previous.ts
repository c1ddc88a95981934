// Finds a job's previous output. Runs are listed by their start, so each that succeeds leaves a pointer by processing date.
import { FatalError } from "../pipeline/errors.ts";
import { hashText } from "./digest.ts";
import { LazyValue } from "./lazy-value.ts";
import { type JobStorage, RunStore } from "./run-store.ts";
import { isExpired, type RunRecord, Runs } from "./runs.ts";
import { type Key, Table } from "./table.ts";

type Dated = Pick<RunRecord, "runId" | "processingDate" | "concurrencyKey">;

/** The id of the entry in which a run keeps its previous output. */
export const PREVIOUS = "!previous";

const PAGE = 20;

/** No run id holds a tab. */
function partitionOf({ job }: JobStorage, concurrencyKey: string | undefined): string {
  return `${job}#\tsucceeded${concurrencyKey === undefined ? "" : ` ${hashText(concurrencyKey)}`}`;
}

const isoOf = (time: number): string => new Date(time).toISOString();

/** Leaves the pointer to a run that is about to succeed. Readers check the record, so success stays the only commit. */
export async function pointTo(storage: JobStorage, { runId, processingDate, concurrencyKey }: Dated): Promise<void> {
  const item = { pk: partitionOf(storage, concurrencyKey), sk: `${isoOf(processingDate)} ${runId}`, runId };
  await new Table(storage.clients.dynamodb, storage.tableName).put(item, ["attribute_not_exists(#pk)"]);
}

/** Points to the runs that succeeded on code with no `previous`. Only those since the last look are read. */
async function catchUp(storage: JobStorage, table: Table, runs: Runs): Promise<void> {
  const key: Key = { pk: partitionOf(storage, undefined), sk: "!listed" };
  const listed = String((await table.get(key))?.cursor ?? "");
  let newest: string | undefined;
  for await (const { runId, cursor } of runs.list("SUCCEEDED", PAGE)) {
    if (cursor <= listed) break;
    newest ??= cursor;
    await pointTo(storage, (await runs.get(runId)) as RunRecord);
  }
  if (!newest) return;
  await table.put({ ...key, cursor: newest }, ["attribute_not_exists(#pk) OR #cursor < :new", { ":new": newest }]);
}

/** The output of the succeeded run with the latest processing date before this one's, and the same concurrency key. */
export async function findPrevious(
  storage: JobStorage,
  runId: string,
): Promise<{ readonly runId: string; readonly output: LazyValue } | undefined> {
  const [table, runs] = [new Table(storage.clients.dynamodb, storage.tableName), new Runs(storage)];
  const [own] = await Promise.all([runs.get(runId), catchUp(storage, table, runs)]);
  const { processingDate, concurrencyKey } = own as RunRecord;
  for await (const pointer of table.between(partitionOf(storage, concurrencyKey), "0", isoOf(processingDate), {
    pageSize: PAGE,
    order: "descending",
  })) {
    const record = await runs.get(String(pointer.runId));
    if (record?.status !== "SUCCEEDED" || !record.ending?.output || record.concurrencyKey !== concurrencyKey) continue;
    if (isExpired(record, Date.now())) {
      throw new FatalError(
        "PreviousExpired",
        `The previous run of job "${storage.job}", "${record.runId}", has expired, and its output with it. Deploy a ` +
          "retention longer than the time between runs, and let one run succeed on code that does without previous().",
      );
    }
    const store = new RunStore(storage, record.runId, record.expiresAt);
    return { runId: record.runId, output: LazyValue.ofRef(store, record.ending.output) };
  }
  return undefined;
}
