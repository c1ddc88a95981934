import { randomUUID } from "node:crypto";
import { checkKey } from "../../pipeline/concurrency.ts";
import { namedError } from "../../pipeline/errors.ts";
import { pool } from "../../pipeline/eventually.ts";
import type { NamedNode } from "../../pipeline/node.ts";
import { validate } from "../../pipeline/validate.ts";
import { LazyValue } from "../../store/lazy-value.ts";
import { RunStore } from "../../store/run-store.ts";
import { waitingPartition } from "../../store/schema.ts";
import { type SignalAddress, SignalBox } from "../../store/signals.ts";
import { type Key, Table } from "../../store/table.ts";
import { wake } from "../../store/wake.ts";
import type { Target } from "../deployment.ts";
import { READS_AT_ONCE } from "../paging.ts";
import { awaitTurnToDescribe } from "../quota.ts";
import { reconcile } from "../records.ts";
import { Refusal, refuse } from "../refusal.ts";
import { signalsAwaited } from "./awaited.ts";
import { noSuchSignal, signalSteps } from "./waits.ts";

/** What became of a signal. */
export interface SignalResult {
  /** False if a signal with this name and key stands already. This one has then changed nothing. */
  readonly first: boolean;
}

// A signal is one table item, so that nothing of it outlives its 14 days.
const MOST_BYTES = 256 * 1024;
const WAKES_AT_ONCE = 16;
// Sorts before the tickets of queued runs.
const DELIVERY = "!delivery#";
// A sender that has stored no signal by then has died.
const LONGEST_SEND_MS = 15 * 60_000;

const tableOf = ({ clients, tableName }: Target): Table => new Table(clients.dynamodb, tableName);

type Addressee = Pick<NamedNode, "name" | "formerNames" | "output">;

/** The `waitFor` of today's code, or one that a run which began before its removal is waiting in. */
async function addresseeOf({ job, storage, now }: Target, name: string, key: string): Promise<Addressee> {
  const step = signalSteps(job).get(name);
  if (step) return step;
  const removed = { name, formerNames: [] };
  if (!(await new SignalBox(storage, { ...removed, key }).waits(now()).next()).done) return removed;
  throw new Refusal("InvalidInput", noSuchSignal(job, name));
}

/** The value is stored as it was given, since the run puts it through the schema. */
async function checkedJson({ storage }: Target, step: Addressee, key: string, value: unknown): Promise<string> {
  const subject = `signal "${step.name}"`;
  checkKey(`The key of ${subject}`, key);
  const json = await LazyValue.ofValue(new RunStore(storage, ""), value).text();
  await validate(step.output, value, `The value of ${subject}`);
  if (Buffer.byteLength(json) <= MOST_BYTES) return json;
  throw namedError("ValueTooLarge", `The value of ${subject} is over 256 KiB. Keep the data in S3, and send its name.`);
}

async function deliver(target: Target, address: SignalAddress, delivery: Key): Promise<void> {
  const tokens: string[] = [];
  for await (const { token } of new SignalBox(target.storage, address).waits(target.now())) tokens.push(token);
  const action = `wake the runs that wait for "${address.name}". The signal is stored, and they wake within a minute`;
  await pool(tokens.length, WAKES_AT_ONCE, (at) => wake(target.clients, action, tokens[at] as string));
  await tableOf(target).delete(delivery);
}

/** Stores a signal, unless one stands, and wakes the runs that wait for it. */
export async function sendSignal(target: Target, name: string, key: string, value: unknown): Promise<SignalResult> {
  const step = await addresseeOf(target, name, key);
  const json = await checkedJson(target, step, key, value).catch(refuse);
  const address = { name, formerNames: step.formerNames, key };
  // First, so that a sweep wakes the runs if this process dies once the signal is stored.
  const delivery = { pk: waitingPartition(target.job.name), sk: DELIVERY + randomUUID() };
  const note = { address: JSON.stringify(address), since: target.now() };
  await tableOf(target).put({ ...delivery, ...note }, ["attribute_not_exists(#pk)"]);
  const first = await new SignalBox(target.storage, address).put(json, target.now());
  await deliver(target, address, delivery);
  return { first };
}

/** Finishes the deliveries that their senders have not. */
export async function sweepSignals(target: Target, onError: (error: Error) => void): Promise<void> {
  const pk = waitingPartition(target.job.name);
  for await (const { sk, address: text, since } of tableOf(target).query(pk, DELIVERY)) {
    const [address, delivery]: [SignalAddress, Key] = [JSON.parse(text as string), { pk, sk: sk as string }];
    const isStored = (await new SignalBox(target.storage, address).get(target.now())) !== undefined;
    if (isStored) await deliver(target, address, delivery).catch(onError);
    else if (target.now() - Number(since) > LONGEST_SEND_MS) await tableOf(target).delete(delivery);
  }
}

/** How many runs are waiting for a signal now. */
export async function countWaiting(target: Target, address: SignalAddress): Promise<number> {
  const listed = new Set<string>();
  for await (const { runId } of new SignalBox(target.storage, address).waits(target.now())) listed.add(runId);
  const [runIds, names] = [[...listed], [address.name, ...address.formerNames]];
  const areWaiting = await pool(runIds.length, READS_AT_ONCE, async (at) => {
    const record = await target.runs.get(runIds[at] as string);
    if (!record || (await reconcile(target, record, awaitTurnToDescribe)).status !== "RUNNING") return false;
    const waits = await signalsAwaited(target, record, address.key);
    return waits.some((wait) => wait.kind === "signal" && names.includes(wait.name));
  });
  return areWaiting.filter(Boolean).length;
}
