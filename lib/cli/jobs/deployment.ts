import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { JobClient } from "../../client/index.ts";
import { explainAwsError } from "../../client/stack.ts";
import { diskProblem } from "../../local/cloud/disk.ts";
import { Interrupted, Reported, reportError } from "../exit.ts";
import { Progress } from "../output/progress.ts";
import { note } from "../output/terminal.ts";
import type { Deployment, Project } from "./project.ts";

/** What a command says about its work. */
export interface WorkOptions {
  /** What to tell the user after Ctrl-C or a failure of the disk, such as how to go on. */
  readonly interrupted: (client: JobClient) => string | Promise<string>;
  /** The run that the work is about. @default several runs, which progress then names */
  readonly runId?: string;
  /** Interrupts the work as Ctrl-C does. @default none */
  readonly signal?: AbortSignal;
}

const SIGNALS = ["SIGINT", "SIGTERM"] as const;
const QUIET_DRAIN_MS = 500;

async function drain({ cloud }: Deployment): Promise<void> {
  const drained = cloud?.drain();
  const isSlow = await Promise.race([drained, setTimeout(QUIET_DRAIN_MS, true, { ref: false })]);
  if (isSlow) note("Letting the stages that are still running store their results. Ctrl-C abandons them.");
  await drained;
}

/**
 * Does a command's work on the job, deployed on the embedded cloud or found in `--stack`, and shows its progress.
 * The work reports its own outcome; stages that outlive a failure are then left to store their results.
 */
export async function withDeployment(
  project: Project,
  { interrupted, runId, signal }: WorkOptions,
  work: (deployment: Deployment, interruption: AbortSignal) => Promise<void>,
): Promise<void> {
  const progress = new Progress(project, runId === undefined);
  const deployment =
    project.options.stack === undefined
      ? await (await import("./local-job.ts")).deployOnEmbedded(project, progress, runId)
      : await (await import("./stack-job.ts")).findInStack(project, progress);
  const controller = new AbortController();
  const interrupt = (): void => controller.abort();
  const interruption = once(controller.signal, "abort");
  // Only once, so that a second Ctrl-C ends the process at once.
  for (const name of SIGNALS) process.once(name, interrupt);
  signal?.addEventListener("abort", interrupt);
  try {
    if (signal?.aborted) throw new Interrupted();
    await progress.start();
    const isInterrupted = await Promise.race([work(deployment, controller.signal), interruption]);
    progress.stop();
    if (isInterrupted) {
      progress.mute();
      note(await interrupted(deployment.client));
      throw new Interrupted();
    }
    if (await Promise.race([drain(deployment), interruption])) throw new Interrupted();
  } catch (error) {
    if (!deployment.cloud) throw explainAwsError(error);
    if (diskProblem(error) === undefined) throw error;
    progress.mute();
    reportError(error);
    note(await interrupted(deployment.client));
    throw new Reported();
  } finally {
    progress.stop();
    for (const name of SIGNALS) process.off(name, interrupt);
    await deployment.cloud?.close().catch((error) => {
      // Closing saves only usage counts, and a failure of the disk before it has been reported.
      if (diskProblem(error) === undefined) throw error;
    });
  }
}
