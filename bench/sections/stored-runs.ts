import { loadJobs } from "../../lib/bundle/index.ts";
import { JobClient } from "../../lib/client/index.ts";
import { startCloud } from "../../lib/local/cloud/index.ts";
import { localConnection } from "../../lib/local/deploy.ts";
import type { Job } from "../../lib/pipeline/job.ts";
import { storeCopies } from "../../test/client/stored-runs.ts";
import { chainJob } from "../harness/jobs.ts";
import { compare, type Sample } from "../harness/measure.ts";
import { count, type Findings, gridTable } from "../harness/report.ts";
import type { Workspace } from "../harness/workspace.ts";
import type { Listings } from "../programs/listings.ts";

const STORED = [10, 100_000];

type Samples = Record<string, Sample>;

/** Fills a state folder with copies of its one run's record, and times the client on them. */
async function fillAndList(workspace: Workspace, file: string, stateDir: string, runs: number): Promise<Samples> {
  const job = (await loadJobs(file)).jobs[0] as Job;
  const cloud = await startCloud({ stateDir });
  try {
    const connection = localConnection(cloud, job);
    await storeCopies(new JobClient(job, connection), "first", runs - 1, (at) => (at % 1000 ? "SUCCEEDED" : "STOPPED"));
    const { stateMachineArn, tableName, bucketName } = connection;
    const place = { stateMachineArn, tableName, bucketName, endpoint: cloud.endpoint, credentials: cloud.credentials };
    return await workspace.ask("listings", { ...place, file, samples: workspace.samples(11) } satisfies Listings);
  } finally {
    await cloud.close();
  }
}

/** The commands and calls that read the table, with few and with many runs in it. */
export async function storedRuns(workspace: Workspace): Promise<Findings> {
  const file = workspace.write("stored/job.js", chainJob(1));
  const commands: Record<string, Samples> = {};
  const calls: Record<string, Samples> = {};
  for (const runs of STORED) {
    const stateDir = workspace.path(`stored/${runs}`);
    const timed =
      (command: string, ...args: string[]) =>
      (): Promise<Sample> =>
        workspace.timeCli(command, file, ...args, "--state-dir", stateDir);
    await timed("run", "--input", "1", "--run-id", "first")();
    const name = `${count(runs)} runs`;
    calls[name] = await fillAndList(workspace, file, stateDir, runs);
    commands[name] = await compare(workspace.samples(3), {
      run: timed("run", "--input", "1"),
      "resume --from": timed("resume", "first", "--from", "add0"),
      runs: timed("runs"),
      "runs --status": timed("runs", "--status", "stopped"),
      show: timed("show", "first"),
    });
  }
  return { verdicts: [], tables: [gridTable("Command", commands), gridTable("Client call", calls)] };
}
