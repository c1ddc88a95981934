import type { StageError } from "../../lib/pipeline/errors.ts";
import { usesPrevious } from "../../lib/pipeline/needs.ts";
import { isFinished } from "../../lib/store/amendments.ts";
import { isPlain, type Json } from "../../lib/store/encoding.ts";
import { finishedIn, type KeptEntry } from "../../lib/store/entries.ts";
import { ENVELOPE_INLINE_BYTES, wrap } from "../../lib/store/envelope.ts";
import { epochFrom } from "../../lib/store/epochs.ts";
import { ABSORBED_FAILURES, announce, machineArnOf } from "../../lib/store/events.ts";
import { toFailure } from "../../lib/store/failure.ts";
import type { LazyValue } from "../../lib/store/lazy-value.ts";
import { PREVIOUS, pointTo } from "../../lib/store/previous.ts";
import { type RunRecord, Runs, recordInlineBytes, saveFailure } from "../../lib/store/runs.ts";
import { absorbedIn } from "../shared/absorbed.ts";
import { writeMetric } from "../shared/log.ts";
import type { Position } from "../shared/position.ts";
import { disowned, type Session } from "../shared/session.ts";

// Under 256 KiB, with room for the response that Step Functions puts around it.
const PLAIN_OUTPUT_BYTES = 250 * 1024;
const EVENT_OUTPUT_BYTES = 32 * 1024;
const MEASURED = "!absorbed";

async function plainJson(output: LazyValue, bytes: number): Promise<Json | undefined> {
  const text = await output.text();
  return Buffer.byteLength(text) <= bytes && isPlain(text) ? output.json() : undefined;
}

/** A run's output as the machine gives it: plain JSON where it can be, otherwise in the envelope. */
export async function machineOutput(output: LazyValue): Promise<Json> {
  const plain = await plainJson(output, PLAIN_OUTPUT_BYTES);
  return plain === undefined ? wrap(await output.ref(ENVELOPE_INLINE_BYTES)) : plain;
}

/** Writes the metric once for each execution that ends the run. A crash may repeat it, but cannot lose it. */
async function measureAbsorbed({ storage, store, run }: Session, count: number): Promise<void> {
  const epoch = epochFrom(run.execution);
  if (count === 0 || isFinished(await store.get(MEASURED, []), epoch)) return;
  const scope = { job: storage.job, run: run.id, stateMachineArn: machineArnOf(run.owner) };
  writeMetric(scope, ABSORBED_FAILURES, count, "Count", ["job", "stateMachineArn"]);
  await store.put(MEASURED, [], { kind: "mark", ...finishedIn(epoch) });
}

async function offerAsPrevious({ storage, store, run }: Session): Promise<void> {
  const [record, kept] = await Promise.all([new Runs(storage).get(run.id), store.get<KeptEntry>(PREVIOUS, [])]);
  await pointTo(storage, { ...(record as RunRecord), processingDate: kept?.datedAt ?? run.processingDate });
}

/** Records that the run has succeeded, says so on EventBridge, and gives the machine's output. */
export async function closeRun(session: Session, position: Position): Promise<Json> {
  const { storage, run, plan } = session;
  const output = position.value;
  const absorbedFailures = await absorbedIn(session, plan.root, { ...position, rounds: {} });
  const ending = { endedAt: Date.now(), output: await output.ref(recordInlineBytes(run.expiresAt)) };
  if (usesPrevious(plan.root)) await offerAsPrevious(session);
  // FAILED is there if a Lambda that had outlived its branch said so; SUCCEEDED, if this state is being retried.
  const closed = await new Runs(storage).mark(
    run.id,
    run.owner,
    ["RUNNING", "FAILED", "SUCCEEDED"],
    "SUCCEEDED",
    ending,
  );
  if (!closed) throw disowned(run.id);
  if (plan.job.concurrency) await (await import("./queue.ts")).leavePlace(session);
  await measureAbsorbed(session, absorbedFailures);
  await announce(storage.clients, {
    job: storage.job,
    stateMachineArn: machineArnOf(run.owner),
    runId: run.id,
    status: "SUCCEEDED",
    processingDate: new Date(run.processingDate).toISOString(),
    scheduled: run.windowStart !== undefined,
    output: await plainJson(output, EVENT_OUTPUT_BYTES),
    absorbedFailures,
  });
  const json = await machineOutput(output);
  if (!plan.watched || run.haltedBy) return json;
  await (await import("../relays/index.ts")).endWatch(session);
  // The Parallel that this is a branch of takes it out again.
  return { output: json };
}

/** Records the error that is about to fail the execution. Of several, the first stands. */
export async function failRun({ storage, store, run }: Session, error: StageError): Promise<void> {
  const failure = await saveFailure(store.blobs, toFailure(error), run.expiresAt);
  await new Runs(storage).mark(run.id, run.owner, ["RUNNING"], "FAILED", { endedAt: Date.now(), failure });
}
