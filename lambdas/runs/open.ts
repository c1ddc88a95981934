// The first state of every execution: it becomes the one owner of its run, or does nothing.

import { FatalError } from "../../lib/pipeline/errors.ts";
import { validate } from "../../lib/pipeline/validate.ts";
import { layoutOf } from "../../lib/resume/describe.ts";
import { resumeRefused } from "../../lib/resume/problems.ts";
import { hashText } from "../../lib/store/digest.ts";
import type { Json } from "../../lib/store/encoding.ts";
import { runsWorkAgain, type StartRequest, startRequestOf, wrap } from "../../lib/store/envelope.ts";
import { machineArnOf } from "../../lib/store/events.ts";
import { StillRunning } from "../../lib/store/fault.ts";
import { noteHalt, readHalt } from "../../lib/store/halt.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { type ExecutionState, ownerState } from "../../lib/store/owner.ts";
import { RunStore } from "../../lib/store/run-store.ts";
import {
  isExpired,
  OWNERS_REMEMBERED,
  type ResumeTerms,
  type RunRecord,
  Runs,
  recordInlineBytes,
  runExpired,
  runNotFound,
} from "../../lib/store/runs.ts";
import type { Plan } from "../../lib/synth/plan.ts";
import type { Start } from "../../lib/synth/protocol.ts";
import { logEvent } from "../shared/log.ts";
import type { Host } from "../shared/session.ts";
import { machineOutput } from "./close.ts";
import { queueFields } from "./queue.ts";

// The amendments travel in every state.
const INLINE_AMENDMENTS_BYTES = 2048;

/** What a resume compares to see whether anything that it depends on has changed. */
function codeOf({ sites }: Plan, { code, config }: Start): string | undefined {
  return code && hashText(JSON.stringify([code, config, layoutOf(sites)]));
}

async function newRecord(host: Host, start: Start, request: StartRequest, now: number): Promise<RunRecord | undefined> {
  if (!request.input) return undefined;
  const { plan, storage } = host;
  const expiresAt = start.retentionSeconds && now + start.retentionSeconds * 1000;
  const store = new RunStore(storage, request.runId, expiresAt);
  const given = LazyValue.ofRef(store, request.input);
  const subject = `The input of job "${plan.job.name}"`;
  const checked = plan.job.input
    ? LazyValue.ofValue(store, await validate(plan.job.input, await given.value(), subject))
    : given;
  const input = await checked.ref(recordInlineBytes(expiresAt));
  return {
    runId: request.runId,
    status: "RUNNING",
    revision: 1,
    owner: { arn: start.execution, startedAt: now },
    executions: 1,
    earlier: [],
    startedAt: now,
    processingDate: request.processingDate ?? now,
    windowStart: request.windowStart,
    expiresAt,
    input,
    ...(await queueFields(host, { runId: request.runId, input, expiresAt })),
    inputDigest: await given.digest(),
    code: codeOf(plan, start),
    generation: 0,
    watched: plan.watched || undefined,
    layout: layoutOf(plan.sites),
  };
}

/** How the run ended, if a start may take it over. It throws where doing nothing would mislead the caller. */
async function endOf(
  { storage }: Host,
  start: Start,
  request: StartRequest,
  wanted: RunRecord | undefined,
  record: RunRecord,
): Promise<ExecutionState | undefined> {
  const now = Date.now();
  if (isExpired(record, now)) throw runExpired(record.runId);
  const otherDate = request.processingDate !== undefined && request.processingDate !== record.processingDate;
  if (wanted && (wanted.inputDigest !== record.inputDigest || otherDate)) {
    const other = otherDate ? "processing date" : "input";
    throw new FatalError(
      "InputMismatch",
      `Run "${record.runId}" was started with another ${other}. Resume it, or use a new run id.`,
    );
  }
  if (record.status === "SUCCEEDED") return runsWorkAgain(request) ? { status: record.status } : undefined;
  const { status, endedAt } = await ownerState(storage.clients, machineArnOf(start.execution), record, now);
  if (wanted && (record.status === "STOPPED" || status === "STOPPED")) {
    throw new FatalError("RunStopped", `Run "${record.runId}" was stopped. Resume it to go on.`);
  }
  // A record says STOPPED only once StopExecution was accepted, which DescribeExecution may not show yet.
  if (record.status === "STOPPED") return request.unlessStopped ? undefined : { status: record.status, endedAt };
  if (status === "RUNNING") return undefined;
  // A schedule that tries a failed time again sends no duplicate.
  const isEvent = request.triggered && record.windowStart === undefined;
  if (isEvent && (await readHalt(new RunStore(storage, record.runId, record.expiresAt))).undone) {
    throw new FatalError("RunUndone", `Run "${record.runId}" has been undone. Resume it to do its work again.`);
  }
  // A run that winds down says itself that its time was up, and its execution only fails.
  return { status: record.status === "TIMED_OUT" ? record.status : status, endedAt };
}

/** What a remedy for a refusal has to ask for again. */
function termsOf({ from = [], accept = [], repair, unlessStopped }: StartRequest): ResumeTerms | undefined {
  const stages = [from].flat();
  const isPlain = stages.length === 0 && accept.length === 0 && !repair && !unlessStopped;
  return isPlain ? undefined : { from: stages, accept, repair, unlessStopped };
}

