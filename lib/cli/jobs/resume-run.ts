// What `resume` and `repair` do.
import { isToStop } from "../../client/pending-stop.ts";
import { describePendingStop } from "../../client/story.ts";
import { namedSteps } from "../../pipeline/job.ts";
import { storedName } from "../../store/layout.ts";
import type { JobOptions } from "../arguments/options.ts";
import { EXIT } from "../exit.ts";
import { resumeConfig } from "../operate/run-config.ts";
import { followRun } from "../output/outcome.ts";
import { printDryRun } from "../output/resume-preview.ts";
import { note, printData } from "../output/terminal.ts";
import { mayHaveRuns, type Project, requireStateFolder, requireStep } from "./project.ts";
import { changedConfigKeys, rememberedSettings } from "./run-settings.ts";
import { withRun, withRuns } from "./stored-runs.ts";

/** The options of `stepline resume` and `stepline repair`. */
export interface ResumeCommandOptions extends JobOptions {
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

/** Refuses a `--from` that names a stage of neither the code nor the run, before anything is deployed. */
async function requireStages(project: Project, runId: string): Promise<void> {
  const steps = namedSteps(project.job.pipeline.node);
  const unknown = project.options.from?.filter((name) => !steps.has(name)) ?? [];
  if (unknown.length === 0) return;
  const record = mayHaveRuns(project) ? await withRuns(project, ({ target }) => target.runs.get(runId)) : undefined;
  for (const name of unknown) if (!record?.layout.some((step) => storedName(step) === name)) requireStep(project, name);
}

function previewRun(given: Project, runId: string, json: boolean | undefined): Promise<void> {
  return withRun(given, runId, async (client) => {
    const record = await client.target.runs.get(runId);
    const config = await resumeConfig(given, client, runId);
    const { from, accept, repair } = given.options;
    const preview = await client[repair ? "repair" : "resume"](runId, { from, accept, config, dryRun: true });
    const remembered = rememberedSettings(given, record);
    const dryRun = { ...preview, changedConfigKeys: remembered ? changedConfigKeys(remembered.config, config) : null };
    if (json) printData(JSON.stringify(dryRun));
    else printDryRun(given, dryRun);
    process.exitCode = preview.verdict === "refuse" ? EXIT.failed : EXIT.succeeded;
  });
}

/** Resumes or repairs a run, or says what that would do. */
export async function resumeRun(
  project: Project,
  runId: string,
  { dryRun, json, unlessStopped }: ResumeCommandOptions,
): Promise<void> {
  await requireStages(project, runId);
  if (dryRun) return previewRun(project, runId, json);
  requireStateFolder(project, runId);
  const { from, accept, repair } = project.options;
  await followRun(project, { runId, json, isResume: true }, async (client) => {
    const { target } = client;
    if (!unlessStopped && (await isToStop(target, await target.runs.get(runId)))) note(describePendingStop());
    return repair ? client.repair(runId, { from, accept }) : client.resume(runId, { from, accept, unlessStopped });
  });
}
