import type { JobClient, Started } from "../../../client/index.ts";
import { awaitOpening } from "../../../client/opening.ts";
import { failureOf, INTERRUPTED, requireRun } from "../../../client/records.ts";
import { startExecution } from "../../../client/start.ts";
import type { StartRequest } from "../../../store/envelope.ts";
import type { Activities, Activity } from "../activities.ts";
import type { PageJob } from "../page-job.ts";

/** Starts an execution that goes on with a stored run, and waits only until it has the run. */
export async function continueRun({ target }: JobClient, request: StartRequest): Promise<Started> {
  const started = await startExecution(target, request);
  await awaitOpening(target, started);
  return started;
}

async function wasInterrupted(client: JobClient, runId: string, { executionArn }: Started): Promise<boolean> {
  const { target } = client;
  const record = await requireRun(target, runId);
  return record.owner.arn === executionArn && (await failureOf(target, record))?.name === INTERRUPTED;
}

/** Begins the activity of one run. A local run is seen to its end, and resumed if a command has interrupted it. */
export function beginRun(
  activities: Activities,
  job: PageJob,
  title: string,
  runId: string,
  begin: (client: JobClient) => Promise<Started>,
): Activity {
  let started: Started | undefined;
  return activities.begin(job, title, { runId }, (activity) => async ({ client, follow, cloud }, signal) => {
    // Somebody else may have resumed it meanwhile.
    if (started && !(await wasInterrupted(client, runId, started))) return;
    await follow(runId, async () => {
      started = await (started ? continueRun(client, { runId }) : begin(client));
      activity.isShownByRun = true;
      if (cloud) await client.wait(started, { signal });
    });
  });
}
