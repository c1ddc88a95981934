// The handler of every stage's Lambda and of the job's control function. They differ in the code that they bundle.

import { FatalError } from "../lib/pipeline/errors.ts";
import type { Job } from "../lib/pipeline/job.ts";
import { join } from "../lib/pipeline/semantics.ts";
import type { SiteOf } from "../lib/pipeline/site.ts";
import type { Amendments } from "../lib/store/amendments.ts";
import { NO_AMENDMENTS } from "../lib/store/amendments.ts";
import { lambdaClients } from "../lib/store/aws.ts";
import { configFrom } from "../lib/store/config.ts";
import type { HandlerOptions } from "../lib/store/embedding.ts";
import { Frozen, ServiceFault, StillRunning, WaitingForLimit } from "../lib/store/fault.ts";
import { RUN_STOPPED } from "../lib/store/halt.ts";
import { LazyValue } from "../lib/store/lazy-value.ts";
import { codecsOf, RunStore } from "../lib/store/run-store.ts";
import { isExpired, RUN_STATUSES, Runs, runExpired } from "../lib/store/runs.ts";
import { DUPLICATE, FROZEN, STILL_RUNNING, STOPPED, TRANSIENT, UNDO_FIRST } from "../lib/synth/error-names.ts";
import { mayBeUndone, type Op, type TaskState } from "../lib/synth/flow.ts";
import { type Plan, planJob } from "../lib/synth/plan.ts";
import {
  type Invocation,
  type LaneData,
  type Passed,
  type RunHeader,
  type Start,
  type StateData,
  TIMEOUT_VARIABLE,
} from "../lib/synth/protocol.ts";
import { loadCached } from "./shared/cache.ts";
import { guardConsole } from "./shared/console.ts";
import { awaitLimit } from "./shared/limits.ts";
import { restorePosition } from "./shared/position.ts";
import { abortTimeIn, disowned, type Host, type Session } from "./shared/session.ts";
import { guardStrayErrors, Ready, routed } from "./shared/thrown.ts";
import { runTask } from "./steps/task.ts";

/** What we use of Lambda's context. */
export interface LambdaContext {
  readonly memoryLimitInMB?: string;
  getRemainingTimeInMillis(): number;
}

/** Lambda would report an uncaught exception under its own name, which no Catch lists. As an exit it is a crash. */
function crash(error: Error): never {
  process.stderr.write(`Uncaught exception: ${error?.stack ?? error}\n`);
  process.exit(1);
}

async function firstState(host: Host, start: Start, redrives: number): Promise<StateData> {
  const { inheritsStop, openRun, takePlace } = await import("./runs/index.ts");
  const record = await openRun(host, start);
  if (!record) throw routed(DUPLICATE, { message: "The run has succeeded, or another execution owns it." });
  await takePlace(host, record, redrives);
  const run: RunHeader = {
    id: record.runId,
    owner: record.owner.arn,
    execution: record.executions,
    redrives: 0,
    processingDate: record.processingDate,
    windowStart: record.windowStart,
    expiresAt: record.expiresAt,
    amendments: record.amendments,
    unchangedSince: record.unchangedSince,
    interrupted: record.interrupted,
    config: start.config,
    reserved: start.reserved,
    undoesFirst: record.undoesFirst,
    isStopping: (await inheritsStop(host, start, record)) || undefined,
  };
  const position = { run, items: [], path: [], rounds: {}, held: {}, replay: record.executions > 1 };
  return { position, value: record.input };
}

async function joinRun(host: Host, header: RunHeader, redrives: number): Promise<Session> {
  const runs = new Runs(host.storage);
  if (isExpired(header, Date.now())) throw runExpired(header.id);
  const unfinished = RUN_STATUSES.filter((status) => status !== "SUCCEEDED");
  if (redrives > header.redrives && !(await runs.mark(header.id, header.owner, unfinished, "RUNNING"))) {
    const record = await runs.get(header.id);
    // Only the last state can be redriven in a run that has succeeded.
    if (record?.owner.arn !== header.owner) throw disowned(header.id);
  }
  const store = new RunStore(host.storage, header.id, header.expiresAt);
  const run = { ...header, redrives: Math.max(redrives, header.redrives) };
  const amendments = run.amendments ? await loadCached<Amendments>(store, run.amendments) : NO_AMENDMENTS;
  return { ...host, run, store, amendments, needs: new Map() };
}

/** The value that a state was given. A Parallel cannot join its results, so the next Lambda does. */
async function receive(session: Session, passed: Passed): Promise<LazyValue> {
  if (!("parts" in passed)) return LazyValue.ofRef(session.store, passed);
  const parts = await Promise.all(passed.parts.map(async (part) => (await receive(session, part)).value()));
  return LazyValue.ofValue(session.store, join(session.plan.sites[passed.of] as SiteOf<"fanout">, parts));
}

/** Leaves the token with which a Task is tried again, or sends it back now. */
async function sleepInLine(
  session: Session,
  { ops }: TaskState,
  position: StateData["position"],
  isRedriven: boolean,
  token: string,
): Promise<void> {
  if (isRedriven && (await (await import("./runs/index.ts")).awaitPlace(session, token))) return;
  const stage = ops.find((op) => op.kind === "stage")?.site;
  if (!stage || !(await awaitLimit(session, { stage, position }, token))) throw new Ready();
}

