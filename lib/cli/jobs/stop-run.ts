import type { JobClient, RunDetail } from "../../client/index.ts";
import type { StopOptions } from "../../client/stop.ts";
import { describeWindDown } from "../../client/story.ts";
import type { JobOptions } from "../arguments/options.ts";
import { runConfig } from "../operate/run-config.ts";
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

/** Stops a run, and says what that waits for. */
export function stopRun(project: Project, runId: string, { now, json }: StopCommandOptions): Promise<void> {
  return withRun(project, runId, async (client) => {
    const run = await undoableRun(project, client, runId);
    if (run?.cleanup && run.status === "RUNNING" && !now) {
      note(oneLine(`Stopping run ${runId}. ${describeWindDown(run)}`));
      note("Ctrl-C ends only this wait. --now stops at once, and undoes nothing.");
    }
    await client.stop(runId, { now });
    // A run that had no execution, or lost it meanwhile, has not been undone either.
    const skipped = (run?.cleanup && (await undoableRun(project, client, runId))?.cleanup?.owed) ?? [];
    const left = skipped.length > 0 ? ` Nothing more is undone or released: ${skipped.join(", ")} will not run.` : "";
    if (json) printData(JSON.stringify({ runId, status: "STOPPED", skipped }));
    else note(oneLine(`Stopped run ${runId}.${left}`));
  });
}
