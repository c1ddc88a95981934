import { type Command, Option } from "commander";
import { collect, DEFAULT_STATE_DIR, plainCommand } from "../arguments/options.ts";
import type { StatusCommandOptions } from "../operate/status.ts";

/** Adds `stepline status`. */
export function status(program: Command): void {
  const summary = "Show every job's last runs, failures and lateness";
  plainCommand(program, { name: "status", summary, examples: ["--stack Prod", "", "job.ts --stack Prod --stack Test"] })
    .argument("[file...]", "only the jobs that these modules export (default: every job that is found)")
    .option("--stack <name>", "look in this deployed stack, not on the embedded cloud; repeatable", collect)
    .addOption(
      new Option("--state-dir <dir>", `where local runs are kept (default: ${DEFAULT_STATE_DIR})`).conflicts("stack"),
    )
    .option("--json", "print the jobs as a JSON list")
    .action(async (files: string[], options: StatusCommandOptions) => {
      await (await import("../operate/status.ts")).printStatus(files, options);
    });
}
