// Which jobs the page shows, and how each is reached.

import { type Connection, createClients, JobClient } from "../../client/index.ts";
import { deploymentsIn, neededId } from "../../client/stack.ts";
import { UsageError } from "../../pipeline/errors.ts";
import type { Job } from "../../pipeline/job.ts";
import { heldIn } from "../jobs/held-runs.ts";
import { outlinedJob, rememberedJobs } from "../operate/known-jobs.ts";
import type { Code } from "./code.ts";
import { describeBudget, LOCAL_BUDGET, STACK_BUDGET } from "./describe-budget.ts";
import { LocalHost } from "./local/host.ts";
import { LocalReader } from "./local/reader.ts";
import { currentProject, type PageJob } from "./page-job.ts";
import { keptReadings } from "./readings.ts";

/** The jobs of a state folder, or of some stacks. */
export interface Catalog {
  /** The jobs, each with its code if that is among the given. */
  jobs(code: ReadonlyMap<string, Code>): Promise<PageJob[]>;
  close(): Promise<void>;
}

/** Gives the same client for as long as the job is the same, since a client holds the rate limits. */
function keptClients(): (key: string, job: Job, connect: () => Connection) => JobClient {
  const kept = new Map<string, JobClient>();
  return (key, job, connect) => {
    if (kept.get(key)?.target.job !== job) kept.set(key, new JobClient(job as Job<unknown>, connect()));
    return kept.get(key) as JobClient;
  };
}

const pathOf = (root: string, id: string): string => `${root}/jobs/${encodeURIComponent(id)}`;

/** The jobs of the given code, and any others that have run in a state folder. */
export function localCatalog(root: string, stateDir: string): Catalog {
  const reader = new LocalReader(stateDir);
  const host = new LocalHost(stateDir, reader);
  const outlines = new Map<string, Job>();
  const takesAsRunning = describeBudget(LOCAL_BUDGET);
  const clientOf = keptClients();
  return {
    async jobs(code): Promise<PageJob[]> {
      for (const { job } of rememberedJobs(stateDir)) if (!outlines.has(job.name)) outlines.set(job.name, job);
      return [...new Set([...code.keys(), ...outlines.keys()])].map((name) => {
        const found = code.get(name);
        const job = found?.project.job ?? (outlines.get(name) as Job);
        const pageJob: PageJob = {
          ...found,
          name,
          path: pathOf(root, name),
          client: clientOf(name, job, () => ({
            ...reader.connect(job),
            takesAsRunning,
            ...heldIn(stateDir),
            remember: keptReadings(),
          })),
          host: async (activity, work) => host.host(currentProject(pageJob), activity, work),
        };
        return pageJob;
      });
    },
    close: () => Promise.all([host.close(), reader.release()]).then(() => {}),
  };
}

/** Every job that some stacks deploy. */
export async function stackCatalog(root: string, stacks: readonly string[]): Promise<Catalog> {
  const inStack = async (stack: string) => {
    const deployments = await deploymentsIn(stack, {});
    if (deployments.length === 0) throw new UsageError(`Stack "${stack}" has no job: add a JobMachine and deploy.`);
    return deployments.map((deployment) => {
      const { steplineJob: name, schedule } = deployment;
      const id = neededId(deployment, deployments);
      const place = id === undefined ? stack : `${stack}/${id}`;
      return { deployment, name, flags: { stack, id }, place, standIn: outlinedJob(name, schedule) };
    });
  };
  const deployed = (await Promise.all([...new Set(stacks)].map(inStack))).flat();
  // One budget, since the rate is the account's.
  const shared = { clients: createClients(), takesAsRunning: describeBudget(STACK_BUDGET) };
  const clientOf = keptClients();
  return {
    async jobs(code): Promise<PageJob[]> {
      return deployed.map(({ deployment, name, flags, place, standIn }) => {
        const isUnique = deployed.filter((other) => other.name === name).length === 1;
        const path = pathOf(root, isUnique ? name : `${name}@${place}`);
        const found = code.get(name);
        const job = found?.project.job ?? standIn;
        // The commands that the page prints are for this deployment.
        const options = { ...found?.project.options, ...flags };
        // Work sees its runs to their true end, so it asks Step Functions each time.
        const working = clientOf(`${path} work`, job, () => ({ ...deployment, clients: shared.clients }));
        return {
          ...(found && { ...found, project: { ...found.project, options } }),
          name,
          place,
          path,
          client: clientOf(path, job, () => ({ ...deployment, ...shared, remember: keptReadings() })),
          host: (activity, work) => work({ client: working, follow: (_, begin) => begin() }, activity.abandoned),
        };
      });
    },
    async close(): Promise<void> {},
  };
}
