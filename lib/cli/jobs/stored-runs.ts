import { JobClient } from "../../client/index.ts";
import { connect, explainAwsError } from "../../client/stack.ts";
import { reachCloud } from "../../local/cloud/index.ts";
import { localConnection } from "../../local/deploy.ts";
import { ServiceFault } from "../../store/fault.ts";
import { heldIn } from "./held-runs.ts";
import { type Project, requireStateFolder } from "./project.ts";

/** Does a command's work on a job's runs, local or in `--stack`. It deploys nothing, and never waits for a run. */
export async function withRuns<Result>(
  project: Project,
  work: (client: JobClient) => Promise<Result>,
): Promise<Result> {
  const { job, stateDir, options } = project;
  if (options.stack !== undefined) {
    const client = await connect(job, { stack: options.stack, id: options.id });
    return work(client).catch((error) => Promise.reject(explainAwsError(error)));
  }
  const cloud = await reachCloud({ stateDir });
  try {
    return await work(new JobClient(job, { ...localConnection(cloud, job), ...heldIn(stateDir) }));
  } finally {
    await cloud.close();
  }
}

/** Whether the work failed because the process that held the state folder has gone. Another `withRuns` reaches the folder anew. */
export function hasLostCloud({ options }: Project, error: unknown): boolean {
  return options.stack === undefined && error instanceof ServiceFault && !error.answered;
}

/** Like `withRuns`, for work on one run, which must exist. */
export function withRun(project: Project, runId: string, work: (client: JobClient) => Promise<void>): Promise<void> {
  requireStateFolder(project, runId);
  return withRuns(project, work);
}
