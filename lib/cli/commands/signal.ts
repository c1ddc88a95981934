import type { Command } from "commander";
import { runsCommand } from "../arguments/options.ts";
import type { SignalOptions } from "../jobs/send-signal.ts";

/** Adds `stepline signal`. */
export function signal(program: Command): void {
  const examples = ["job.ts paid order-17 --input @payment.json", "job.ts approved nightly-42"];
  runsCommand(program, {
    name: "signal",
    summary: "Send a signal to the runs that wait for it, now or later",
    examples,
  })
    .argument("<step>", "the name of the waitFor")
    .argument("<key>", "what its key function gives, or else the run id")
    .option("--input <json|@file|->", "the signal's value, which becomes the step's output")
    .option("--json", "print whether it was the first signal with that key, as JSON")
    .action(async (file: string, step: string, key: string, options: SignalOptions) => {
      const project = await (await import("../jobs/project.ts")).openProject(file, options);
      await (await import("../jobs/send-signal.ts")).sendSignal(project, step, key, options);
    });
}
