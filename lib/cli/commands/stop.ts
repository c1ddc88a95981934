import type { Command } from "commander";
import { runsCommand } from "../arguments/options.ts";
import type { StopCommandOptions } from "../jobs/stop-run.ts";

/** Adds `stepline stop`. */
export function stop(program: Command): void {
  runsCommand(program, {
    name: "stop",
    summary: "Stop a run until it is resumed, or undo what one that has ended still owes",
    examples: ["job.ts nightly-42"],
  })
    .argument("<run-id>")
    .option("--now", "do not wait for sagas to undo, or for resources to be released")
    .option("--json", "print the run's id and status, and the steps that were left undone, as JSON")
    .action(async (file: string, runId: string, options: StopCommandOptions) => {
      const project = await (await import("../jobs/project.ts")).openProject(file, options);
      await (await import("../jobs/stop-run.ts")).stopRun(project, runId, options);
    });
}
