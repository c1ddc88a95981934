import { type Command, Option } from "commander";
import { collect, deployingCommand, jsonOption, parseCount, type Usage, withRunFilter } from "../arguments/options.ts";
import { pauseForBreakpoints } from "../jobs/breakpoints.ts";
import type { ResumeCommandOptions } from "../jobs/resume-run.ts";
import type { ManyCommandOptions } from "../operate/plan.ts";

function continuingCommand(program: Command, usage: Usage, repair: boolean): void {
  const command = deployingCommand(program, usage, { checksConfig: true });
  if (!repair) {
    const summary = "of one run: finish a pending stop, and leave a stopped run as it is";
    command.addOption(new Option("--unless-stopped", summary).conflicts(["from", "dryRun"]));
  }
  withRunFilter(command)
    .argument("[run-id...]", "the runs, unless the options pick them")
    .option(
      "--from <stage>",
      "run this stage and all after it again, also in a run that succeeded; repeatable",
      collect,
    )
    .option("--accept <step>", "go on as edited, past a refusal that names this step; repeatable", collect)
    .option("--dry-run", "say what would become of each step, and start nothing; exits with 1 if it would be refused")
    .option("--concurrency <count>", "the most runs at once (default: 4)", parseCount)
    .addOption(jsonOption())
    .action(async (file: string, runIds: string[], options: ResumeCommandOptions & ManyCommandOptions) => {
      const { status, since, until, stage, kind, refusal } = options;
      if (
        (runIds.length === 0) ===
        [status, since, until, stage, kind, refusal].every((filter) => filter === undefined)
      ) {
        command.error(
          "error: either name the runs, or pick them with --status, --since, --until, --stage, --kind or --refusal",
        );
      }
      if (options.unlessStopped && runIds.length !== 1) command.error("error: --unless-stopped takes one run id");
      if (options.stack !== undefined && options.config !== undefined && !options.dryRun) {
        command.error("error: a stack has its own config, so --config goes with --stack only in a --dry-run");
      }
      const { openProject } = await import("../jobs/project.ts");
      const loading = [openProject(file, { ...options, repair }), import("../jobs/resume-run.ts")] as const;
      const [project, { resumeRun }] = await Promise.all(loading);
      if (options.dryRun) pauseForBreakpoints();
      if (runIds.length === 1) return resumeRun(project, runIds[0] as string, options);
      const { resumeRuns } = await import("../operate/resume-many.ts");
      await resumeRuns(project, { ...options, runIds: runIds.length > 0 ? runIds : undefined });
    });
}

/** Adds `stepline resume`. */
export function resume(program: Command): void {
  const examples = [
    "job.ts nightly-42",
    "job.ts nightly-42 --dry-run",
    "job.ts nightly-42 --from load",
    "job.ts --status failed --since 6h",
  ];
  continuingCommand(
    program,
    { name: "resume", summary: "Continue one run or many on the code as it is now", examples },
    false,
  );
}

/** Adds `stepline repair`. */
export function repair(program: Command): void {
  const summary = "Try again the items whose failure was tolerated or handled";
  const examples = ["job.ts nightly-42", "job.ts nightly-42 --dry-run"];
  continuingCommand(program, { name: "repair", summary, examples }, true);
}
