// Resumes many runs, or says what that would do.
import { requireNumber } from "../../pipeline/errors.ts";
import { pool } from "../../pipeline/eventually.ts";
import type { StartRequest } from "../../store/envelope.ts";
import { type ResumeProblem, RUN_STATUSES, type RunRecord, type RunStatus } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import { awaitOutcome, type RunError } from "../outcome.ts";
import { isToStop } from "../pending-stop.ts";
import { previewResume, type ResumePreview } from "../preview.ts";
import { requireRecord } from "../records.ts";
import { Refusal } from "../refusal.ts";
import type { ShowOptions } from "../show/reading.ts";
import { startExecution } from "../start.ts";
import { FAILED, type RunSelection, selectRuns } from "./selection.ts";

/** How far the work on many runs has come. */
export interface Tally {
  readonly done: number;
  readonly total: number;
}

/** The configs of several runs. */
export interface RunsConfig extends ShowOptions {
  /** Gives each run a config of its own. @default `config` */
  readonly configOf?: (runId: string) => unknown;
}

interface ManyOptions<Result> extends RunSelection {
  /** As in `resume`. */
  readonly from?: string | readonly string[];
  readonly accept?: string | readonly string[];
  /** Repairs each run. @default false */
  readonly repair?: boolean;
  /** The most runs at once, up to 100. @default 4 */
  readonly concurrency?: number;
  /** Told of each run once it has been dealt with. @default nobody is told */
  readonly onRun?: (result: Result, progress: Tally) => void;
  /** Aborting takes up no more runs and rejects with the signal's reason. Those started go on. @default none */
  readonly signal?: AbortSignal;
}

/** Which runs to resume, and how. Without `runIds` or `status`, those that failed or timed out. */
export type ResumeManyOptions = ManyOptions<ResumeResult>;

/** Which runs to check, and against what. Without `runIds` or `status`, all that have not succeeded. */
export interface PlanOptions extends ManyOptions<PlannedRun>, RunsConfig {}

/** What became of one of many runs. */
export interface ResumeResult {
  readonly runId: string;
  readonly status: Exclude<RunStatus, "RUNNING"> | "REFUSED";
  readonly error?: RunError;
  /** Set if it was refused for a pending stop, or was told to stop meanwhile and failed before it had. */
  readonly isStopPending?: true;
  /** Why it was refused: in words, and if the code does not fit its finished work, as problems. */
  readonly message?: string;
  readonly problems?: readonly ResumeProblem[];
}

/** What became of many runs, in the order in which they were taken up. */
export interface ResumeSummary {
  readonly runs: readonly ResumeResult[];
  readonly total: number;
}

/** What the code would do to one of many runs. */
export interface PlannedRun extends ResumePreview {
  /** Why it would be refused before it came to the check, as for a `from` that it does not have. */
  readonly message?: string;
}

/** What the code would do to some runs. */
export interface RunsPlan {
  readonly runs: readonly PlannedRun[];
  /** How many of them would be refused. */
  readonly refused: number;
}

/** How many runs are worked on at once, unless `concurrency` says. */
export const USUAL_AT_ONCE = 4;
const MOST_AT_ONCE = 100;

/** The config of one of several runs. */
export async function configFor({ config, configOf }: RunsConfig, runId: string): Promise<unknown> {
  return configOf ? configOf(runId) : config;
}

/** What the start of a resume says besides the run's id. */
export function resumeRequest({
  from,
  accept,
  repair,
}: Pick<ResumeManyOptions, "from" | "accept" | "repair">): Pick<StartRequest, "from" | "accept" | "repair"> {
  return { from, accept: accept === undefined ? undefined : [accept].flat(), repair: repair || undefined };
}

async function forEachRun<Result>(
  target: Target,
  options: ManyOptions<Result>,
  usual: readonly RunStatus[],
  work: (runId: string) => Promise<Result>,
): Promise<Result[]> {
  const { concurrency = USUAL_AT_ONCE, onRun, signal } = options;
  requireNumber("The concurrency", concurrency, 1, "whole number");
  if (concurrency > MOST_AT_ONCE)
    throw new Refusal("InvalidInput", `The concurrency is at most ${MOST_AT_ONCE}, but it is ${concurrency}.`);
  const runIds = await selectRuns(target, options, usual);
  let done = 0;
  const results = await pool(runIds.length, concurrency, async (at) => {
    signal?.throwIfAborted();
    const result = await work(runIds[at] as string);
    onRun?.(result, { done: ++done, total: runIds.length });
    return result;
  });
  return results as Result[];
}

/** Refuses a run with a pending stop, which whoever resumes many runs may not know of. */
class StopIsPending extends Refusal {
  constructor() {
    super("ResumeRefused", "A stop is pending. Stop the run to finish that, or resume it alone to lift it.");
  }
}

function whyRefused(refusal: Refusal): Pick<ResumeResult, "message" | "isStopPending"> {
  return { message: refusal.message, ...(refusal instanceof StopIsPending && { isStopPending: true }) };
}

async function refuseIfToStop(target: Target, record: RunRecord): Promise<void> {
  if (await isToStop(target, record)) throw new StopIsPending();
}

/** Resumes each run and waits for it. One that fails or is refused does not hold the others back. */
export async function resumeMany(
  target: Target,
  options: ResumeManyOptions & Pick<StartRequest, "unlessStopped">,
): Promise<ResumeSummary> {
  async function resume(runId: string): Promise<ResumeResult> {
    options.signal?.throwIfAborted();
    const record = await requireRecord(target, runId);
    if (!options.unlessStopped) await refuseIfToStop(target, record);
    const request = { runId, ...resumeRequest(options), unlessStopped: options.unlessStopped };
    const started = await startExecution(target, request, true);
    const { status, error, isStopPending } = await awaitOutcome(target, started, options.signal);
    return { runId, status, ...(error && { error }), ...(isStopPending && { isStopPending }) };
  }
  const runs = await forEachRun(target, options, FAILED, async (runId): Promise<ResumeResult> => {
    try {
      return await (target.aroundScheduledRun?.(runId, () => resume(runId)) ?? resume(runId));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { problems } = error;
      return { runId, status: "REFUSED", ...whyRefused(error), ...(problems.length > 0 && { problems }) };
    }
  });
  return { runs, total: runs.length };
}

/** Checks each run against the client's own copy of the code, for a resume of it alone or of them `together`. It starts and writes nothing. */
export async function planRuns(target: Target, options: PlanOptions, { together = false } = {}): Promise<RunsPlan> {
  const usual = together ? FAILED : RUN_STATUSES.filter((status) => status !== "SUCCEEDED");
  const runs = await forEachRun(target, options, usual, async (runId): Promise<PlannedRun> => {
    try {
      if (together) await refuseIfToStop(target, await requireRecord(target, runId));
      return await previewResume(target, runId, { ...resumeRequest(options), config: await configFor(options, runId) });
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "ResumeRefused")) throw error;
      const { status } = await requireRecord(target, runId);
      return { runId, status, verdict: "refuse", ...whyRefused(error), problems: [], waitsFor: [], steps: [] };
    }
  });
  return { runs, refused: runs.filter(({ verdict }) => verdict === "refuse").length };
}
