// Finds a job's previous output. Runs are listed by their start, so each that succeeds leaves a pointer by processing date.
import { FatalError } from "../pipeline/errors.ts";
import { hashText } from "./digest.ts";
import { LazyValue } from "./lazy-value.ts";
import { type JobStorage, RunStore } from "./run-store.ts";
import { isExpired, type RunListing, type RunRecord, Runs } from "./runs.ts";
import { type Key, Table } from "./table.ts";

type Dated = Pick<RunRecord, "runId" | "processingDate" | "concurrencyKey">;

/** A job's previous output, and whose it is. */
export interface Previous {
  readonly runId: string;
  readonly output: LazyValue;
  /** The date under which later runs are to find the run that asked, if its own would not put it after that one. */
  readonly datedAt?: number;
}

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

/** Points to the runs that succeeded on code with no `previous`. A first look may be cut short, so it notes how far it has come. */
async function catchUp(storage: JobStorage, table: Table, runs: Runs): Promise<void> {
  const key: Key = { pk: partitionOf(storage, undefined), sk: "!listed" };
  const batch: RunListing[] = [];
  const flush = async (): Promise<void> => {
    const cursor = batch.at(-1)?.cursor;
    await Promise.all(batch.splice(0).map(async ({ runId }) => pointTo(storage, (await runs.get(runId)) as RunRecord)));
    if (cursor)
      await table.put({ ...key, cursor }, ["attribute_not_exists(#pk) OR #cursor < :new", { ":new": cursor }]);
  };
  for await (const listing of runs.listForward("SUCCEEDED", (await table.get(key))?.cursor as string | undefined)) {
    if (batch.push(listing) === PAGE) await flush();
  }
  await flush();
}

/** Whether a run has only its start for a date, and takes turns. Runs that start together get their turns in any order. */
function followsItsTurn({ processingDate, startedAt, concurrencyLimit, executions }: RunRecord): boolean {
  return processingDate === startedAt && concurrencyLimit === 1 && executions === 1;
}

/** The output of the succeeded run with the latest processing date before this one's, and the same concurrency key. */
export async function findPrevious(storage: JobStorage, runId: string): Promise<Previous | undefined> {
  const [table, runs] = [new Table(storage.clients.dynamodb, storage.tableName), new Runs(storage)];
  const [own] = await Promise.all([runs.get(runId), catchUp(storage, table, runs)]);
  const { processingDate, concurrencyKey } = own as RunRecord;
  const before = followsItsTurn(own as RunRecord) ? Date.now() : processingDate;
  for await (const pointer of table.between(partitionOf(storage, concurrencyKey), "0", isoOf(before), {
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
    const date = Date.parse(String(pointer.sk).split(" ")[0] as string);
    const datedAt = date < processingDate ? undefined : date + 1;
    return { runId: record.runId, output: LazyValue.ofRef(store, record.ending.output), datedAt };
  }
  return undefined;
}
