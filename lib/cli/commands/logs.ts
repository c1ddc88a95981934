import type { Command } from "commander";
import { itemOption, roundOption, runsCommand } from "../arguments/options.ts";
import type { LogsCommandOptions } from "../operate/logs.ts";

/** Adds `stepline logs`. */
export function logs(program: Command): void {
  const examples = ["job.ts nightly-42", "job.ts nightly-42 parse --item 3", "job.ts nightly-42 --follow"];
  runsCommand(program, { name: "logs", summary: "Print what a run or a step has logged", examples })
    .argument("<run-id>")
    .argument("[step]", "a step's name (default: all)")
    .addOption(itemOption())
    .addOption(roundOption())
    .option("--follow", "go on printing until the run has ended")
    .option("--json", "print each line as a JSON object")
    .action(async (file: string, runId: string, step: string | undefined, options: LogsCommandOptions) => {
      const project = await (await import("../jobs/project.ts")).openProject(file, options);
      await (await import("../operate/logs.ts")).printLogs(project, runId, step, options);
    });
}
