import { type JobClient, Refusal, type RunDetail } from "../../client/index.ts";
import { finishStop, prepareToFinishStop, type StopOptions } from "../../client/stop.ts";
import { describeUndoing, describeWindDown } from "../../client/story.ts";
import type { JobOptions } from "../arguments/options.ts";
import { EXIT, Reported, reportError } from "../exit.ts";
import { runConfig } from "../operate/run-config.ts";
import { commandLine } from "../output/command-line.ts";
import { finishingStop } from "../output/failure.ts";
import { keepingStop, reportRefusal } from "../output/refusal.ts";
import { note, oneLine, printData } from "../output/terminal.ts";
import { type Project, requireStateFolder } from "./project.ts";
import { hasLostCloud, withRuns } from "./stored-runs.ts";

/** The options of `stepline stop`. */
export interface StopCommandOptions extends JobOptions, StopOptions {
  readonly json?: boolean;
}

function isRefusal(error: unknown, code: Refusal["code"]): boolean {
  return error instanceof Refusal && error.code === code;
}

/** A run that may have to undo. One that cannot be shown must still be stopped. */
async function undoableRun(project: Project, client: JobClient, runId: string): Promise<RunDetail | undefined> {
  const record = await client.target.runs.get(runId);
  if (!record?.watched) return undefined;
  return runConfig(project, client, runId)
    .then((config) => client.show(runId, { config }))
    .catch((error) => (hasLostCloud(project, error) ? Promise.reject(error) : undefined));
}

function queuedStop(runId: string, owed: readonly string[]): string {
  const steps = owed.length > 0 ? `runs ${owed.join(", ")}` : "cleans up";
  return `Run ${runId} does no more work. Keep \`stepline ui\` running: it ${steps} as soon as the state folder is free.`;
}

function pendingStop(project: Project, run: RunDetail): string {
  const state = oneLine(`Run ${run.runId} is not running. ${describeUndoing(run)}`);
  return [state, ...finishingStop(project, run)].join("\n");
}

function finishedStop(runId: string, skipped: readonly string[]): string {
  const left = skipped.length > 0 ? ` Nothing more is undone or released: ${skipped.join(", ")} will not run.` : "";
  return `Stopped run ${runId}.${left}`;
}

/** Says how a stop has left a run, which is undefined if it has nothing to undo. */
function report(project: Project, runId: string, after: RunDetail | undefined, json: boolean | undefined): void {
  // The page undoes a run that it has set aside once it has the state folder again. Nothing takes up one that has failed.
  const status = after?.status === "QUEUED" || after?.cleanup?.isStopPending ? after.status : "STOPPED";
  const owed = after?.cleanup?.owed ?? [];
  if (json) printData(JSON.stringify({ runId, status, skipped: status === "STOPPED" ? owed : [] }));
  else if (after?.cleanup?.isStopPending) note(pendingStop(project, after));
  else note(oneLine(status === "QUEUED" ? queuedStop(runId, owed) : finishedStop(runId, owed)));
}

/** A failed undo is thrown as a refusal, but stages have run, and the stop is pending. */
async function reportFailedUndo(
  project: Project,
  client: JobClient,
  runId: string,
  json: boolean | undefined,
  error: unknown,
): Promise<never> {
  if (!isRefusal(error, "UndoFailed")) throw error;
  reportError(error);
  const after = await undoableRun(project, client, runId);
  if (after?.cleanup?.isStopPending) report(project, runId, after, json);
  throw new Reported(EXIT.failed);
}

/** Unlike any other stop, this runs stages. */
async function finishPending(project: Project, runId: string, json: boolean | undefined): Promise<void> {
  const { withDeployment } = await import("./deployment.ts");
  const interrupted = (): string =>
    `The stop of run ${oneLine(runId)} may not have finished. See with:\n  ${commandLine(project, "show", [runId])}`;
  await withDeployment(project, { interrupted, runId }, async ({ client, follow }, interruption) => {
    note(oneLine(`Run ${runId} is not running. Finishing its stop: it undoes and releases what it still owes.`));
    await follow(runId, () => finishStop(client.target, runId, interruption))
      .catch((error) => {
        interruption.throwIfAborted();
        reportRefusal(keepingStop(project), runId, error, `The stop of run ${runId} is still pending`);
      })
      .catch((error) => reportFailedUndo(project, client, runId, json, error));
    report(project, runId, undefined, json);
  });
}

async function stopWith(
  project: Project,
  client: JobClient,
  runId: string,
  { now, json }: StopCommandOptions,
): Promise<void> {
  const run = await undoableRun(project, client, runId);
  if (run?.cleanup && run.status === "RUNNING" && !now) {
    note(oneLine(`Stopping run ${runId}. ${describeWindDown(run)}`));
    note("Ctrl-C ends only this wait. --now stops at once, and undoes nothing.");
  }
  const notRunning = await client.stop(runId, { now }).then(
    () => undefined,
    (error: unknown) =>
      isRefusal(error, "RunNotRunning") ? error : reportFailedUndo(project, client, runId, json, error),
  );
  const after = run && (await undoableRun(project, client, runId));
  if (notRunning && !after?.cleanup?.isStopPending) throw notRunning;
  report(project, runId, after, json);
}

/** Says how the end of the process that had a run has left it, unless the stop had not reached the run. */
async function reportOrphan(project: Project, runId: string, { now, json }: StopCommandOptions): Promise<boolean> {
  const after = await withRuns(project, (client) => undoableRun(project, client, runId));
  const wasHeard = after?.status === "STOPPED" || (!now && after?.cleanup?.isStopPending === true);
  if (wasHeard) report(project, runId, after, json);
  return wasHeard;
}

/** Stops a run, and says what that waits for. */
export async function stopRun(project: Project, runId: string, options: StopCommandOptions): Promise<void> {
  requireStateFolder(project, runId);
  const stopUnlessPending = (): Promise<boolean> =>
    withRuns(project, async (client) => {
      if (await prepareToFinishStop(client.target, runId, options)) return true;
      await stopWith(project, client, runId, options);
      return false;
    });
  const isPending = await stopUnlessPending().catch(async (error: unknown) => {
    if (!hasLostCloud(project, error)) throw error;
    return (await reportOrphan(project, runId, options)) ? false : stopUnlessPending();
  });
  if (isPending) await finishPending(project, runId, options.json);
}
