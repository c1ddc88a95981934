import type { Command } from "commander";
import { configOption, runsCommand, withRunFilter } from "../arguments/options.ts";
import type { ManyCommandOptions } from "../operate/plan.ts";

/** Adds `stepline plan`. */
export function plan(program: Command): void {
  const summary = "Say what this code would do to each unfinished run; exits with 1 if it would refuse one";
  const examples = ["job.ts --stack Prod", "job.ts --stack Prod --since 7d --json"];
  withRunFilter(runsCommand(program, { name: "plan", summary, examples }))
    .addOption(configOption())
    .option("--json", "print each run's verdict, problems and steps as JSON")
    .action(async (file: string, options: ManyCommandOptions) => {
      const project = await (await import("../jobs/project.ts")).openProject(file, options);
      await (await import("../operate/plan.ts")).printPlan(project, options, (client, which) => client.plan(which));
    });
}
