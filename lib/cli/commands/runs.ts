import type { Command } from "commander";
import { parseCount, runsCommand, withTimesAndErrors } from "../arguments/options.ts";
import type { RunsOptions } from "../output/run-list.ts";

/** Adds `stepline runs`. */
export function runs(program: Command): void {
  const examples = ["job.ts --status failed", "job.ts --kind 3698e1", "job.ts --limit 1000 --json"];
  withTimesAndErrors(runsCommand(program, { name: "runs", summary: "List a job's runs, newest first", examples }))
    .option("--status <status>", "running, succeeded, failed, timed_out or stopped", (text) => text.toUpperCase())
    .option("--limit <count>", "the most runs to list", parseCount, 50)
    .option("--json", "print the runs as a JSON list")
    .action(async (file: string, options: RunsOptions) => {
      const project = await (await import("../jobs/project.ts")).openProject(file, options);
      await (await import("../output/run-list.ts")).printRuns(project, options);
    });
}
