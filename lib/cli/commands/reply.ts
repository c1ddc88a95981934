import type { Command } from "commander";
import { itemOption, type JobOptions, roundOption, runsCommand } from "../arguments/options.ts";
import { note, oneLine, printData } from "../output/terminal.ts";

interface Options extends JobOptions {
  readonly input: string;
  readonly item?: readonly number[];
  readonly round?: readonly number[];
  readonly token?: string;
  readonly json?: boolean;
}

const ONLY_THIS_EXECUTION =
  "It holds only for this execution, since it is known only by its index. After a resume, send it again, as after a retry or poll that repeats its list.";

async function adviseOnIndices(error: unknown): Promise<never> {
  if (error instanceof (await import("../../client/reply-item.ts")).VagueReply)
    error.message += ` Add ${error.missing.map((unit) => `--${unit}`).join(" and ")}.`;
  throw error;
}

/** Adds `stepline reply`. */
export function reply(program: Command): void {
  const examples = ["job.ts nightly-42 approve --input true", "job.ts nightly-42 review --item 3 --input @review.json"];
  runsCommand(program, { name: "reply", summary: "Answer a callback, or leave the reply for it", examples })
    .argument("<run-id>")
    .argument("<step>", "the callback's name")
    .requiredOption("--input <json|@file|->", "the reply, which becomes the callback's output")
    .addOption(itemOption())
    .addOption(roundOption())
    .option("--token <token>", "the token that the callback's send function was given")
    .option("--json", "print whether the reply answered the callback or was kept, as JSON")
    .action(async (file: string, runId: string, step: string, options: Options) => {
      const { openProject, requireStep } = await import("../jobs/project.ts");
      const project = await openProject(file, options);
      requireStep(project, step, "callback");
      const value = await (await import("../arguments/json-argument.ts")).readJsonArgument("--input", options.input);
      const { token } = options;
      const item = (await import("../arguments/indices.ts")).indicesOf(project.job, step, options);
      const { withRun } = await import("../jobs/stored-runs.ts");
      const { replyTo } = await import("../../client/reply.ts");
      await withRun(project, runId, async (client) => {
        const { result, isOnlyForExecution } = await replyTo(client.target, runId, step, value, { item, token }).catch(
          adviseOnIndices,
        );
        if (options.json) return printData(JSON.stringify({ runId, step, result }));
        if (result === "answered") return note(oneLine(`Answered "${step}" in run ${runId}.`));
        note(oneLine(`Kept the reply until run ${runId} reaches "${step}".`));
        if (isOnlyForExecution) note(ONLY_THIS_EXECUTION);
      });
    });
}
