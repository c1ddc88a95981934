import type { Command } from "commander";
import {
  configOption,
  itemOption,
  movedToOption,
  recomputeOption,
  roundOption,
  runsCommand,
} from "../arguments/options.ts";
import { pauseForBreakpoints } from "../jobs/breakpoints.ts";
import type { GetCommandOptions } from "../operate/get.ts";

/** Adds `stepline get`. */
export function get(program: Command): void {
  const examples = ["job.ts nightly-42 parse --input", "job.ts nightly-42 parse --item 3", "job.ts nightly-42"];
  runsCommand(program, { name: "get", summary: "Print the whole output or input of a run or a step", examples })
    .argument("<run-id>")
    .argument("[step]", "a step's name, or one use of it such as load#2 (default: the run itself)")
    .addOption(itemOption("; by default, the one that failed"))
    .addOption(roundOption())
    .option("--input", "print the input, not the output")
    .addOption(recomputeOption().implies({ input: true }))
    .addOption(movedToOption().implies({ input: true }))
    .addOption(configOption())
    .option("--json", "print both, with the status and the error")
    .action(async (file: string, runId: string, step: string | undefined, options: GetCommandOptions) => {
      const project = await (await import("../jobs/project.ts")).openProject(file, options);
      pauseForBreakpoints();
      await (await import("../operate/get.ts")).printValue(project, runId, step, options);
    });
}
