import type { Command } from "commander";
import { type JobOptions, runsCommand } from "../arguments/options.ts";
import { note, oneLine } from "../output/terminal.ts";

/** Adds `stepline stop`. */
export function stop(program: Command): void {
  runsCommand(program, { name: "stop", summary: "Stop a run, until it is resumed", examples: ["job.ts nightly-42"] })
    .argument("<run-id>")
    .option("--now", "do not wait for sagas to undo, or for resources to be released")
    .action(async (file: string, runId: string, options: JobOptions & { readonly now?: boolean }) => {
      const project = await (await import("../jobs/project.ts")).openProject(file, options);
      await (await import("../jobs/stored-runs.ts")).withRun(project, runId, (client) => client.stop(runId, options));
      note(`Stopped run ${oneLine(runId)}.`);
    });
}
