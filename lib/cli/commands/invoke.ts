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
import type { InvokeCommandOptions } from "../operate/invoke.ts";

/** Adds `stepline invoke`. */
export function invoke(program: Command): void {
  const examples = [
    "job.ts nightly-42 parse",
    "job.ts nightly-42 parse --item 3 --diff",
    "job.ts nightly-42 parse --recompute",
  ];
  runsCommand(program, {
    name: "invoke",
    summary: "Call a stage here, as it is now, on the input that it had",
    examples,
  })
    .argument("<run-id>")
    .argument("<step>", "a stage's name, or one use of it such as load#2")
    .addOption(itemOption("; by default, the one that failed"))
    .addOption(roundOption())
    .addOption(recomputeOption())
    .addOption(movedToOption())
    .option("--diff", "print how the result differs from the stored one; exits with 1 if it does")
    .addOption(configOption())
    .option("--json", "print the status, the output or error, and the differences as JSON")
    .addHelpText(
      "after",
      "\nNothing is stored, but the stage's side effects are real. To debug it:\n  $ node --inspect-brk node_modules/.bin/stepline invoke job.ts nightly-42 parse",
    )
    .action(async (file: string, runId: string, step: string, options: InvokeCommandOptions) => {
      const project = await (await import("../jobs/project.ts")).openProject(file, options);
      pauseForBreakpoints();
      await (await import("../operate/invoke.ts")).invokeStep(project, runId, step, options);
    });
}
