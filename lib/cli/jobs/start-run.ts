import { randomBytes } from "node:crypto";
import { refuse } from "../../client/refusal.ts";
import { concurrencyKeyOf } from "../../pipeline/concurrency.ts";
import { UsageError } from "../../pipeline/errors.ts";
import type { Job } from "../../pipeline/job.ts";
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
export function newRunId(): string {
  const time = new Date().toISOString().replace(/[-:]|\..*/g, "");
  return `${time.replace("T", "-")}-${randomBytes(3).toString("hex")}`;
}

/** Refuses a bad id or input. The client would too, but only once a state folder had been made. */
export async function requireStartable(job: Job, runId: string, input: unknown, hint = ""): Promise<void> {
  const problem = runIdProblem(runId);
  if (problem) throw new UsageError(problem);
  try {
    concurrencyKeyOf(job, await validate(job.input, input, `The input of job "${job.name}"${hint}`));
  } catch (error) {
    refuse(error);
  }
}

/** Runs a job once. */
export async function startRun(project: Project, options: RunOptions, signal?: AbortSignal): Promise<void> {
  const { runId = newRunId(), date: processingDate, json } = options;
  const input = await readJsonArgument("--input", options.input);
  await requireStartable(project.job, runId, input, input === undefined ? " (give it as --input)" : "");
  await followRun(project, { runId, json, signal }, (client) => client.run(input, { runId, processingDate }));
}
