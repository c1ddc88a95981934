import { type JobClient, Refusal, type RunDetail } from "../../client/index.ts";
import type { StopOptions } from "../../client/stop.ts";
import { describeUndoing, describeWindDown } from "../../client/story.ts";
import type { JobOptions } from "../arguments/options.ts";
import { runConfig } from "../operate/run-config.ts";
import { finishingStop } from "../output/failure.ts";
import { note, oneLine, printData } from "../output/terminal.ts";
import type { Project } from "./project.ts";
import { withRun } from "./stored-runs.ts";

/** The options of `stepline stop`. */
export interface StopCommandOptions extends JobOptions, StopOptions {
  readonly json?: boolean;
}

/** A run that may have to undo. One that cannot be shown must still be stopped. */
async function undoableRun(project: Project, client: JobClient, runId: string): Promise<RunDetail | undefined> {
  const record = await client.target.runs.get(runId);
  if (!record?.watched) return undefined;
  return runConfig(project, client, runId)
    .then((config) => client.show(runId, { config }))
    .catch(() => undefined);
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

/** Stops a run, and says what that waits for. */
export function stopRun(project: Project, runId: string, { now, json }: StopCommandOptions): Promise<void> {
  return withRun(project, runId, async (client) => {
    const run = await undoableRun(project, client, runId);
    if (run?.cleanup && run.status === "RUNNING" && !now) {
      note(oneLine(`Stopping run ${runId}. ${describeWindDown(run)}`));
      note("Ctrl-C ends only this wait. --now stops at once, and undoes nothing.");
    }
    const notRunning = await client.stop(runId, { now }).then(
      () => undefined,
      (error: unknown) => (error instanceof Refusal && error.code === "RunNotRunning" ? error : Promise.reject(error)),
    );
    const after = run && (await undoableRun(project, client, runId));
    if (notRunning && !after?.cleanup?.isStopPending) throw notRunning;
    // The page undoes a run that it has set aside once it has the state folder again. Nothing takes up one that has failed.
    const status = after?.status === "QUEUED" || after?.cleanup?.isStopPending ? after.status : "STOPPED";
    const owed = after?.cleanup?.owed ?? [];
    if (json) printData(JSON.stringify({ runId, status, skipped: status === "STOPPED" ? owed : [] }));
    else if (after?.cleanup?.isStopPending) note(pendingStop(project, after));
    else note(oneLine(status === "QUEUED" ? queuedStop(runId, owed) : finishedStop(runId, owed)));
  });
}
