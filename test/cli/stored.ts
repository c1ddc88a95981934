import { join } from "node:path";
import { loadJobs } from "../../lib/bundle/index.ts";
import { JobClient } from "../../lib/client/index.ts";
import { reachCloud } from "../../lib/local/cloud/index.ts";
import { localConnection } from "../../lib/local/deploy.ts";
import { checkpointsOf } from "../../lib/local/testing/checkpoints.ts";
import type { Job } from "../../lib/pipeline/job.ts";
import type { Folder } from "./harness.ts";

/** The checkpoints that the table in a folder holds for a run of its job.ts; undefined if it has no such run. */
export async function storedCheckpoints(folder: Folder, runId: string) {
  if (!folder.has(".stepline/bundles")) return undefined;
  const job = (await loadJobs(join(folder.path, "job.ts"))).jobs[0] as Job;
  const cloud = await reachCloud({ stateDir: join(folder.path, ".stepline") });
  try {
    const { target } = new JobClient(job, localConnection(cloud, job));
    return (await target.runs.get(runId)) && (await checkpointsOf(target, runId));
  } finally {
    await cloud.close();
  }
}
