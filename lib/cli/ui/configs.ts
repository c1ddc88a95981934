// The config that a run is read with. In a stack it comes from the run's history, which has a small quota.
import { LRUCache } from "lru-cache";
import { walk } from "../../pipeline/node.ts";
import { runConfig } from "../operate/run-config.ts";
import type { PageJob } from "./page-job.ts";

const inStacks = new LRUCache<string, { readonly config: unknown }, PageJob>({
  max: 1000,
  ttl: 60_000,
  fetchMethod: async (key, _stale, { context: { project, client } }) => ({
    config: project && (await runConfig(project, client, JSON.parse(key)[1])),
  }),
});

/** The config to take a run through the code with. */
export async function configOf(job: PageJob, runId: string): Promise<unknown> {
  const { project, client, place, path } = job;
  if (!project || !place || project.config !== undefined) return project && runConfig(project, client, runId);
  return (await inStacks.fetch(JSON.stringify([path, runId]), { context: job }))?.config;
}

/** The config to list a run's steps with. Only an `ifConfig` makes them depend on it. */
export async function configOfSteps(job: PageJob, runId: string): Promise<unknown> {
  const hasBranch = walk(job.client.target.job.pipeline.node).some(({ kind }) => kind === "ifConfig");
  // A scheduled time that waits for upstream jobs is listed, but has no run yet.
  return hasBranch && (await job.client.target.runs.get(runId)) ? configOf(job, runId) : job.project?.config;
}
