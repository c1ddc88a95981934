import { randomBytes } from "node:crypto";
import { refuse } from "../../client/refusal.ts";
import { concurrencyKeyOf } from "../../pipeline/concurrency.ts";
import { UsageError } from "../../pipeline/errors.ts";
import { validate } from "../../pipeline/validate.ts";
import { runIdProblem } from "../../store/envelope.ts";
import { readJsonArgument } from "../arguments/json-argument.ts";
import type { JobOptions } from "../arguments/options.ts";
import { followRun } from "../output/outcome.ts";
import type { Project } from "./project.ts";

/** The options of `stepline run`. */
export interface RunOptions extends JobOptions {
  readonly input?: string;
  readonly runId?: string;
  readonly date?: Date;
  readonly json?: boolean;
  readonly watch?: boolean;
}

/** An id that sorts by time and is short enough to type. */
function newRunId(): string {
  const time = new Date().toISOString().replace(/[-:]|\..*/g, "");
  return `${time.replace("T", "-")}-${randomBytes(3).toString("hex")}`;
}

/** Runs a job once. The client would refuse a bad input or id too, but only once a state folder had been made. */
export async function startRun(project: Project, options: RunOptions, signal?: AbortSignal): Promise<void> {
  const { job } = project;
  const { runId = newRunId(), date: processingDate, json } = options;
  const problem = runIdProblem(runId);
  if (problem) throw new UsageError(problem);
  const input = await readJsonArgument("--input", options.input);
  const subject = `The input of job "${job.name}"${input === undefined ? " (give it as --input)" : ""}`;
  try {
    concurrencyKeyOf(job, await validate(job.input, input, subject));
  } catch (error) {
    refuse(error);
  }
  await followRun(project, { runId, json, signal }, (client) => client.run(input, { runId, processingDate }));
}
