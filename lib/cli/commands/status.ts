import type { Command } from "commander";
import { plainCommand, stacksOption, stateDirOption } from "../arguments/options.ts";
import type { StatusCommandOptions } from "../operate/status.ts";

/** Adds `stepline status`. */
export function status(program: Command): void {
  const summary = "Show every job's last runs, failures and lateness";
  plainCommand(program, { name: "status", summary, examples: ["--stack Prod", "", "job.ts --stack Prod --stack Test"] })
    .argument("[file...]", "only the jobs that these modules export (default: every job that is found)")
    .addOption(stacksOption())
    .addOption(stateDirOption())
    .option("--json", "print the jobs as a JSON list")
    .action(async (files: string[], options: StatusCommandOptions) => {
      await (await import("../operate/status.ts")).printStatus(files, options);
    });
}
