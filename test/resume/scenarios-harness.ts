import type { ResumePreview } from "stepline/client";
import type { DeployOptions, TestJob, TestOptions } from "stepline/testing";
import { deployed } from "../client/harness.ts";

const plain = await import("./scenarios-jobs.ts");
const jobs = { ...plain, ...(await import("./loops-and-sagas-jobs.ts")) };

type Name = keyof typeof jobs;

const entryOf = (exportName: Name) => ({
  file: `${import.meta.dirname}/${exportName in plain ? "scenarios" : "loops-and-sagas"}-jobs.ts`,
  exportName,
});

export const runId = "run";
export const broken = new Error("broken");

export const deploy = (name: Name, options: TestOptions<unknown> = {}): Promise<TestJob> =>
  deployed(jobs[name], { ...options, entry: entryOf(name) });

export const edit = (client: TestJob, name: Name, options: DeployOptions<unknown> = {}): Promise<TestJob> =>
  client.redeploy(jobs[name], { ...options, entry: entryOf(name) });

/** How often each of some steps has been called. */
export const callCounts = (client: TestJob, ...steps: string[]) => steps.map((step) => client.calls(step).length);

/** What a dry run says of each stage, with its counts of reused and new work in a list or loop. */
export const actionsOf = ({ steps }: ResumePreview) =>
  Object.fromEntries(
    steps.map(({ name, action, items }) => [name, items ? `${action} ${items.reused}+${items.run}` : action]),
  );

export const dryRun = async (client: TestJob, options = {}) =>
  actionsOf(await client.resume(runId, { ...options, dryRun: true }));

/** A run of `sequence(load, check)` that failed in check, and a deployment that has put truncate before load. */
export async function truncatingAfterLoad(options: TestOptions<unknown> = {}) {
  const client = await deploy("loading", options);
  await client.inject("check", broken).run(1, { runId });
  return edit(client, "truncating");
}
