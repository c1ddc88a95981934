import type { Command } from "commander";
import { type JobOptions, runsCommand } from "../arguments/options.ts";

/** Adds `stepline stop`. */
export function stop(program: Command): void {
  runsCommand(program, { name: "stop", summary: "Stop a run, until it is resumed", examples: ["job.ts nightly-42"] })
    .argument("<run-id>")
    .option("--now", "do not wait for sagas to undo, or for resources to be released")
    .action(async (file: string, runId: string, options: JobOptions & { readonly now?: boolean }) => {
      const project = await (await import("../jobs/project.ts")).openProject(file, options);
      await (await import("../jobs/stop-run.ts")).stopRun(project, runId, options);
    });
}
