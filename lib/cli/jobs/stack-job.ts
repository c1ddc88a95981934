import { setTimeout } from "node:timers/promises";
import type { HistoryEvent } from "@aws-sdk/client-sfn";
import { historyOf } from "../../client/history.ts";
import { JobClient } from "../../client/index.ts";
import { connect } from "../../client/stack.ts";
import { namedSteps } from "../../pipeline/job.ts";
import { reportedFailure } from "../../store/failure.ts";
import { LIMIT_WAIT, QUEUED, STILL_RUNNING } from "../../synth/error-names.ts";
import type { Progress } from "../output/progress.ts";
import type { Deployment, Project } from "./project.ts";

const POLL_MS = 2000;

/** Tells `progress` what an execution's history says of the steps. A deployed job's logs are in CloudWatch. */
function historyReader(client: JobClient, runId: string, progress: Progress): (executionArn: string) => Promise<void> {
  const { job, clients } = client.target;
  const steps = namedSteps(job.pipeline.node);
  // A task's events do not name their state, but each points at the one before it.
  const open = new Map<
    number | undefined,
    { readonly stage: string; readonly since: number; readonly isHeldUp?: true }
  >();
  let seen = 0;

  function take(event: HistoryEvent): void {
    const { id, type, previousEventId, timestamp, stateEnteredEventDetails: entered } = event;
    const name =
      entered && [entered.name, entered.name?.replace(/ \(\d+\)$/, "")].find((each) => steps.has(each ?? ""));
    const opened = name ? { stage: name, since: Number(timestamp) } : open.get(previousEventId);
    open.delete(previousEventId);
    if (!opened || type === "TaskStateExited" || !type?.startsWith("Task")) return;
    const { error = "" } = event.taskFailedEventDetails ?? {};
    const isHeldUp = error === STILL_RUNNING || error === QUEUED || error.startsWith(LIMIT_WAIT);
    open.set(id, isHeldUp ? { ...opened, isHeldUp } : opened);
    const line = { job: job.name, run: runId, stage: opened.stage, message: "" };
    const failed = event.taskFailedEventDetails ?? event.taskTimedOutEventDetails;
    if (type === "TaskScheduled" && !opened.isHeldUp) progress.event({ ...line, event: "started" });
    if (type === "TaskSucceeded") progress.event({ ...line, event: "finished", ms: Number(timestamp) - opened.since });
    if (failed && !isHeldUp) {
      const { message } = reportedFailure({ Error: failed.error, Cause: failed.cause }, opened.stage);
      progress.event({ ...line, event: "failed", message });
    }
  }

  return async (executionArn) => {
    for (const event of (await historyOf(clients, executionArn, seen)) ?? []) {
      seen = event.id as number;
      progress.history(executionArn, event);
      take(event);
    }
  };
}

/** Finds a job in `--stack`. */
export async function findInStack({ job, options }: Project, progress: Progress): Promise<Deployment> {
  const { target } = await connect(job, { stack: options.stack as string, id: options.id });
  const executions = new Map<string, string>();
  const client = new JobClient(job, { ...target, onExecution: (runId, arn) => executions.set(runId, arn) });

  async function follow<Result>(runId: string, begin: () => Promise<Result>): Promise<Result> {
    if (client.target.type === "express") return begin();
    executions.delete(runId);
    const read = historyReader(client, runId, progress);
    const result = begin();
    const ended = Promise.allSettled([result]);
    for (let hasEnded = false; !hasEnded; ) {
      hasEnded = Boolean(await Promise.race([ended, setTimeout(POLL_MS, false, { ref: false })]));
      try {
        const executionArn = executions.get(runId);
        if (executionArn) await read(executionArn);
      } catch {
        // Progress that cannot be read must not hide the outcome.
      }
    }
    return result;
  }

  return { client, follow };
}
