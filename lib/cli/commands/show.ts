import { type Command, Option } from "commander";
import { configOption, jsonOption, runsCommand } from "../arguments/options.ts";
import type { ShowOptions } from "../output/run-detail.ts";

/** Adds `stepline show`. */
export function show(program: Command): void {
  const examples = ["job.ts nightly-42", "job.ts nightly-42 --html run.html"];
  runsCommand(program, { name: "show", summary: "Show what each stage of a run did", examples })
    .argument("<run-id>")
    .addOption(new Option("--html <file>", "write the run as one self-contained page"))
    .addOption(new Option("--round <number>", "of a long loop, count rounds that include this one").argParser(Number))
    .addOption(configOption())
    .addOption(jsonOption())
    .action(async (file: string, runId: string, options: ShowOptions) => {
      const project = await (await import("../jobs/project.ts")).openProject(file, options);
      await (await import("../output/run-detail.ts")).showRun(project, runId, options);
    });
}