async function invoke(host: Host, task: TaskState, event: Invocation): Promise<unknown> {
  const op = task.ops[0] as Op;
  if ("start" in event && op.kind === "duplicate")
    return (await import("./runs/index.ts")).describeDuplicate(host, event.start);
  if ("start" in event && event.token)
    return (await import("./runs/index.ts")).standBy(host, event.start, event.redrives, event.token);
  const data = "start" in event ? await firstState(host, event.start, event.redrives) : event.state;
  const session = await joinRun(host, data.position.run, event.redrives);
  const isRedriven = event.redrives > data.position.run.redrives;
  if (event.inLine) return sleepInLine(session, task, data.position, isRedriven, event.token as string);
  if (isRedriven) await (await import("./runs/index.ts")).retakePlace(host, session.run);
  if (!session.run.haltedBy && op.kind !== "open") {
    if (session.run.isStopping) throw routed(STOPPED, { message: RUN_STOPPED.Cause });
    if (session.run.undoesFirst) throw routed(UNDO_FIRST, { message: "The resume has sagas to undo first." });
  }
  if (op.kind === "watch") return (await import("./relays/index.ts")).watch(session, event.token as string);
  if (op.kind === "freeze") return (await import("./relays/index.ts")).freeze(session, event.token as string);
  if (!mayBeUndone(op)) return runState(session, task, event, data);
  const { requireWanted, whilePresent } = await import("./relays/index.ts");
  return whilePresent(session, [event.task, op.site], data, async (presence) => {
    const check = (): Promise<void> => requireWanted(session, op.site, data.position);
    await check();
    return runState({ ...session, presence, requireWanted: check }, task, event, data);
  });
}

async function runState(
  session: Session,
  task: TaskState,
  event: Invocation,
  data: StateData | LaneData,
): Promise<unknown> {
  const op = task.ops[0] as Op;
  const isRepeated = event.retries > 0 || event.redrives > 0 || data.crash !== undefined;
  if (op.kind === "lane")
    return (await import("./lists/index.ts")).runLane(session, op.site, data as LaneData, isRepeated);
  if (op.kind === "errand")
    return (await import("./lists/index.ts")).runErrand(session, op.site, data as LaneData, isRepeated);
  const state = data as StateData;
  const saved = { ...state.position, replay: state.position.replay || isRepeated };
  const position = restorePosition(session.store, saved, await receive(session, state.value));
  const redriven = event.redrives > (state.asOf ?? event.redrives);
  return runTask({ session, task, state, position, token: event.token, redriven, isRepeated });
}

function nameFor(error: Error): string {
  if (error instanceof StillRunning) return STILL_RUNNING;
  if (error instanceof Frozen) return FROZEN;
  if (error instanceof WaitingForLimit) return error.retriedAs;
  return error instanceof ServiceFault && error.transient ? TRANSIENT : error.name;
}

/** Makes the Lambda handler of a job. */
export function createHandler(
  job: Job,
  {
    clients = lambdaClients(),
    tableName = process.env.STEPLINE_TABLE as string,
    bucketName = process.env.STEPLINE_BUCKET as string,
    callStep = (site, _item, input, context, needs) => site.fn(input, context, needs),
    hostId,
    idle,
  }: HandlerOptions = {},
): (event: Invocation, context: LambdaContext) => Promise<unknown> {
  guardStrayErrors();
  guardConsole();
  const storage = { clients, job: job.name, tableName, bucketName, codecs: codecsOf(job) };
  const timeoutMs = Number(process.env[TIMEOUT_VARIABLE]) || undefined;
  let planned: { readonly config: string; readonly plan: Plan } | undefined;

  function planFor(event: Invocation): Plan {
    const config = "start" in event ? event.start.config : event.state.position.run.config;
    if (planned?.config !== config) planned = { config, plan: planJob(job, configFrom(config)) };
    if (planned.plan.shape === event.shape) return planned.plan;
    throw new FatalError(
      "ShapeMismatch",
      `Job "${job.name}" built a different pipeline in its Lambda than at synthesis. ` +
        "Its shape must not depend on the environment, the clock or files: use ifConfig.",
    );
  }

  return async (event, context) => {
    const remainingMs = (): number => context.getRemainingTimeInMillis();
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), abortTimeIn(remainingMs()));
    try {
      const plan = planFor(event);
      const task = plan.taskStates[event.task] as TaskState;
      if (task.rescue) process.prependListener("uncaughtException", crash);
      const limits = {
        signal: timeout.signal,
        remainingMs,
        timeoutMs,
        memoryMb: Number(context.memoryLimitInMB ?? Infinity),
      };
      return await invoke(
        { plan, storage, callStep, hostId, idle, step: task.step, retries: event.retries, ...limits },
        task,
        event,
      );
    } catch (error) {
      throw routed(nameFor(error as Error), error as Error);
    } finally {
      clearTimeout(timer);
      process.off("uncaughtException", crash);
    }
  };
}