/** What the record must say for the run to go on with this code. Undefined if a repair finds nothing to do. */
async function fitToCode(
  host: Host,
  start: Start,
  request: StartRequest,
  record: RunRecord,
  isUnedited: boolean,
): Promise<Partial<RunRecord> | undefined> {
  const { plan, storage, hostId } = host;
  const hindsight = { now: Date.now(), hostId, interrupted: record.interrupted };
  const { checkResume } = await import("../../lib/resume/check.ts");
  const verdict = await checkResume({ ...request, plan, storage, record, hindsight, isUnedited });
  if (verdict.running.length > 0 && verdict.problems.length === 0) throw new StillRunning(verdict.running);
  const store = new RunStore(storage, record.runId, record.expiresAt);
  if (verdict.problems.length > 0) {
    const problems = await store.save(verdict.problems, recordInlineBytes(record.expiresAt));
    const refusal = { at: hindsight.now, executionArn: start.execution, problems, terms: termsOf(request) };
    await new Runs(storage).noteRefusal(record, refusal);
    throw resumeRefused(...verdict.problems);
  }
  if (record.status === "SUCCEEDED" && !verdict.reruns) return undefined;
  const { layout, amendments, accepted } = verdict;
  const isAmended = Object.keys({ ...amendments.aliases, ...amendments.steps }).length > 0;
  return {
    layout,
    amendments: isAmended ? await store.save(amendments, INLINE_AMENDMENTS_BYTES) : undefined,
    accepted: accepted.length > 0 ? [...(record.accepted ?? []), ...accepted] : record.accepted,
    generation: record.generation + (verdict.reruns ? 1 : 0),
    unchangedSince: record.executions + 1,
    undoesFirst: verdict.undoesFirst || undefined,
  };
}

async function takeOver(
  host: Host,
  start: Start,
  request: StartRequest,
  before: RunRecord,
  { status: ended, endedAt }: ExecutionState,
): Promise<RunRecord | undefined> {
  const code = codeOf(host.plan, start);
  const record = ended === "STOPPED" || ended === "TIMED_OUT" ? { ...before, interrupted: before.executions } : before;
  const isUnedited = code !== undefined && code === record.code;
  const isUnchanged = isUnedited && !runsWorkAgain(request) && !request.accept?.length;
  const changes = isUnchanged ? {} : await fitToCode(host, start, request, record, isUnedited);
  return (
    changes && {
      ...record,
      ...changes,
      ...(await queueFields(host, record)),
      code,
      watched: host.plan.watched || undefined,
      status: "RUNNING",
      revision: record.revision + 1,
      owner: { arn: start.execution, startedAt: Date.now() },
      executions: record.executions + 1,
      earlier: [
        ...record.earlier.slice(1 - OWNERS_REMEMBERED),
        { ...record.owner, endedAt: record.ending?.endedAt ?? endedAt },
      ],
      ending: undefined,
    }
  );
}

/** The record of the run, once this execution owns it; undefined if the run needs nothing from this execution. */
export async function openRun(host: Host, start: Start): Promise<RunRecord | undefined> {
  const request = startRequestOf(start.input, start.name);
  const runs = new Runs(host.storage);
  const wanted = await newRecord(host, start, request, Date.now());
  if (wanted && (await runs.claim(wanted))) return wanted;
  // A failed claim is followed by another look: it may have been our own write, or the old owner's last word.
  for (;;) {
    const record = await runs.get(request.runId);
    if (!record) throw runNotFound(host.plan.job.name, request.runId);
    if (record.owner.arn === start.execution) return record;
    const ended = await endOf(host, start, request, wanted, record).catch((refusal) => {
      if (!request.triggered || !(refusal instanceof FatalError)) throw refusal;
      logEvent(
        { job: host.plan.job.name, run: request.runId },
        "dropped",
        `Dropped a duplicate trigger. ${refusal.message}`,
      );
      return undefined;
    });
    const next = ended && (await takeOver(host, start, request, record, ended));
    if (!next || (await runs.claim(next))) return next;
  }
}

/** Whether an execution has taken over a run whose stop is unfinished. A resume that somebody asked for lifts the stop. */
export async function inheritsStop({ storage }: Host, start: Start, record: RunRecord): Promise<boolean> {
  if (!record.watched || record.executions === 1) return false;
  const store = new RunStore(storage, record.runId, record.expiresAt);
  if (!(await readHalt(store)).stopWanted) return false;
  const request = startRequestOf(start.input, start.name);
  if (request.unlessStopped || (request.input && !runsWorkAgain(request))) return true;
  await noteHalt(store, { stopWanted: 0 });
  return false;
}

/** The output of an execution that had nothing to do: the run's own if it has one, otherwise a note of its status. */
export async function describeDuplicate({ storage }: Host, start: Start): Promise<Json> {
  const { runId } = startRequestOf(start.input, start.name);
  const record = (await new Runs(storage).get(runId)) as RunRecord;
  const output = isExpired(record, Date.now()) ? undefined : record.ending?.output;
  if (output) return machineOutput(LazyValue.ofRef(new RunStore(storage, runId, record.expiresAt), output));
  return wrap({ duplicate: { runId, status: record.status, owner: record.owner.arn } });
}
