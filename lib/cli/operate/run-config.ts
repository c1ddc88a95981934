import type { JobClient } from "../../client/index.ts";
import type { Project } from "../jobs/project.ts";
import { withConfigOf, withSettingsOf } from "../jobs/run-settings.ts";
import { note, oneLine } from "../output/terminal.ts";

/** The config to take a run through the code with: `--config`, or else the one that the run last had. */
export async function runConfig(project: Project, client: JobClient, runId: string): Promise<unknown> {
  if (project.config !== undefined) return project.config;
  if (project.options.stack === undefined) return withConfigOf(project, await client.target.runs.get(runId)).config;
  const config = await client.config(runId);
  if (config === undefined)
    note(oneLine(`Run ${runId} has no history to tell its config. If the stack has one, give it as --config.`));
  return config;
}

/** The same for the check of a resume, which like the resume refuses a local run whose settings are not known. */
export async function resumeConfig(project: Project, client: JobClient, runId: string): Promise<unknown> {
  return runConfig(await withSettingsOf(project, await client.target.runs.get(runId)), client, runId);
}
